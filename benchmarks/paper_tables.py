"""Prints our version of the paper's tables 1 and 2 beside the paper's own.

    python benchmarks/paper_tables.py DATA [--epochs N] [--limit N]

DATA holds willow/, stanford40/ and everyday/. Ours are by 4-fold cross-validation on Willow.
"""

import argparse
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.svm import LinearSVC

from tagger.actions.manifest import Manifest
from tagger.actions.paper import Inputs
from tagger.training.datasets.read import read_dataset
from tagger.training.evaluate import cross_validate
from tagger.training.examples import TrainingOptions
from tagger.training.paper.fit import ACTIONS, PaperRecipe, fit_paper, training_set
from tagger.training.results import summarise
from tagger.training.train import training_examples, training_photos

FOLDS = 4
PAPER_TABLE_1 = {
    "DBN": 80.41,
    "SVM": 77.82,
    "Khan et al. 2013": 70.1,
    "Sharma et al. 2013": 67.6,
    "Delaitre et al. 2010": 59.6,
}
PAPER_TABLE_2 = {  # In the order of ACTIONS, and last the mean.
    "SVM without objects": (14.32, 32.8, 39.16, 63.06, 43.08, 39.28, 61.25, 41.85),
    "SVM": (83.71, 89.47, 95.95, 97.35, 92.7, 37.9, 48.79, 77.98),
    "DBN without objects": (40.89, 28.27, 40.69, 32.27, 37.47, 26.23, 40.45, 35.18),
    "DBN": (86.56, 90.5, 89.91, 98.17, 92.72, 46.16, 58.88, 80.41),
}


@dataclass(frozen=True)
class SvmModel:
    manifest: Manifest
    inputs: Inputs
    svm: LinearSVC

    def score(self, scene):
        if not scene.people:
            return np.zeros((0, len(self.manifest.actions)))
        margins = self.svm.decision_function(self.inputs.of_main_person(scene))
        return 1 / (1 + np.exp(-margins))


def fit_svm(examples, recipe):
    """One linear SVM an action, on the very samples that the DBN gets."""
    data = training_set(examples, recipe, np.random.default_rng(0))
    svm = LinearSVC(dual=False).fit(data.visible, data.labels)
    return SvmModel(Manifest("svm", "", "", dict.fromkeys(data.actions, 0.5)), data.inputs, svm)


def measure(name, recipe, willow, also):
    def fit(examples):
        return (fit_svm if name.startswith("SVM") else fit_paper)(examples, recipe=recipe)

    summary = summarise(cross_validate(willow, FOLDS, "paper", TrainingOptions(), also, fit))
    print(f"{name}: {summary.mean_average_precision}", file=sys.stderr)
    return summary


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(map(str, row))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=1000, help="fewer, for a quick look")
    parser.add_argument("--limit", type=int, help="photos from each source, for a quick look")
    options = parser.parse_args()
    willow = read_dataset(options.data / "willow")
    also = training_photos([options.data / "stanford40", options.data / "everyday"])
    if options.limit:
        willow, also = (it[:: max(1, len(it) // options.limit)] for it in (willow, also))
    training_examples(
        willow + also, "paper", TrainingOptions()
    )  # Once, before the rows run side by side.

    whole = PaperRecipe(epochs=options.epochs, pretraining_epochs=max(1, options.epochs // 10))
    rows = {
        "DBN": (whole, also),
        "DBN without objects": (replace(whole, objects=False), also),
        "DBN without pre-training": (replace(whole, pretraining_epochs=0), also),
        "DBN without labelled layouts": (replace(whole, labelled_layouts=False), also),
        "DBN on Willow's photos alone": (whole, []),
        "SVM": (whole, also),
        "SVM without objects": (replace(whole, objects=False), also),
    }
    jobs = (delayed(measure)(name, recipe, willow, more) for name, (recipe, more) in rows.items())
    ours = dict(zip(rows, Parallel(-1)(jobs), strict=True))

    print(f"Table 1: mAP on {len(willow)} Willow photos, {options.epochs} epochs\n")
    means = {name: summary.mean_average_precision for name, summary in ours.items()}
    theirs = {name: column[-1] for name, column in PAPER_TABLE_2.items()} | PAPER_TABLE_1
    print_table(
        ["method", "ours (95% interval)", "paper"],
        [(name, means.get(name, "-"), theirs.get(name, "-")) for name in means | theirs],
    )
    print("\nTable 2: AP, ours / the paper's\n")
    columns = []
    for name, published in PAPER_TABLE_2.items():
        each = {it.action: it.average_precision for it in ours[name].actions}
        figures = zip([*(each[action] for action in ACTIONS), means[name]], published, strict=True)
        columns.append([f"{100 * figure.value:.1f} / {paper:.1f}" for figure, paper in figures])
    print_table(["action", *PAPER_TABLE_2], zip([*ACTIONS, "mAP"], *columns, strict=True))


if __name__ == "__main__":
    main()
