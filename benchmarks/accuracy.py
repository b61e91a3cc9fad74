"""Measures every accuracy figure, from the shipped pipeline with nothing given but the file.

    python -m benchmarks.accuracy DATA [ROW...] [--split train] [--limit N] [--model FOLDER]

DATA holds the data sets that the model card lists. docs/training.md defines the rows.
The boxes in held_objects.tsv are model-labelled.
"""

import argparse
import csv
import math
import random
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from tagger.actions.model import ActionModel, load_model
from tagger.actions.vocabulary import vocabulary, with_implied
from tagger.geometry import Box
from tagger.media.opening import read_picture
from tagger.training.cache import analyse_photos
from tagger.training.datasets.photo import LabelledPerson, LabelledPhoto
from tagger.training.evaluate import cross_validate, evaluate
from tagger.training.examples import TrainingOptions
from tagger.training.figures import Figure, average_precisions, share
from tagger.training.results import summarise
from tagger.training.train import training_photos
from tagger.vision.parts import LIMBS
from tools.datasets import EVENTS, faces_of, is_guard, is_held_out, photos_of, pixels_of
from tools.groups import count_group, is_group, is_held_out_group

HELD_OBJECTS = Path(__file__).with_name("held_objects.tsv")
USED_IN = {"camera": "photographing", "instrument": "playing_instrument"}
RUN = TrainingOptions(report=lambda message: print(message, file=sys.stderr))
FOLDS = 4
NEW_IN_HAR = frozenset({"dancing", "hugging", "laughing", "listening_to_music"})
SAMPLES = {"held-out": is_held_out, "guard": is_guard}
"""Of the training photos: those that the heads never saw, and those that no weight did."""


@dataclass(frozen=True)
class Bench:
    data: Path
    model: ActionModel
    split: str = "test"
    limit: int | None = None

    def photos(self, name):
        """The same ones every time, in a shuffled order."""
        photos = photos_of(self.data, name, "train" if self.split in SAMPLES else self.split)
        photos = list(filter(SAMPLES.get(self.split), photos))
        return random.Random(0).sample(photos, len(photos))[: self.limit]

    def results(self, photos):
        results = evaluate(self.model, photos, RUN)
        if len(results) != len(photos):
            sys.exit("Some photos could not be read.")
        return results


def of_actions(results, actions):
    """As if the model knew no others, for labels that speak of no others."""
    return summarise(
        [
            replace(
                it,
                scores={name: it.scores[name] for name in actions},
                tags=it.tags & actions,
            )
            for it in results
        ]
    )


def first_sixty():
    return frozenset(list(vocabulary())[:60])


def everyday(bench):
    summary = of_actions(bench.results(bench.photos("everyday")), first_sixty())
    yield "Everyday precision", summary.precision, summary.photos
    yield "Everyday recall", summary.recall, summary.photos


def captioned(bench):
    results, names = bench.results(bench.photos("captioned")), list(vocabulary())
    for title, actions in (("first 64", names[:64]), ("other", names[64:])):
        summary = of_actions(results, frozenset(actions))
        yield f"Captioned precision, the {title} actions", summary.precision, summary.photos
        yield f"Captioned recall, the {title} actions", summary.recall, summary.photos


def events(bench):
    photos = [it for it in bench.photos("groups") if it.actions.intersection(EVENTS.values())]
    tagged = [bool(it.tags & it.photo.actions) for it in bench.results(photos)]
    yield "Picnics, handshakes, shoppers and dancers that are tagged so", share(tagged), len(tagged)


def har(bench):
    results = bench.results(bench.photos("har"))
    known = results[0].photo.covers - NEW_IN_HAR
    for title, actions in (("9 older", known), ("4 newer", NEW_IN_HAR)):
        summary = of_actions(results, actions)
        yield f"har precision, {title} actions", summary.precision, summary.photos
        yield f"har recall, {title} actions", summary.recall, summary.photos


def phantoms(bench):
    paths = [it.path for it in bench.photos("everyday") if it.everyone and not it.people]
    if bench.split == "test":
        paths += sorted((bench.data / "nobody").iterdir())
    found = [bool(scene.people) for scene in analyse_photos(paths)]
    yield "Phantom people", share(found), len(found)


