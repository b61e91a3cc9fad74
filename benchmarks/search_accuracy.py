"""Measures the search by words, and lists the tags of actions that rest on words alone.

    python -m benchmarks.search_accuracy DATA [--split train]

The sports are searched for among each other and the everyday photos, with their own phrases taken
out of the rivals. Those of the train split are among those that the constants were chosen on.
"""

import argparse
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

from tagger.actions import phrases
from tagger.actions.manifest import read_trained_manifest
from tagger.actions.model import load_model
from tagger.actions.vocabulary import vocabulary
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import tags_of
from tagger.catalog.query.search import matches
from tagger.catalog.tags.thresholds import TagRules
from tagger.training.cache import analyse_photos
from tagger.training.figures import average_precisions, share
from tagger.vision.embeddings import vectors
from tests.support.catalogs import analysed_catalog
from tools.datasets import photos_of

TEST_SPORTS = {
    "bowling": "bowling",
    "boxing": "boxing",
    "cheerleading": "cheerleading",
    "cricket": "playing cricket",
    "pushups": "doing push-ups",
    "rugby": "playing rugby",
    "table_tennis": "playing table tennis",
    "weightlifting": "lifting weights",
}
TRAIN_SPORTS = {
    "air_hockey": "playing air hockey",
    "axe_throwing": "throwing an axe",
    "baton_twirling": "twirling a baton",
    "croquet": "playing croquet",
    "field_hockey": "playing field hockey",
    "football": "playing american football",
    "skydiving": "skydiving",
    "tug_of_war": "playing tug of war",
}
ABSENT = """spinning wool, forging a horseshoe, playing the accordion, conducting an orchestra,
    bungee jumping, performing surgery, casting a vote, exploring a cave, picking tea leaves,
    walking on stilts, a lighthouse, a tornado, a panda, a lobster, a totem pole, a sewing machine,
    an astronaut, a coral reef, a glacier, a hedgehog"""


def sports_of(data, split):
    """Each photo's phrase."""
    if split == "test":
        return {it: TEST_SPORTS[it.parent.name] for it in sorted(data.glob("unknown/*/*"))}
    named = ((it, it.stem.rpartition("_")[0]) for it in sorted(data.glob("extra/none/*")))
    return {path: TRAIN_SPORTS[name] for path, name in named if name in TRAIN_SPORTS}


def searched(catalog, text):
    return {Path(it.path) for it in matches(catalog, Query(phrases=(text,)))}


def rankings(name, paths, texts, truth, counted):
    pictures = vectors(scene.embedding for scene in analyse_photos(paths))
    embedded = np.stack([phrases.embed_phrase(text) for text in texts])
    odds = np.stack([phrases.match_odds(it, pictures) for it in embedded], axis=1)
    for way, scores in (("ours", odds), ("plain cosine", pictures @ embedded.T)):
        show(f"{name} mAP, {way}", average_precisions(scores.astype(float), truth, counted)[1])
    return odds > 0


def ends(name, found, truth):
    right = (found & truth).sum(axis=1)
    show(f"{name} precision", share(right, found.sum(axis=1)))
    show(f"{name} recall", share(right, truth.sum(axis=1)))


def show(name, figure):
    print(f"{name:44}{figure}", flush=True)


def measure_sports(catalog, paths, sports):
    texts = sorted(set(sports.values()))
    truth = np.array([[sports.get(path) == text for text in texts] for path in paths])
    others = phrases.rival_vectors()[[it not in texts for it in phrases.rival_phrases()]]
    with mock.patch.object(phrases, "rival_vectors", lambda: others):
        rankings("Sports", paths, texts, truth, np.ones_like(truth))
        results = [searched(catalog, text) for text in texts]
    ends("Sports", np.array([[path in it for it in results] for path in paths]), truth)
    results = [searched(catalog, text) for text in texts]
    ends("Sports, as shipped,", np.array([[path in it for it in results] for path in paths]), truth)


def measure_har(photos):
    names = sorted({action for photo in photos for action in photo.actions})
    truth = np.array([[name in photo.actions for name in names] for photo in photos])
    counted = np.array([[photo.shows(name) is not None for name in names] for photo in photos])
    texts = [vocabulary()[name].phrase for name in names]
    found = rankings("har", [photo.path for photo in photos], texts, truth, counted)
    ends("har", found & counted, truth)


def measure_sport_tags(catalog, sports):
    named = {phrases.plain_phrase(it.phrase): it.name for it in vocabulary().values()}
    known = {path: named[text] for path, text in sports.items() if text in named}
    tags = {Path(match.path): {it.action for it in own} for match, own in tags_of(catalog, Query())}
    right = [action in tags[path] for path, action in known.items()]
    show("Sports' tags, precision", share(right, [len(tags[path]) for path in known]))
    show("Sports' tags, recall", share(right))


def list_word_tags(paths):
    model, trained = load_model(), read_trained_manifest("default")
    both = [TagRules.of_model(it.thresholds) for it in (model.manifest, trained)]
    changed = 0
    for path, scene in zip(paths, analyse_photos(paths), strict=True):
        best = model.score(scene).max(axis=0, initial=0).tolist()
        scores = dict(zip(model.manifest.actions, best, strict=True))
        tags, without = ({tag.action for tag in rules.tags(scores)} for rules in both)
        changed += tags.intersection(trained.actions) != without
        for action in sorted(tags - without):
            print(f"{action}\t{scores[action]:.2f}\t{path}")
    print(f"Photos whose tags of trained actions differ for it: {changed}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test", choices=["train", "test"])
    options = parser.parse_args()
    data, split = options.data.resolve(), options.split
    everyday = [photo.path for photo in photos_of(data, "everyday", split)][:500]
    sports = sports_of(data, split)
    paths = [*everyday, *sports]
    with tempfile.TemporaryDirectory() as scratch:
        catalog = analysed_catalog(paths, Path(scratch, "catalog.sqlite"))
        measure_sports(catalog, paths, sports)
        measure_sport_tags(catalog, sports)
        absent = {text.strip(): len(searched(catalog, text)) for text in ABSENT.split(",")}
        catalog.close()
    print(f"Photos found for {len(absent)} absent things: {sum(absent.values())}")
    measure_har(photos_of(data, "har", split)[:700])
    nobody = [it for it in sorted(data.glob("nobody/*")) if it.suffix != ".tsv"]
    list_word_tags(everyday + (nobody if split == "test" else []))


if __name__ == "__main__":
    main()
