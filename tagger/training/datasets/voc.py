"""The PASCAL VOC action layout, and Stanford 40's variation of it: an XML file for each photo."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from lxml import etree
from pydantic import Field

from tagger.actions.vocabulary import canonical_name, plain_name
from tagger.base.errors import TaggerError
from tagger.training.datasets.files import (
    LabelSchema,
    PhotoFinder,
    checked_box,
    is_visible,
    read_lines,
    read_records,
    reading,
    stem_of,
)
from tagger.training.datasets.photo import Joint, LabelledPerson, LabelledPhoto, Split

ANNOTATION_FOLDERS = ("XMLAnnotations", "Annotations")
_LIST_FOLDERS = ("ImageSplits", "ImageSets/Action")
_LISTS: dict[str, Split] = {"train.txt": "train", "val.txt": "validation", "test.txt": "test"}
_VOC_NAMES = {
    "playinginstrument": "playing_instrument",
    "ridingbike": "riding_bike",
    "ridinghorse": "riding_horse",
    "takingphoto": "photographing",
    "usingcomputer": "interacting_with_computer",
}
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)


class _ActorJoints(LabelSchema):
    photo: str
    points: Annotated[list[tuple[float, float]], Field(min_length=17, max_length=17)]


def read_voc(root: Path, annotations: Path) -> list[LabelledPhoto]:
    files = {
        stem_of(path.stem): path
        for path in sorted(annotations.iterdir())
        if path.suffix.lower() == ".xml" and is_visible(path.name)
    }
    finder, poses = PhotoFinder(root / "JPEGImages"), _read_poses(root / "pose.jsonl")
    photos, covers = [], set[str]()
    for stem, split in (_read_splits(root, files) or dict.fromkeys(files)).items():
        with reading(files[stem]):
            people, named = _read_people(files[stem])
        if not people:
            continue  # VOC keeps the files of its other tasks in the same folder
        if stem in poses:
            people[0] = replace(people[0], joints=poses[stem], guessed=True)
        actions = frozenset(action for person in people for action in person.actions or ())
        photos.append(LabelledPhoto(finder.find(stem), split, actions, people=tuple(people)))
        covers |= named
    shared = frozenset(covers)
    return [replace(photo, covers=shared) for photo in photos]


def _read_splits(root: Path, files: dict[str, Path]) -> dict[str, Split | None]:
    splits: dict[str, Split | None] = {}
    lists = (root / folder / name for folder in _LIST_FOLDERS for name in _LISTS)
    for path in filter(Path.exists, lists):
        if not (lines := read_lines(path)):
            raise TaggerError(f"{path}: the list is empty")
        for number, line in lines:
            if (stem := stem_of(line)) not in files:
                raise TaggerError(f"{path}, line {number}: there is no XML file for {line!r}")
            if splits.setdefault(stem, _LISTS[path.name]) != _LISTS[path.name]:
                raise TaggerError(f"{path}, line {number}: {line!r} is in another split too")
    return splits


def _read_poses(path: Path) -> dict[str, tuple[Joint, ...]]:
    return {
        stem_of(pose.photo): tuple(Joint(x, y, 2) for x, y in pose.points)
        for pose in (read_records(path, _ActorJoints) if path.exists() else ())
    }


def _read_people(path: Path) -> tuple[list[LabelledPerson], set[str]]:
    """The people whose actions are labelled, and every action that the file names."""
    annotation = etree.fromstring(path.read_bytes(), _PARSER)
    people, named = [], set[str]()
    for element in annotation.iterfind("object"):
        flags = {flag.tag: _number(flag, ".") > 0 for flag in element.iterfind("actions/*")}
        flags |= {action.text or "": True for action in element.iterfind("action")}
        if not flags:
            continue
        does = {_action(name): flag for name, flag in flags.items() if name.strip() != "other"}
        if "" in does:
            raise ValueError("<action> is empty")
        size = [_number(annotation, f"size/{side}") for side in ("width", "height")]
        if min(size) <= 0:
            raise ValueError("<size> is zero")
        edges = (_number(element, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax"))
        actions = frozenset(name for name, flag in does.items() if flag)
        people.append(LabelledPerson(checked_box(tuple(edges), *size), actions=actions))
        named |= set(does)
    return people, named


def _action(name: str) -> str:
    return _VOC_NAMES.get(plain_name(name)) or canonical_name(name)


def _number(parent: etree._Element, path: str) -> float:
    text = parent.findtext(path)
    try:
        return float(text or "")
    except ValueError:
        name = parent.tag if path == "." else path
        raise ValueError(
            f"<{name}> is missing" if text is None else f"<{name}> is {text!r}, not a number"
        ) from None
