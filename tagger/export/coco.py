"""COCO JSON with boxes, joints and each person's actions, for CVAT and `tagger train`."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from tagger.base.ascii_json import ascii_json
from tagger.base.errors import UsageError
from tagger.base.spelling import bare_words
from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.records import Record
from tagger.export.folder import output_folder
from tagger.export.previews import as_jpeg, picture_of
from tagger.export.report import Report
from tagger.export.sealed import SEAL, write_sealed
from tagger.export.selection import Selection
from tagger.geometry import Box
from tagger.scene import OBJECTS, Part

ANNOTATIONS = Path("annotations", "person_keypoints_default.json")
LONG_SIDE = 1600

_IN_DOUBT = "Written as not judged, since they match the search but lack its tag"
_SIDES = ("left", "right")
_LIMBS = {
    "upper_arm": ("shoulder", "elbow"),
    "lower_arm": ("elbow", "wrist"),
    "upper_leg": ("hip", "knee"),
    "lower_leg": ("knee", "ankle"),
}
_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_JOINTS = ("nose", *(f"{side}_{joint}" for joint in _PAIRED for side in _SIDES))
_LIMB_ENDS = {
    f"{side}_{limb}": [_JOINTS.index(f"{side}_{joint}") for joint in ends]
    for side in _SIDES
    for limb, ends in _LIMBS.items()
}
_BONES = [
    *((f"{side}_{a}", f"{side}_{b}") for side in _SIDES for a, b in _LIMBS.values()),
    *((f"{side}_shoulder", f"{side}_hip") for side in _SIDES),
    *((f"left_{joint}", f"right_{joint}") for joint in ("shoulder", "hip")),
]
_CATEGORIES = {name: number for number, name in enumerate(("person", *OBJECTS), 1)}
_HOMES = re.compile(r"^(/var|/usr)?/home$|/(homes|Users)$")
"""Anywhere else, `home` is more likely an album."""


class _Photo(NamedTuple):
    record: Record
    file_name: str
    width: int
    height: int


def export_coco(
    catalog: Catalog, query: Query, out: Path, *, full_paths: bool = False, names: bool = False
) -> Report:
    """A name that ends in .json gets the labels alone. Any other is a folder, with photos."""
    if query.kind == "video":
        raise UsageError("COCO JSON describes photos, so it cannot go with --kind video")
    selection = Selection(catalog, replace(query, kind="photo"))
    rules, report = selection.rules, selection.report
    known = rules.taught.union(*rules.models.values())
    actions = sorted(name for name in known if rules.settings.action(name).enabled)

    sought = _actions_sought(selection.phrases, actions) if selection.phrases else None

    def write(labels: Path, images: Iterable[_Photo], mode: int = 0o666) -> None:
        if not (labels.is_file() and selection.is_empty()):
            write_sealed(labels, _document(images, actions, sought, names, report), mode)

    if out.suffix.lower() == ".json":
        named = str if full_paths else _namer(out.parent.resolve(), Path.home().resolve())
        photos = selection.records(people=True)
        write(out, (_Photo(it, named(it.path), it.width, it.height) for it in photos))
        return report

    def with_picture(record: Record) -> _Photo:
        def make(target: Path) -> None:
            target.write_bytes(as_jpeg(picture_of(selection.open(record), LONG_SIDE), LONG_SIDE))

        stem = "".join(letter if letter.isprintable() else "_" for letter in record.path.stem)
        path = folder.place("images", f"{stem}.jpg", record, make)
        name = path.absolute() if full_paths else Path(os.path.relpath(path, out / "images"))
        with Image.open(path) as picture:
            return _Photo(record, name.as_posix(), *picture.size)

    with output_folder(out, "coco", report) as folder:
        write(out / ANNOTATIONS, selection.in_parallel(with_picture), selection.strictest_mode())
        folder.prune()
    return report


def _namer(base: Path, home: Path) -> Callable[[Path], str]:
    """Works each folder's name out once."""
    prefix = cache(lambda folder: _name(base, home, Path(folder, "x"))[:-1])

    def name(photo: Path) -> str:
        return prefix(str(photo).removesuffix(photo.name)) + photo.name

    return name


def _name(base: Path, home: Path, photo: Path) -> str:
    """The way from the JSON to the photo, unless that would name somebody's home folder."""
    for folder in photo.parents:
        if base.is_relative_to(folder):
            return Path(os.path.relpath(photo, base)).as_posix()
        if folder == home or _HOMES.search(folder.parent.as_posix()):
            return f"~/{photo.relative_to(folder).as_posix()}"
    return photo.as_posix()  # On another drive.


