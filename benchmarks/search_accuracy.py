"""Measures the search by words.

    python -m benchmarks.search_accuracy DATA [--folds]

`--folds` cross-validates on the captioned training photos, and needs the `train` extra.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from tagger.actions.matcher import matcher
from tagger.actions.phrases import embed_phrase
from tagger.actions.vocabulary import vocabulary
from tagger.catalog.query.filters import NEAR_MISS, Query
from tagger.catalog.query.results import tags_of
from tagger.catalog.query.search import matches
from tagger.training.cache import analyse_photos
from tagger.training.examples import TrainingOptions
from tagger.training.figures import average_precisions, share
from tagger.vision.embeddings import vectors
from tests.support.catalogs import analysed_catalog
from tools import searches
from tools.captions import read_captions
from tools.datasets import photos_of

SPORTS = {
    "bowling": "bowling",
    "boxing": "boxing",
    "cheerleading": "cheerleading",
    "cricket": "playing cricket",
    "pushups": "doing push-ups",
    "rugby": "playing rugby",
    "table_tennis": "playing table tennis",
    "weightlifting": "lifting weights",
}
ABSENT = """spinning wool, forging a horseshoe, playing the accordion, conducting an orchestra,
    bungee jumping, performing surgery, casting a vote, exploring a cave, picking tea leaves,
    walking on stilts, a lighthouse, a tornado, a panda, a lobster, a totem pole, a sewing machine,
    an astronaut, a coral reef, a glacier, a hedgehog"""


def show(name, figure):
    print(f"{name:64}{figure}", flush=True)


def searched(catalog, paths, texts, min_score=None):
    """(photos, texts): whether the search finds each."""
    queries = (Query(phrases=(text,), min_score=min_score) for text in texts)
    results = [{Path(it.path) for it in matches(catalog, query)} for query in queries]
    return np.array([[path in it for it in results] for path in paths])


def rankings(name, paths, texts, truth, counted):
    pictures = vectors(scene.embedding for scene in analyse_photos(paths))
    embedded = np.stack([embed_phrase(text) for text in texts])
    odds = matcher().odds(embedded, pictures)
    for way, scores in (("ours", odds), ("plain cosine", pictures @ embedded.T)):
        show(f"{name} mAP, {way}", average_precisions(scores.astype(float), truth, counted)[1])
    return odds > 0


def pooled(name, found, truth):
    right = (found & truth).sum(axis=1)
    show(f"{name} precision", share(right, found.sum(axis=1)))
    show(f"{name} recall", share(right, truth.sum(axis=1)))


def by_query(name, found, answers):
    precisions, recalls = answers.precisions(found), answers.recalls(found)
    precisions, recalls = (it[~np.isnan(it)] for it in (precisions, recalls))
    show(f"{name} precision, of {len(precisions)} queries", share(precisions))
    show(f"{name} recall, of {len(recalls)} queries", share(recalls))
    show(f"{name} queries that find under half", (recalls < 0.5).sum())


def measure_captioned(data, scratch):
    captions, texts = read_captions(data, "test"), searches.queries()
    paths, answers = list(captions), searches.answers(list(captions.values()))
    rankings("Captioned", paths, texts, answers.shown, answers.shown | answers.absent)
    catalog = analysed_catalog(paths, scratch / "captioned.sqlite")
    by_query("Captioned", searched(catalog, paths, texts), answers)
    by_query("With near misses,", searched(catalog, paths, texts, NEAR_MISS), answers)
    catalog.close()


def measure_sports(data, scratch):
    """Each is searched for among the others and the everyday photos."""
    sports = {it: SPORTS[it.parent.name] for it in sorted(data.glob("unknown/*/*"))}
    paths = [*(photo.path for photo in photos_of(data, "everyday", "test")), *sports]
    catalog, texts = analysed_catalog(paths, scratch / "sports.sqlite"), list(SPORTS.values())
    truth = np.array([[sports.get(path) == text for text in texts] for path in paths])
    rankings("Sports", paths, texts, truth, np.ones_like(truth))
    pooled("Sports", searched(catalog, paths, texts), truth)

    named = {it.phrase: it.name for it in vocabulary().values()}
    tags = {Path(match.path): {it.action for it in own} for match, own in tags_of(catalog, Query())}
    right = [named[text] in tags[path] for path, text in sports.items()]
    show("Sports' tags, precision", share(right, [len(tags[path]) for path in sports]))
    show("Sports' tags, recall", share(right))
    absent = [text.strip() for text in ABSENT.split(",")]
    show(f"Photos found for {len(absent)} absent things", searched(catalog, paths, absent).sum())
    catalog.close()


def measure_har(photos):
    names = sorted({action for photo in photos for action in photo.actions})
    truth = np.array([[name in photo.actions for name in names] for photo in photos])
    counted = np.array([[photo.shows(name) is not None for name in names] for photo in photos])
    texts = [vocabulary()[name].phrase for name in names]
    found = rankings("har", [photo.path for photo in photos], texts, truth, counted)
    pooled("har", found & counted, truth)


def cross_validate(data, scratch):
    from tools.rebuild import pairs, words  # These need PyTorch.
    from tools.rebuild.classifiers import training_sets
    from tools.rebuild.lessons import gather_lessons

    examples = [it for each in training_sets(data, TrainingOptions()).values() for it in each]
    lessons, texts = gather_lessons(data, examples, scratch), searches.queries()
    captions = read_captions(data, "train")
    captions = [captions[it] for it in lessons.paths[lessons.is_captioned]]
    answers, folds = searches.answers(captions), words.Folds(lessons)
    cuts, embedded = folds.fit_cuts(data), searches.embedded_queries()
    by_query("Cross-validated", folds.odds(embedded) > 0, answers)

    # In two rounds, so that half of the queries' words are still there to learn from.
    uses = Counter(it for five in captions for one in five for it in pairs.concepts(one))
    rarest = np.array([min(sorted(pairs.concepts(it)), key=uses.__getitem__) for it in texts])
    found = np.zeros_like(answers.shown)
    for unseen in (sorted(set(rarest))[start::2] for start in (0, 1)):
        folds = words.Folds(lessons.without_concepts(set(unseen)))
        folds.cut_by(cuts)
        found |= (folds.odds(embedded) > 0) & np.isin(rarest, unseen)
    by_query("Rarest word never seen,", found, answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--folds", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.folds:
            cross_validate(options.data, Path(scratch))
        else:
            measure_captioned(options.data, Path(scratch))
            measure_sports(options.data, Path(scratch))
            measure_har(photos_of(options.data, "har", "test"))


if __name__ == "__main__":
    main()
