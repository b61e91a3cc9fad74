"""Whether a HEIC's thumbnail may stand in for its picture in the first look."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from tagger.geometry import Box

_CELL = 12
"""Pixels that are averaged, which hides the differences of compression and scaling."""
_MEAN_DIFFERENCE, _LARGEST_DIFFERENCE = 8, 32
"""Both are in levels of 255."""


class Thumbnail(NamedTuple):
    """Enough for the first look at a picture whose tiles can be decoded one by one."""

    image: Image.Image
    sharpened: Callable[[Box], Image.Image]
    """The picture at the size of analysis, with its real pixels in at least that region."""


def has_shape(size: tuple[int, int], full: tuple[int, int]) -> bool:
    """A preview of another shape is padded, cropped or turned, and would misplace the boxes."""
    return abs(size[0] * full[1] / (size[1] * full[0]) - 1) < 0.01


def looks_alike(one: Image.Image, other: Image.Image) -> bool:
    """Of two pictures of one size."""
    cells = max(one.width // _CELL, 1), max(one.height // _CELL, 1)
    first, second = (np.asarray(it.resize(cells, Image.Resampling.BOX), int) for it in (one, other))
    differences = np.abs(first - second)
    return bool(differences.mean() < _MEAN_DIFFERENCE and differences.max() < _LARGEST_DIFFERENCE)
