"""Precision and recall of taught actions, and what verdicts do to a built-in action's other tags.

python benchmarks/teach_accuracy.py DATA

Nothing shipped has learnt from these photos. The eight activities of `unknown` are taught in a
library of them, `everyday` and `extra/none`. Then `lookalike` joins it, for the kinds of riding.
Verdicts are given in the test photos of Stanford 40 and `har`. Examples and judged photos never
count towards a figure. Features come from the cache.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.tags.verdicts import give_verdicts
from tagger.teaching.commands import teach
from tagger.teaching.editing import remove_action
from tagger.teaching.relearning import learn_from_verdicts
from tests.support.catalogs import analysed_catalog
from tools.datasets import photos_of

PLAYED = "air_hockey cricket croquet field_hockey football lacrosse polo rugby shuffleboard"
PHRASES = {name: f"playing {name}" for name in (*PLAYED.split(), "table_tennis", "tug_of_war")}
PHRASES |= {"pushups": "doing push-ups", "weightlifting": "lifting weights"}
PET_NAMES = ("club night", "tuesdays with sam", "the old gang")
"""These say nothing of the activity. Each draw takes another."""


def phrase_of(activity, draw):
    return PHRASES.get(activity, activity).replace("_", " ")


def pet_name(activity, draw):
    return PET_NAMES[draw % len(PET_NAMES)]


def tagged(catalog, action):
    return {it.path for it in records(catalog, Query(actions=((action,),)), people=False)}


def at_random(activities, count, draws):
    return [
        {name: random.Random(seed).sample(it, count) for name, it in activities.items()}
        for seed in range(draws)
    ]


def clearest(catalog, activities, count):
    """The best matches of a search, as a user would pick them."""

    def best(name):
        found = records(catalog, Query(phrases=(phrase_of(name, 0),), min_score=0), people=False)
        return [it.path for it in found if it.path in activities[name]][:count]

    return [{name: best(name) for name in activities}]


def measure(title, catalog, activities, draws, words, within=None):
    figures = {name: [] for name in activities}
    for number, drawn in enumerate(draws):
        for name, photos in activities.items():
            others = [path for other in drawn if within and other != name for path in drawn[other]]
            action = teach(catalog, "mine", drawn[name], others, within, words(name, number)).action
            found = tagged(catalog, action) - {*drawn[name], *others}
            remove_action(catalog, action)
            right, wanted = len(found & set(photos)), len(photos) - len(drawn[name])
            figures[name].append((right / max(len(found), 1), right / wanted))
    by_draw = [
        [mean(it) for it in zip(*draw, strict=True)] for draw in zip(*figures.values(), strict=True)
    ]
    print(f"\n{title}: mean (least to most) of {len(draws)} draws")
    print(f"{'precision':>38}{'recall':>18}")
    for name, pairs in (figures | {"mean": by_draw}).items():
        cells = (f"{mean(it):.1%} ({min(it):.0%}-{max(it):.0%})" for it in zip(*pairs, strict=True))
        print(f"{name:20}", *(f"{cell:>17}" for cell in cells), flush=True)


def by_folder(folder):
    return {it.name: sorted(it.glob("*.webp")) for it in sorted(folder.iterdir())}


def measure_teaching(data, path, draws):
    activities, kinds = by_folder(data / "unknown"), by_folder(data / "lookalike")
    library = [*sorted((data / "extra/none").iterdir())]
    library += [it.path for split in ("train", "test") for it in photos_of(data, "everyday", split)]
    library += [photo for photos in activities.values() for photo in photos]
    with analysed_catalog(library, path) as catalog:
        for count in (0, 1, 10):
            drawn = at_random(activities, count, draws if count else 1)
            measure(f"Its phrase and {count} photos", catalog, activities, drawn, phrase_of)
        measure("A name that says nothing and 10 photos", catalog, activities, drawn, pet_name)
    with analysed_catalog(sorted(it for own in kinds.values() for it in own), path) as catalog:
        drawn = at_random(kinds, 10, draws)
        measure("10 photos, --within and --not", catalog, kinds, drawn, phrase_of, "riding_horse")
        measure("The 10 clearest photos", catalog, kinds, clearest(catalog, kinds, 10), phrase_of)


def measure_verdicts(path, photos):
    """Each action in turn gets verdicts on up to three of its mistakes of one kind."""
    with analysed_catalog([it.path for it in photos], path) as catalog:
        for confirmed in (False, True):
            counts = Counter()
            for action in sorted({action for it in photos for action in it.actions}):
                truth, before = (
                    {it.path: it.shows(action) for it in photos},
                    tagged(catalog, action),
                )
                wrong = [
                    it for it in truth if truth[it] is confirmed and (it in before) != confirmed
                ]
                give_verdicts(catalog, action, wrong[:3], confirmed)
                learn_from_verdicts(catalog, action)
                changed = (tagged(catalog, action) ^ before).difference(wrong[:3])
                counts.update(truth[it] is confirmed for it in changed if truth[it] is not None)
                counts.update(given=len(wrong[:3]), left=len(wrong[3:]), tags=len(before))
                give_verdicts(catalog, action, wrong[:3], None)
                learn_from_verdicts(catalog, action)
            print(
                f"\n{counts['given']} {'confirmations' if confirmed else 'rejections'}, among "
                f"{counts['tags']} tags, mended {counts[True]} of the other {counts['left']} "
                f"such mistakes, and made {counts[False]}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=3, help="how often examples are drawn")
    parser.add_argument("--only", choices=["teaching", "verdicts"])
    arguments = parser.parse_args()
    root = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "verdicts":
            measure_teaching(root, Path(folder, "taught.sqlite"), arguments.draws)
        if arguments.only != "teaching":
            judged = [it for name in ("stanford40", "har") for it in photos_of(root, name, "test")]
            measure_verdicts(Path(folder, "judged.sqlite"), judged)
