"""From pixels to a scene: one look at the whole picture, and one at each prominent person."""

from collections.abc import Sequence

import cv2

from tagger.geometry import Box
from tagger.scene import Object, Person, Scene
from tagger.vision.appearance import close_appearance, distant_appearance, picture_appearance
from tagger.vision.look import Look
from tagger.vision.parts import body_parts
from tagger.vision.prepare import Networks
from tagger.vision.session import open_session, view_inputs
from tagger.vision.views import Pixels, View, person_view, picture_view

PERSON_FLOOR = 0.7
OBJECT_FLOOR = 0.6
MOST_PEOPLE = 12
MOST_PROMINENT = 4
PROMINENT_SHARE = 0.55
"""Of the most prominent person's prominence."""
REACH = 1.5


class Vision:
    def __init__(self, networks: Networks) -> None:
        cv2.setNumThreads(1)
        self._sight = open_session(networks.sight, networks.device)

    def see(self, pixels: Pixels) -> Scene:
        """pixels: upright RGB, (height, width, 3)."""
        aspect = pixels.shape[1] / pixels.shape[0]
        picture = self._look(pixels, picture_view(aspect))
        found = sorted(picture.people(PERSON_FLOOR), key=_prominence, reverse=True)[:MOST_PEOPLE]
        close_ups = [
            self._look(pixels, person_view(aspect, person.box))
            for person in found[:MOST_PROMINENT]
            if _prominence(person) >= PROMINENT_SHARE * _prominence(found[0])
        ]
        objects = _distinct(
            [o for look in (picture, *close_ups) for o in look.objects(OBJECT_FLOOR)]
        )
        people = []
        for index, person in enumerate(found):
            box, parts = person.box, {}
            appearance = distant_appearance(picture, box)
            if index < len(close_ups):
                look = close_ups[index]
                box, joints = look.subject(), look.joints()
                parts = body_parts(joints, aspect)
                appearance += close_appearance(look, box, joints)
            people.append(Person(box, person.score, parts, _within_reach(box, objects), appearance))
        return Scene(aspect, tuple(people), objects, picture_appearance(picture) if people else b"")

    def _look(self, pixels: Pixels, view: View) -> Look:
        tokens, votes = self._sight.run(["tokens", "votes"], view_inputs(pixels, view))
        return Look(view, tokens[0, 0], tokens[0, 1:], votes[0])


def _prominence(person: Object) -> float:
    return float(person.box.area**0.5 * person.score)


def _distinct(objects: Sequence[Object]) -> tuple[Object, ...]:
    kept: list[Object] = []
    for each in sorted(objects, key=lambda each: -each.score):
        if not any(
            other.name == each.name
            and other.box.overlap(each.box) > 0.5 * min(other.box.area, each.box.area)
            for other in kept
        ):
            kept.append(each)
    return tuple(kept)


def _within_reach(person: Box, objects: Sequence[Object]) -> tuple[int, ...]:
    reach = person.grown(REACH)
    return tuple(index for index, each in enumerate(objects) if reach.overlap(each.box))