def people(bench):
    """Smaller people count neither for nor against. One who is missed is ranked last."""
    results = bench.results([it for it in bench.photos("everyday") if it.everyone])
    ranked, tall = [], 0
    for result in results:
        unmatched = [person.box for person in result.photo.people]
        tall += sum(box.height >= 0.2 for box in unmatched)
        for person in sorted(result.scene.people, key=lambda it: -it.score):
            box = max(unmatched, key=person.box.iou, default=None)
            if is_right := box is not None and box.iou(person.box) >= 0.5:
                unmatched.remove(box)
            if (box if is_right else person.box).height >= 0.2:
                ranked.append((person.score, is_right))
    scores, right = (np.array(column)[:, None] for column in zip(*ranked, strict=True))
    precision = average_precisions(scores, right, np.ones_like(right))[1]
    ap = Figure(*(end * right.sum() / tall for end in precision))
    yield "People's AP50, a fifth of the picture tall or more", ap, len(results)


def everyone(bench):
    faces = faces_of(bench.data, "test" if bench.split == "test" else "train")
    if bench.split in SAMPLES:
        faces = {photo: boxes for photo, boxes in faces.items() if is_held_out_group(photo)}
    groups = [photo for photo, boxes in faces.items() if is_group(boxes)][: bench.limit]
    scenes = analyse_photos([photo.path for photo in groups])
    counts = [
        count_group(faces[photo], [person.box for person in scene.people])
        for photo, scene in zip(groups, scenes, strict=True)
    ]
    owned = share([it.owned for it in counts], [it.faces for it in counts])
    yield "Faces in groups of 2 to 12 that have a person of their own", owned, len(counts)
    exact = [it.is_exact for it in counts if it.is_exact is not None]
    yield "Such groups that are counted exactly", share(exact), len(exact)


def sideways(bench):
    riders = [it for it in bench.photos("willow") if "riding_horse" in it.actions]
    with tempfile.TemporaryDirectory() as folder:
        turned = [replace(it, path=Path(folder, f"{n}.png")) for n, it in enumerate(riders)]
        for number, (rider, copy) in enumerate(zip(riders, turned, strict=True)):
            Image.fromarray(np.rot90(pixels_of(rider), 1 + number % 2 * 2)).save(copy.path)
        tagged = ["riding_horse" in it.tags for it in bench.results(turned)]
    yield "Willow riders on their side, tagged", share(tagged), len(tagged)


def stanford40(bench):
    summary = summarise(bench.results(bench.photos("stanford40")))
    yield "Stanford 40 mAP", summary.mean_average_precision, summary.photos
    yield "Stanford 40 photos tagged with their action", summary.recall, summary.photos


def willow(bench):
    summary = summarise(cross_validate(bench.photos("willow"), FOLDS, "appearance", RUN))
    yield "Willow mAP, default model, 4 folds", summary.mean_average_precision, summary.photos


def willow_paper(bench):
    also = training_photos([bench.data / "stanford40", bench.data / "everyday"])[: bench.limit]
    summary = summarise(cross_validate(bench.photos("willow"), FOLDS, "paper", RUN, also))
    yield "Willow mAP, paper's model, 4 folds", summary.mean_average_precision, summary.photos


def limbs(bench):
    subjects = {}
    for photo in bench.photos("everyday"):
        posed = [person for person in photo.people or () if person.joints]
        if posed and (largest := max(posed, key=lambda it: it.box.area)).box.height >= 0.2:
            subjects[photo] = largest
    placed = [_placed(it.scene, subjects[it.photo]) for it in bench.results(list(subjects))]
    yield "Limbs placed", share(list(map(sum, placed)), list(map(len, placed))), len(placed)


def _placed(scene, labelled):
    """For each limb with both joints labelled, whether both its ends were found near them."""
    found = same_person(scene, labelled.box, least_iou=0)
    parts = {} if found is None else scene.people[found].parts
    tolerance = 0.1 * max(labelled.box.width * scene.aspect, labelled.box.height)

    def is_near(x, y, joint):
        return math.hypot((x - joint.x) * scene.aspect, y - joint.y) <= tolerance

    ends = {name: [labelled.joints[index] for index in pair] for name, pair in LIMBS.items()}
    return [
        name in parts and is_near(*parts[name].line[:2], a) and is_near(*parts[name].line[2:], b)
        for name, (a, b) in ends.items()
        if a.visibility and b.visibility
    ]


def actor_pairs(bench):
    waiting, pairs = [], []
    for photo in (it for it in bench.photos("stanford40") if len(it.actions) == 1):
        if other := next((it for it in waiting if it.actions != photo.actions), None):
            waiting.remove(other)
            pairs.append((other, photo))
        else:
            waiting.append(photo)
    return pairs