def _actions_sought(phrases: Iterable[str], actions: Iterable[str]) -> set[str]:
    """Those whose last word the phrases have in some form, as `two boxers` has `boxing`."""

    def stem(word: str) -> str:
        return re.sub("(?<=...)(ing|ers?|e?s|e)$", "", word)

    stems = {stem(word) for text in phrases for word in bare_words(text)}
    return {it for it in actions if stem(it.rpartition("_")[2]) in stems}


def _lacks_its_tag(record: Record, sought: set[str]) -> bool:
    """Whether the search saw an action that no tag names. That must not pass for its absence."""
    denied = {it.action for it in record.verdicts if not it.confirmed}
    if sought:
        return sought.isdisjoint(it.action for it in record.tags) and not sought <= denied
    return not record.tags and record.match is not None and record.match.person is not None


def _document(
    images: Iterable[_Photo],
    actions: list[str],
    sought: set[str] | None,
    names: bool,
    report: Report,
) -> Iterator[str]:
    info = {"description": SEAL, "actions": actions}
    yield f'{{"info": {json.dumps(info)},\n"licenses": [],\n"annotations": ['
    listed, ids = [], count(1)
    for number, image in enumerate(images, 1):
        if is_in_doubt := sought is not None and _lacks_its_tag(image.record, sought):
            report.notes[_IN_DOUBT] += 1
            people = tuple(replace(it, judged=False) for it in image.record.people)
            image = image._replace(record=replace(image.record, people=people))
        lines: list[bytes] = []
        for annotation in _annotations(image, names):
            annotation["id"], annotation["image_id"] = (id := next(ids)), number
            lines += b",\n"[id == 1 :], ascii_json(annotation)
        yield b"".join(lines).decode()
        fields = {"id": number, "file_name": image.file_name}
        fields |= {"width": image.width, "height": image.height}
        if is_in_doubt:
            fields["judged"] = False
        elif image.record.tags or all(it.judged or it.is_started for it in image.record.people):
            fields["actions"] = [tag.action for tag in image.record.tags]
        listed.append(ascii_json(fields).decode())
        report.exported += 1
    yield '\n],\n"images": [\n' + ",\n".join(listed)
    yield '\n],\n"categories": [\n' + ",\n".join(map(_category, _CATEGORIES)) + "\n]}\n"


def _category(name: str) -> str:
    fields: dict[str, Any] = {"id": _CATEGORIES[name], "name": name, "supercategory": ""}
    bones = [[_JOINTS.index(joint) + 1 for joint in bone] for bone in _BONES]
    joints, skeleton = (_JOINTS, bones) if name == "person" else ((), [])
    return json.dumps(fields | {"keypoints": joints, "skeleton": skeleton})


def _annotations(image: _Photo, names: bool) -> Iterator[dict[str, Any]]:
    for person in image.record.people:
        name = {"name": person.name} if names and person.name else {}
        if person.is_started and not (person.tags or name):
            continue  # A guessed box is no label.
        joints = _joints(person.parts)
        numbers: list[float] = [0] * (3 * len(_JOINTS))
        for joint, (x, y) in joints.items():
            at = 3 * joint
            numbers[at : at + 3] = (
                round(x * image.width * 10) / 10,
                round(y * image.height * 10) / 10,
                2,
            )
        actions = {"actions": ",".join(tag.action for tag in person.tags)}
        yield _annotation(image, "person", person.box, person.score) | {
            "keypoints": numbers,
            "num_keypoints": len(joints),
            "attributes": (actions if person.judged or person.tags else {}) | name,
        }
    for thing in image.record.objects:
        yield _annotation(image, thing.name, thing.box, thing.score)


def _annotation(image: _Photo, category: str, box: Box, score: float) -> dict[str, Any]:
    if min(box) < 0 or max(box) > 1:
        box = box.clipped()
    # To a tenth of a pixel. `round(value, 1)` gives the same, but goes through text.
    across, down = image.width * 10, image.height * 10
    x, width = round(box.x1 * across) / 10, round(box.width * across) / 10
    y, height = round(box.y1 * down) / 10, round(box.height * down) / 10
    return {
        "category_id": _CATEGORIES[category],
        "bbox": [x, y, width, height],
        "area": round(width * height * 10) / 10,
        "score": round(score * 1e4) / 1e4,
        "iscrowd": 0,
        "segmentation": [],
        "keypoints": [],
        "num_keypoints": 0,
    }


def _joints(parts: Mapping[str, Part]) -> dict[int, tuple[float, float]]:
    """The ends of the limbs that lie in the picture. The face's joints are not known."""
    return {
        joint: (x, y)
        for limb, ends in _LIMB_ENDS.items()
        if (part := parts.get(limb))
        for joint, (x, y) in zip(ends, (part.line[:2], part.line[2:]), strict=True)
        if 0 <= x <= 1 and 0 <= y <= 1
    }
