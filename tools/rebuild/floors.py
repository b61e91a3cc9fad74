"""Fits the least scores that make a person, on photos that neither detector nor finder saw."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from tagger.geometry import Box
from tagger.scene import Object
from tagger.vision.people import Floors, choose_people
from tagger.vision.predictions import Face
from tools.groups import count_group

TRIED = {
    "face": (0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "support": (0.0, 0.3, 0.6),
    "body": (0.5, 0.55, 0.6, 0.65, 0.7),
    "covered_body": (0.7, 0.8, 0.9),
    "covered": (0.4, 0.5, 0.6, 0.7),
}
TALL = 0.2
"""Of the picture. Smaller people count neither for nor against."""


class Seen(NamedTuple):
    bodies: Sequence[Object]
    faces: Sequence[Face]
    presence: float
    labelled: Sequence[Box]
    """Faces in a group's photo, and people in an ordinary one."""
    settled: Floors | None = None
    """They hold for this photo, whichever are being tried."""

    def people(self, floors: Floors) -> list[Box]:
        found = choose_people(self.bodies, self.faces, self.presence, self.settled or floors)
        return [it.box for it in found]


def best_floors(groups: Sequence[Seen], ordinary: Sequence[Seen]) -> Floors:
    """Only faces are labelled in groups. Ordinary photos speak for those who are turned away."""

    def merit(floors: Floors) -> float:
        counts = [count_group(it.labelled, it.people(floors)) for it in groups]
        owned = sum(it.owned for it in counts) / sum(it.faces for it in counts)
        exact = np.mean([it.is_exact for it in counts if it.is_exact is not None])
        right, errors = np.sum([_boxed(it.labelled, it.people(floors)) for it in ordinary], axis=0)
        # Exact counts rest on the fewest photos, and are the noisiest.
        return float(owned + exact / 2 + 2 * right / (2 * right + errors))

    return max((Floors(*each) for each in product(*TRIED.values())), key=merit)


def _boxed(labelled: Sequence[Box], found: Sequence[Box]) -> tuple[int, int]:
    """How many were found, and how many are missed or false."""
    missed, right, false = list(labelled), 0, 0
    for box in found:
        twin = max(missed, key=box.iou, default=None)
        if twin and twin.iou(box) >= 0.5:
            missed.remove(twin)
            right += twin.height >= TALL
        else:
            false += box.height >= TALL
    return right, false + sum(box.height >= TALL for box in missed)