def right_person(bench):
    pairs = actor_pairs(bench)
    with tempfile.TemporaryDirectory() as folder:
        photos = [joined(*pair, Path(folder, f"{n}.jpg")) for n, pair in enumerate(pairs)]
        results = bench.results(photos)
    right = []
    for result in results:
        scores = bench.model.score(result.scene)
        actors = result.photo.people
        columns = [bench.model.manifest.actions.index(*actor.actions) for actor in actors]
        rows = [same_person(result.scene, actor.box, least_iou=0.5) for actor in actors]
        cases = zip(rows, columns, reversed(columns), strict=True)
        right.append(
            sum(
                row is not None and scores[row, own] > scores[row, not_] for row, own, not_ in cases
            )
        )
    yield "Right person", share(right, 2), len(right)


def joined(left, right, path):
    pictures = [read_picture(photo.path, 1000) for photo in (left, right)]
    height = min(picture.height for picture in pictures)
    widths = [round(picture.width * height / picture.height) for picture in pictures]
    canvas, actors = Image.new("RGB", (sum(widths), height)), []
    for photo, picture, x, width in zip(
        (left, right), pictures, (0, widths[0]), widths, strict=True
    ):
        canvas.paste(picture.resize((width, height)), (x, 0))
        actor = photo.people[0]
        x1, y1, x2, y2 = actor.box
        box = Box((x + x1 * width) / canvas.width, y1, (x + x2 * width) / canvas.width, y2)
        joints = [it._replace(x=(x + it.x * width) / canvas.width) for it in actor.joints or ()]
        actors.append(LabelledPerson(box, tuple(joints) or None, actions=photo.actions))
    canvas.save(path, quality=95)
    return LabelledPhoto(path, people=tuple(actors))


def same_person(scene, box, least_iou):
    overlaps = [person.box.iou(box) for person in scene.people]
    return overlaps.index(max(overlaps)) if overlaps and max(overlaps) > least_iou else None


def held_objects(bench):
    if bench.split == "test":  # No other photos have boxes.
        yield from _boxed(bench)
    others = [
        photo
        for photo in bench.photos("stanford40") + bench.photos("everyday")
        if with_implied(photo.actions | photo.arguable).isdisjoint(USED_IN.values())
    ]
    false = [any(it.name in USED_IN for it in one.scene.objects) for one in bench.results(others)]
    yield "Other photos given a camera or instrument box", share(false), len(false)


def _boxed(bench):
    with HELD_OBJECTS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))[: bench.limit]
    photos = {
        (name, photo.path.stem): photo
        for name in {row["dataset"] for row in rows}
        for photo in photos_of(bench.data, name, "test")
    }
    hits = {name: [] for name in USED_IN}
    results = bench.results([photos[row["dataset"], row["photo"]] for row in rows])
    for row, result in zip(rows, results, strict=True):
        box = Box(*(float(row[edge]) for edge in Box._fields))
        found = (it.box for it in result.scene.objects if it.name == row["object"])
        hits[row["object"]].append(any(box.iou(other) >= 0.3 for other in found))
    hits["camera or instrument"] = hits["camera"] + hits["instrument"]
    for name, each in hits.items():
        yield f"{name.capitalize()} boxed at IoU 0.3", share(each), len(each)


def unknown(bench):
    """Among the training photos, extra/none stands in for unknown/."""
    if bench.split == "test":
        name, photos = "unknown/", bench.photos("unknown")
    else:
        name, photos = "extra/none", [photo for photo in bench.photos("extra") if not photo.actions]
    tagged = [bool(result.tags & first_sixty()) for result in bench.results(photos)]
    yield f"{name} photos given one of the first 60 tags", share(tagged), len(tagged)


ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (
        everyday,
        captioned,
        events,
        har,
        phantoms,
        people,
        everyone,
        sideways,
        stanford40,
        willow,
        willow_paper,
        limbs,
        right_person,
        held_objects,
        unknown,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", choices=["train", "test", *SAMPLES], default="test")
    parser.add_argument("--limit", type=int, help="photos from each data set")
    options = parser.parse_intermixed_args()
    if unlisted := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unlisted)}")
    bench = Bench(options.data, load_model(options.model), options.split, options.limit)
    print(f"| figure, {options.split} split | % (95% interval) | photos |\n| --- | --- | --- |")
    for name in options.rows or ROWS:
        for title, figure, photos in ROWS[name](bench):
            print(f"| {title} | {figure} | {photos} |", flush=True)


if __name__ == "__main__":
    main()
