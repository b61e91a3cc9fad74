"""Whose each face is: that of a person who was found, of one who was not, or unclear.

Two things are unknown: which way up the app had the picture when it drew the boxes, and which
person each box is on. Every likely answer to both is weighed, and only what nearly all of that
weight agrees on is accepted.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tagger.faces.face import Face
from tagger.faces.odds import body_of, fitted, odds
from tagger.geometry import Box
from tagger.scene import Scene

BY_THE_STANDARD = 0.8
"""The prior that a box with no size beside it was drawn on the stored pixels."""
_SAME_SHAPE = 0.06
"""Two aspects whose logarithms differ by less are those of one picture, resized."""
_BEAM = 64
_ANIMALS = frozenset(("bear", "bird", "cat", "cow", "dog", "horse", "sheep", "teddy_bear"))
_BY_LEFT_TURNS = (1, 8, 3, 6)
"""The EXIF orientation that makes so many anticlockwise quarter turns."""


class Missed(NamedTuple):
    """A person whom analysis did not find. Their box is a guess from the face's."""

    face: Box
    box: Box


Owner = int | Missed | None
"""An index into the scene's people, someone else, or None where it is unclear."""


def owners(faces: Sequence[Face], scene: Scene, orientation: int) -> list[Owner]:
    """For one source's faces, which all have a box. `orientation` is that of the stored pixels."""
    likeliest = likeliest_owners(faces, scene, orientation)
    return [owner if chance >= fitted().sure else None for owner, chance in likeliest]


def likeliest_owners(
    faces: Sequence[Face], scene: Scene, orientation: int
) -> list[tuple[Owner, float]]:
    """Each with its probability."""
    if not faces:
        return []
    # The odds are for people who stand upright, also where the picture lies on its side.
    standing, set_upright = scene.turned(scene.turns), _BY_LEFT_TURNS[scene.turns]
    readings: list[tuple[float, list[dict[Owner, float]]]] = []
    for turn, prior in _turns(faces[0].aspect, scene.aspect, orientation):
        if turn is None:
            readings.append((math.log(prior), [{None: 1.0}] * len(faces)))
            continue
        boxes = [face.box.upright(turn).upright(set_upright) for face in faces if face.box]
        evidence, shares = _assignments(boxes, standing)
        found = [
            {
                _missed(box, standing, set_upright) if person is None else person: share
                for person, share in own.items()
            }
            for box, own in zip(boxes, shares, strict=True)
        ]
        readings.append((math.log(prior) + evidence, found))

    most = max(weight for weight, _ in readings)
    total = sum(math.exp(weight - most) for weight, _ in readings)
    chances: list[dict[Owner, float]] = [defaultdict(float) for _ in faces]
    for weight, found in readings:
        for chance, own in zip(chances, found, strict=True):
            for owner, share in own.items():
                chance[owner] += share * math.exp(weight - most) / total
    return [max(chance.items(), key=lambda item: item[1]) for chance in chances]


def _turns(
    drawn_on: float | None, aspect: float, orientation: int
) -> Iterator[tuple[int | None, float]]:
    """Each orientation that may set the boxes upright, with its prior. None if none does.

    The standard has boxes on the stored pixels, as Lightroom, Apple and today's digiKam write
    them. Older versions of digiKam, and some scripts, drew on the upright picture. The size that
    an app notes beside its boxes is a hint and no proof, since apps differ on that too.
    """
    stored = 1 / aspect if orientation >= 5 else aspect
    if drawn_on is None:
        yield from ((orientation, BY_THE_STANDARD), (1, 1 - BY_THE_STANDARD))
    elif abs(math.log(drawn_on / stored)) < _SAME_SHAPE:
        yield from ((orientation, 0.98), (1, 0.02))
    elif abs(math.log(drawn_on * stored)) >= _SAME_SHAPE:  # It has been cropped since.
        yield from ((orientation, 0.25), (None, 0.75))
    elif orientation >= 5:
        yield from ((orientation, 0.5), (1, 0.5))
    else:  # A program has since turned the pixels themselves, and left the boxes.
        yield from ((orientation, 0.2), (6, 0.4), (8, 0.4))


def _assignments(faces: Sequence[Box], scene: Scene) -> tuple[float, list[dict[int | None, float]]]:
    """Weighs the likeliest ways to give each person at most one face.

    Returns the log of how much better the faces fit than boxes in random places would, and for
    each face the probability of each person, with None for nobody.
    """
    ways: list[tuple[float, dict[int, int]]] = [(1.0, {})]  # a weight, and each person's face
    evidence = len(faces) * math.log(fitted().missed)
    for number, face in enumerate(faces):
        fits = [odds(face, person, scene.aspect) for person in scene.people]
        ways += [
            (weight * fit, taken | {person: number})
            for person, fit in enumerate(fits)
            if fit > 0.01
            for weight, taken in ways
            if person not in taken
        ]
        ways = heapq.nlargest(_BEAM, ways, key=lambda way: way[0])
        total = sum(weight for weight, _ in ways)
        ways = [(weight / total, taken) for weight, taken in ways]
        evidence += math.log(total)
    shares: list[dict[int | None, float]] = [{None: 1.0} for _ in faces]
    for weight, taken in ways:
        for person, number in taken.items():
            shares[number][person] = shares[number].get(person, 0.0) + weight
            shares[number][None] -= weight
    return evidence, shares


def _missed(face: Box, scene: Scene, orientation: int) -> Missed | None:
    """Users name their pets' faces too, and most apps do not mark those as an animal's."""
    if any(it.name in _ANIMALS and face.overlap(it.box) > face.area / 2 for it in scene.objects):
        return None
    return Missed(face.as_stored(orientation), body_of(face, scene.aspect).as_stored(orientation))
