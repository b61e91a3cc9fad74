"""What each part of the default model adds, by 4-fold cross-validation on the training photos.

python -m benchmarks.ablations DATA
"""

import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score, precision_recall_curve

from tagger.actions.matcher import matcher
from tagger.training.examples import TrainingOptions, load_examples
from tagger.training.fit import validate
from tagger.training.fitting.bags import find_rivals, make_bags, named_actions
from tagger.training.fitting.encoder import fit_encoder
from tagger.training.fitting.recipe import SHARES, Recipe
from tagger.training.fitting.thresholds import fit_calibration
from tools.datasets import TRAINING_SETS, photos_of
from tools.rebuild.classifiers import for_the_dbn


def only(*blocks):
    return Recipe(shares={name: SHARES[name] for name in blocks})


RECIPES = {
    "The DBN": Recipe(),
    "without pre-training": Recipe(pretraining_epochs=0),
    "without the layout": only(*(name for name in SHARES if name != "layout")),
    "without the crop": only(*(name for name in SHARES if name != "crop")),
    "without appearance": only("layout", "objects", "framing"),
    "on the layout alone": only("layout"),
}


def run(recipe, bags, actions, rivals):
    random = np.random.default_rng(0)
    encoder = fit_encoder(bags.features, recipe, random)
    return validate(bags, actions, encoder, rivals, recipe, random, lambda unseen: matcher())


def main():
    data = Path(sys.argv[1])
    photos = [photo for name in TRAINING_SETS for photo in photos_of(data, name)]
    examples = [it for it in for_the_dbn(load_examples(photos, TrainingOptions())) if it[1].people]
    actions = named_actions(examples)
    bags, rivals = make_bags(examples, actions), find_rivals(examples, actions)
    source = np.array([photo.path.relative_to(data).parts[0] for photo, _ in examples])
    stanford, everyday = (source == name for name in ("stanford40", "everyday"))
    columns = np.flatnonzero((bags.denied[stanford] == 1).any(axis=0))
    judged = (bags.shown | (bags.denied == 1)) & everyday[:, None]
    judged[:, 60:] = False  # Its labels speak for the first 60 actions.

    def row(name, odds):
        mean = average_precision_score(bags.shown[stanford][:, columns], odds[stanford][:, columns])
        precision, recall, _ = precision_recall_curve(bags.shown[judged], odds[judged])
        print(f"| {name} | {100 * mean:.1f} | {100 * recall[precision >= 0.95].max():.0f} |")

    found = Parallel(-1)(delayed(run)(it, bags, actions, rivals) for it in RECIPES.values())
    print("| | Stanford 40 mAP | everyday recall at 95% precision |\n| --- | --- | --- |")
    row("The DBN and the picture path", found[0] @ fit_calibration(found[0], bags)[:-1])
    row("The picture path", found[0][..., 1])
    for name, each in zip(RECIPES, found, strict=True):
        row(name, each[..., 0])


if __name__ == "__main__":
    main()
