"""`labels.jsonl`: a line for each photo, which speaks for every action."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from tagger.actions.vocabulary import canonical_name, plain_name
from tagger.geometry import Box
from tagger.training.datasets.files import LabelSchema, PhotoFinder, checked_box, read_records
from tagger.training.datasets.folders import SPLIT_NAMES
from tagger.training.datasets.photo import (
    Joint,
    LabelledObject,
    LabelledPerson,
    LabelledPhoto,
    Split,
    object_name,
)

_Edges = Annotated[tuple[float, float, float, float], AfterValidator(checked_box)]
_SAME_PERSON = 0.9


def _split(name: object) -> object:
    return SPLIT_NAMES.get(plain_name(str(name)), name)


class _Pose(LabelSchema):
    box: _Edges
    points: Annotated[list[tuple[float, float, int]], Field(min_length=17, max_length=17)]


class _Object(LabelSchema):
    name: str
    box: _Edges


class _Line(LabelSchema):
    photo: str
    split: Annotated[Split | None, BeforeValidator(_split)] = None
    actions: list[str] | None
    arguable: list[str] | None = None
    people: list[_Edges] | None = None
    poses: list[_Pose] | None = None
    objects: list[_Object] | None = None


def read_label_lines(path: Path) -> list[LabelledPhoto]:
    finder = PhotoFinder(path.parent)
    return [
        LabelledPhoto(
            finder.find(line.photo),
            line.split,
            frozenset(map(canonical_name, line.actions or ())),
            frozenset(map(canonical_name, line.arguable or ())),
            covers=frozenset() if line.actions is None else None,
            people=_people(line),
            everyone=line.people is not None,
            objects=_objects(line),
        )
        for line in read_records(path, _Line)
    ]


def _people(line: _Line) -> tuple[LabelledPerson, ...] | None:
    if line.people is None and line.poses is None:
        return None
    posed = [
        LabelledPerson(Box(*pose.box), tuple(Joint(*point) for point in pose.points))
        for pose in line.poses or ()
    ]
    boxes = (Box(*edges) for edges in line.people or ())
    others = [box for box in boxes if all(box.iou(one.box) < _SAME_PERSON for one in posed)]
    return (*posed, *map(LabelledPerson, others))


def _objects(line: _Line) -> tuple[LabelledObject, ...] | None:
    if line.objects is None:
        return None
    objects = (LabelledObject(object_name(one.name), Box(*one.box)) for one in line.objects)
    return tuple(one for one in objects if one.name != "person")
