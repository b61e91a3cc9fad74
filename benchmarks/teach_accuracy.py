"""Precision and recall of actions taught from words alone, and from words and 1 or 10 photos.

python benchmarks/teach_accuracy.py DATA [--tuning]

The library is `unknown`, `everyday` and `extra/none`, from the feature cache. Then `lookalike`
joins it, and each kind of riding is taught within riding_horse, with the other two kinds' examples
as counter-examples. Examples never count towards a figure, and the activities are taken out of the
built-in phrases. `--tuning` teaches the sports of
`extra/none` among training photos instead: choose constants by that alone.
"""

import argparse
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1]))

from tagger.actions import phrases
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.teaching.commands import teach
from tagger.teaching.editing import remove_action
from tests.support.catalogs import analysed_catalog
from tools.datasets import photos_of

PLAYED = "air_hockey cricket croquet field_hockey football lacrosse polo rugby shuffleboard"
PHRASES = {name: f"playing {name}" for name in (*PLAYED.split(), "table_tennis", "tug_of_war")}
PHRASES["pushups"] = "doing push-ups"

PHRASES["weightlifting"] = "lifting weights"
BUILT_IN_AS = ("wrestling", "playing american football", "doing gymnastics", "paragliding")
"""The sports of `extra/none` that are built in under other words."""


def phrase_of(activity):
    return PHRASES.get(activity, activity).replace("_", " ")


def without_rivals(unlisted):
    """A built-in action's phrase is a rival of every other phrase, and a taught one's is not."""
    kept = phrases.rival_vectors()[[it not in unlisted for it in phrases.rival_phrases()]]
    return mock.patch.object(phrases, "rival_vectors", lambda: kept)


def tagged(catalog, action):
    return {it.path for it in records(catalog, Query(actions=((action,),)), people=False)}


def measure(catalog, activities, examples, draws, within=None):
    figures = {name: [] for name in activities}
    for seed in range(draws):
        drawn = {name: random.Random(seed).sample(it, examples) for name, it in activities.items()}
        for name, photos in activities.items():
            others = [path for other in drawn if within and other != name for path in drawn[other]]
            text = phrase_of(name)
            action = teach(catalog, f"my {name}", drawn[name], others, within, text).action
            found = tagged(catalog, action) - {*drawn[name], *others}
            remove_action(catalog, action)
            right = len(found & set(photos))
            figures[name].append((right / max(len(found), 1), right / (len(photos) - examples)))
    by_draw = [
        [mean(it) for it in zip(*draw, strict=True)] for draw in zip(*figures.values(), strict=True)
    ]
    title = f"{examples} examples"
    print(f"\n{title:20}{'precision':>18}{'recall':>18}    mean (least to most) of {draws} draws")
    for name, pairs in (figures | {"mean": by_draw}).items():
        cells = (f"{mean(it):.1%} ({min(it):.0%}-{max(it):.0%})" for it in zip(*pairs, strict=True))
        print(f"{name:20}", *(f"{cell:>17}" for cell in cells), flush=True)


def by_folder(folder):
    return {it.name: sorted(it.glob("*.webp")) for it in sorted(folder.iterdir())}


def run(data, path, draws, tuning):
    activities = defaultdict(list)
    for photo in (sports := sorted((data / "extra/none").iterdir())):
        activities[photo.stem.rpartition("_")[0]].append(photo)
    library = [*sports, *(it.path for it in photos_of(data, "everyday"))]
    if not tuning:
        activities = by_folder(data / "unknown")
        library += [it.path for it in photos_of(data, "everyday", "test")]
        library += [photo for photos in activities.values() for photo in photos]
    unlisted = {*map(phrase_of, activities), *BUILT_IN_AS * tuning}
    with analysed_catalog(library, path) as catalog, without_rivals(unlisted):
        for examples in (0, 1, 10):
            measure(catalog, activities, examples, draws if examples else 1)
    if tuning:
        return
    kinds = by_folder(data / "lookalike")
    riders = {photo for photos in kinds.values() for photo in photos}
    with analysed_catalog(sorted(riders), path) as catalog:
        measure(catalog, kinds, 10, draws, within="riding_horse")
        riding = tagged(catalog, "riding_horse") & riders
    print(f"{len(riding)} of {len(riders)} carry riding_horse, which caps recall")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=3, help="how often examples are drawn")
    parser.add_argument("--tuning", action="store_true", help="use training photos only")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        catalog_file = Path(folder, "catalog.sqlite")
        run(arguments.data.resolve(), catalog_file, arguments.draws, arguments.tuning)
