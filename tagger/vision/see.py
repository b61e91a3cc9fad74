"""From pixels to a scene: one look at the whole picture, and one at each prominent person."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import zip_longest
from threading import Lock

import cv2
import numpy as np
from onnxruntime import InferenceSession

from tagger.geometry import Box
from tagger.scene import OBJECTS, Object, Person, Scene
from tagger.vision.appearance import (
    close_appearance,
    distant_appearance,
    gist_appearance,
    picture_appearance,
)
from tagger.vision.look import Look
from tagger.vision.networks import Networks
from tagger.vision.parts import body_parts
from tagger.vision.session import gist_inputs, open_session, view_inputs
from tagger.vision.views import Pixels, View, person_view, picture_view

PERSON_FLOOR = 0.45
FAINT_FLOOR = 0.28
"""Enough for someone large who stands apart. Fainter figures are mostly dolls and animals."""
OBJECT_FLOOR = 0.45
OBJECT_FLOORS = {"bike": 0.35, "computer": 0.35, "horse": 0.35, "camera": 0.13, "instrument": 0.13}
"""The head saw few cameras and instruments, and is shy of them."""
MOST_PEOPLE = 12
MOST_PROMINENT = 4
PROMINENT_SHARE = 0.55
"""Of the most prominent person's prominence."""
REACH = 1.5
_FLOORS = np.array([OBJECT_FLOORS.get(name, OBJECT_FLOOR) for name in OBJECTS], np.float32)


class Vision:
    """Several threads may use it at once."""

    def __init__(self, networks: Networks) -> None:
        cv2.setNumThreads(1)
        self._networks = networks
        self._sight = open_session(networks.sight, networks.device)
        self._gist: InferenceSession | None = None
        self._opening = Lock()
        # Not every accelerator's provider can run two things at once.
        self._turn = nullcontext() if networks.device == "cpu" else Lock()

    def see(self, pixels: Pixels) -> Scene:
        """pixels: upright RGB, (height, width, 3)."""
        aspect = pixels.shape[1] / pixels.shape[0]
        picture = self._look(pixels, picture_view(aspect))
        prominent, minor = _cast(picture.people(FAINT_FLOOR))
        close_ups = [
            self._look(pixels, person_view(aspect, person.box, is_main=rank == 0))
            for rank, person in enumerate(prominent)
        ]
        looks = picture, *close_ups
        objects = _distinct([each for look in looks for each in look.objects(_FLOORS)])
        people = []
        for person, look in zip_longest(prominent + minor, close_ups):
            box, parts = person.box, {}
            appearance = distant_appearance(picture, box)
            if look:
                box, joints = look.subject(), look.joints()
                parts = body_parts(joints, aspect)
                appearance += close_appearance(look, box, joints)
            people.append(Person(box, person.score, parts, _within_reach(box, objects), appearance))
        return Scene(aspect, tuple(people), objects, picture_appearance(picture) if people else b"")

    def with_gist(self, scene: Scene, pixels: Pixels) -> Scene:
        """The scene with SigLIP's embedding of the picture added to its appearance."""
        with self._opening, self._turn:
            self._gist = self._gist or open_session(self._networks.gist, self._networks.device)
        with self._turn:
            embedding = self._gist.run(None, gist_inputs(pixels))[0][0, 0]
        return replace(scene, appearance=scene.appearance + gist_appearance(embedding))

    def _look(self, pixels: Pixels, view: View) -> Look:
        with self._turn:
            tokens, votes = self._sight.run(["tokens", "votes"], view_inputs(pixels, view))
        return Look(view, tokens[0, 0], tokens[0, 1:], votes[0])


def _cast(found: Sequence[Object]) -> tuple[list[Object], list[Object]]:
    """The prominent people, who each get a close look, and the others."""
    sure = [each for each in found if each.score >= PERSON_FLOOR]
    bar = PROMINENT_SHARE * max(map(_prominence, sure), default=0)
    faint = [
        each
        for each in found[len(sure) :]
        if _prominence(each) >= bar
        and sum(each.box.overlap(other.box) for other in sure) < 0.3 * each.box.area
    ]
    people = sorted(sure + faint[:1], key=_prominence, reverse=True)[:MOST_PEOPLE]
    count = min(sum(_prominence(each) >= bar for each in people), MOST_PROMINENT)
    return people[:count], people[count:]


def _prominence(person: Object) -> float:
    return float(person.box.area**0.5 * max(person.score, PERSON_FLOOR))


def _distinct(objects: Sequence[Object]) -> tuple[Object, ...]:
    kept: list[Object] = []
    for each in sorted(objects, key=lambda each: -each.score):
        if not any(other.name == each.name and other.box.touch(each.box) > 0.5 for other in kept):
            kept.append(each)
    return tuple(kept)


def _within_reach(person: Box, objects: Sequence[Object]) -> tuple[int, ...]:
    reach = person.grown(REACH)
    return tuple(index for index, each in enumerate(objects) if reach.overlap(each.box))
