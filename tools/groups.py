"""The photos of groups, in which every face has a box, and how many of those faces were found."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from tagger.geometry import Box
from tagger.training.datasets.photo import LabelledPhoto

LOWEST_FACE = 1 / 25
"""Of the picture's height."""
TOP = 0.5
"""The share of a person's box in which the centre of their face must lie."""


class Count(NamedTuple):
    faces: int
    owned: int
    """Those that can each be given a person of their own."""
    is_exact: bool | None
    """None where there are smaller faces, which may or may not be counted as people."""


def is_held_out_group(photo: LabelledPhoto) -> bool:
    """A quarter of the training photos, since an eighth would be too few to choose floors on."""
    return zlib.crc32(photo.path.stem.encode()) % 4 == 0


def is_group(faces: Sequence[Box]) -> bool:
    return 2 <= sum(face.height >= LOWEST_FACE for face in faces) <= 12


def count_group(faces: Sequence[Box], people: Sequence[Box]) -> Count:
    middles = [face.centre for face in faces if face.height >= LOWEST_FACE]
    fits = np.array(
        [
            [it.x1 <= x <= it.x2 and it.y1 <= y <= it.y1 + TOP * it.height for it in people]
            for x, y in middles
        ]
    )
    owned = int(fits[linear_sum_assignment(fits, maximize=True)].sum())
    is_exact = len(people) == len(faces) if len(middles) == len(faces) else None
    return Count(len(middles), owned, is_exact)
