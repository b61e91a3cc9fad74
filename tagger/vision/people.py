"""Which of the detector's bodies and the finder's faces are people, and who is prominent."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from tagger.geometry import Box
from tagger.scene import Object
from tagger.vision.crops import FACE, Crop
from tagger.vision.networks import FLOORS_FILE
from tagger.vision.predictions import Face
from tagger.vision.views import PICTURE_GRID

FAINTEST_BODY, FAINTEST_FACE = 0.25, 0.1
"""Fainter ones are not even weighed."""
SAME_BODY = 0.35
"""The IoU from which the body that the finder gives a face may be one of the detector's."""
FINDERS_SHARE = 0.3
"""Of the box of a person whom both have found. The detector's boxes are the better."""
FACE_TO_BODY_SCORE = 0.55
"""A person's score is the detector's. One who has only a sure face scores this much."""
SMALLEST_GROUP, SURE_FACE = 4, 0.8
"""So many faces, each with this score, make a group."""
MOST_PEOPLE = 20
MOST_PROMINENT = 4
PROMINENT_SHARE = 0.55
"""Of the most prominent person's prominence."""
SAME_JOINTS = 0.12
"""Two crops' joints that lie this close, as a share of the person's size, are one person's."""


class Floors(NamedTuple):
    """The least scores that make a person. `tools.rebuild.floors` fits them."""

    face: float
    support: float
    """How much of its body's score counts towards a face's."""
    body: float
    """For one with no face in sight."""
    covered_body: float
    """For one that lies mostly on people already found, and is often one of them again."""
    covered: float
    """The share of its box from which it does."""


class Found(NamedTuple):
    box: Box
    score: float
    face: Face | None = None


@cache
def fitted_floors(look: Literal["first", "close"] = "first") -> Floors:
    return Floors(**json.loads(FLOORS_FILE.read_text(encoding="utf-8"))[look])


def choose_people(
    bodies: Sequence[Object], faces: Sequence[Face], presence: float, floors: Floors
) -> list[Found]:
    """One for each face, and sure bodies that show none. The most prominent come first.

    presence: the log odds that anyone is in the picture.
    """
    if not bodies or presence + 8 * (max(each.score for each in bodies) - 0.5) < 1:
        return []
    people, faceless = [], sorted(bodies, key=lambda each: -each.score)
    owners = _owners(faces, bodies)
    for face in faces:
        body = owners.get(face)
        if face.score + (floors.support * body.score if body else 0) >= floors.face:
            people.append(_joined(face, body))
            faceless = [each for each in faceless if each is not body]
    for body in faceless:
        is_covered = sum(body.box.overlap(it.box) for it in people) > floors.covered * body.box.area
        if not people or body.score >= (floors.covered_body if is_covered else floors.body):
            people.append(Found(body.box, body.score))
    return sorted(people, key=_prominence, reverse=True)[:MOST_PEOPLE]


def _owners(faces: Sequence[Face], bodies: Sequence[Object]) -> dict[Face, Object]:
    """No body is given twice, so one box around a couple leaves a face to start a person."""
    pairs = [
        ((iou * body.score) ** 2 * face.score, face, body)
        for face in faces
        for body in bodies
        if (iou := face.body.iou(body.box)) > SAME_BODY and face.box.touch(body.box) > 0.5
    ]
    owners: dict[Face, Object] = {}
    for _, face, body in sorted(pairs, key=lambda pair: -pair[0]):
        if face not in owners and body not in owners.values():
            owners[face] = body
    return owners


def _joined(face: Face, body: Object | None) -> Found:
    score = FACE_TO_BODY_SCORE * face.score
    if body is None:
        return Found(face.body, score, face)
    corners = np.average([face.body, body.box], 0, [FINDERS_SHARE, 1 - FINDERS_SHARE])
    return Found(Box(*corners.tolist()), max(score, body.score), face)


def needs_a_closer_look(people: Sequence[Found]) -> bool:
    """In a group whose faces are narrower than a token, some have usually been missed."""
    widths = [it.face.box.width for it in people if it.face and it.face.score >= SURE_FACE]
    return len(widths) >= SMALLEST_GROUP and bool(np.median(widths) < 1 / PICTURE_GRID[1])


def count_prominent(people: Sequence[Found]) -> int:
    least = PROMINENT_SHARE * max(map(_prominence, people), default=0)
    return min(sum(_prominence(each) >= least for each in people), MOST_PROMINENT)


def _prominence(person: Found) -> float:
    return float(person.box.area**0.5 * person.score)


def is_same_person(one: Crop, other: Crop) -> bool:
    """Boxes alone cannot tell a rider who is boxed twice from a couple in an embrace."""
    boxes = one.subject.box, other.subject.box
    weights = np.minimum(one.joints[:, 2], other.joints[:, 2]) ** 2
    size = np.array([max(box.width for box in boxes), max(box.height for box in boxes)])
    distances = np.linalg.norm((one.joints - other.joints)[:, :2] / size, axis=1)
    return bool(weights @ distances < SAME_JOINTS * weights.sum())


def shows_a_neighbour(crop: Crop, person: Found, people: Sequence[Found]) -> bool:
    """Whether the crop's joints have another's face, as may happen where people stand close."""
    points, scores = crop.joints[FACE, :2], crop.joints[FACE, 2]
    if person.face is None or scores.max() < 0.5:
        return False
    x, y = np.average(points, 0, scores)

    def distance(face: Face) -> float:
        """In sizes of that face."""
        box = face.box
        return float(np.hypot((x - box.centre[0]) / box.width, (y - box.centre[1]) / box.height))

    nearest = min(distance(each.face) for each in people if each.face)
    return nearest < min(distance(person.face), 1)
