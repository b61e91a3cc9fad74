"""What the networks are shown: the whole picture or its tiles, and one person's crop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from tagger.geometry import WHOLE, Box

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Grid = tuple[int, int]
"""Rows and columns of tokens. Time goes with their product, so each kind of view keeps it level."""

PICTURE_GRID, PICTURE_PATCH = (14, 14), 16
"""SigLIP takes only this square: it keeps global features in a few fixed tokens."""
PERSON_GRIDS = ((8, 13), (10, 11), (12, 9), (14, 8), (15, 7))
MAIN_PERSON_GRIDS = ((12, 17), (14, 15), (15, 13), (17, 12), (18, 11), (20, 10))
CROP_GRIDS, CROP_PATCH = PERSON_GRIDS + MAIN_PERSON_GRIDS, 14
PANORAMA = 2.0
"""The aspect from which a picture is cut into tiles, or its people would be a few tokens wide."""
MOST_TILES = 4
TILE_OVERLAP = 1.2
CLOSE_WIDTH = 0.6
"""Of the picture, for each half of a closer look at a group."""
MARGIN = 1.25
NARROWEST_CROP = 0.5
CUES = 14


@dataclass(frozen=True, slots=True)
class View:
    region: Box
    grid: Grid
    patch: int
    """Pixels along one token's side."""
    subject: Box
    """Whose joints are wanted, where a crop holds several people."""

    def inward(self, points: Floats) -> Floats:
        """From fractions of the picture to tokens. The last axis is x, y, x, y, ..."""
        origin, size = self._frame(points.shape[-1] // 2)
        return (points - origin) / size

    def outward(self, points: Floats) -> Floats:
        origin, size = self._frame(points.shape[-1] // 2)
        return points * size + origin

    def _frame(self, pairs: int) -> tuple[Floats, Floats]:
        rows, columns = self.grid
        size = (self.region.width / columns, self.region.height / rows)
        return np.array(self.region[:2] * pairs, np.float32), np.array(size * pairs, np.float32)

    def cut(self, pixels: Pixels) -> Pixels:
        rows, columns = self.grid
        return resized(crop(pixels, self.region), columns * self.patch, rows * self.patch)

    def enlargement(self, pixels: Pixels) -> float:
        """How many times `cut` magnifies them."""
        shown = self.region.area * pixels.shape[0] * pixels.shape[1]
        return self.patch * math.sqrt(math.prod(self.grid) / shown)

    def coverage(self, box: Box) -> Floats:
        """(tokens,): the share of each token that lies in the box."""
        corners, middles = self.inward(np.array(box, np.float32)), centres(self.grid)
        sides = np.minimum(corners[2:], middles + 0.5) - np.maximum(corners[:2], middles - 0.5)
        shares: Floats = np.maximum(sides, 0).prod(axis=1)
        return shares

    def cues(self) -> Floats:
        """(tokens, CUES): where each token lies on the subject."""
        x1, y1, x2, y2 = self.inward(np.array(self.subject, np.float32))
        place = (centres(self.grid) - [(x1 + x2) / 2, (y1 + y2) / 2]) / [x2 - x1, y2 - y1] * 2
        place = place.clip(-2, 2)
        reach = np.abs(place).max(axis=1, keepdims=True)
        waves = np.concatenate([place * np.pi / 2, place * np.pi], axis=1)
        cues = [place, np.abs(place), np.sin(waves), np.cos(waves), reach, reach < 1]
        return np.concatenate(cues, axis=1, dtype=np.float32)


@cache
def centres(grid: Grid) -> Floats:
    """(tokens, 2): the x and y of each token's middle."""
    rows, columns = np.indices(grid, np.float32) + np.float32(0.5)
    return np.stack([columns.ravel(), rows.ravel()], axis=1)


def picture_view(region: Box = WHOLE) -> View:
    return View(region, PICTURE_GRID, PICTURE_PATCH, region)


def tile_views(aspect: float) -> list[View]:
    """One view of an ordinary picture, and overlapping ones along a panorama."""
    if aspect < PANORAMA:
        return [picture_view()]
    count = min(round(aspect / 1.33), MOST_TILES)
    width = TILE_OVERLAP / count
    starts = np.linspace(0, 1 - width, count).tolist()
    return [picture_view(Box(start, 0, start + width, 1)) for start in starts]


def close_views(people: Sequence[Box]) -> list[View]:
    """The left and right of the band that these people fill."""
    top = max(min(box.y1 for box in people) - 0.1, 0)
    bottom = min(max(box.y2 for box in people) + 0.1, 1)
    if bottom - top < CLOSE_WIDTH:  # A lower band would stretch them too much.
        top = min(max((top + bottom - CLOSE_WIDTH) / 2, 0), 1 - CLOSE_WIDTH)
        bottom = top + CLOSE_WIDTH
    return [picture_view(Box(x, top, x + CLOSE_WIDTH, bottom)) for x in (0, 1 - CLOSE_WIDTH)]


def person_view(aspect: float, person: Box, is_main: bool = False, margin: float = MARGIN) -> View:
    around = person.grown(margin)
    extra = max(NARROWEST_CROP * around.height / aspect - around.width, 0) / 2
    region = Box(around.x1 - extra, around.y1, around.x2 + extra, around.y2).clipped()
    grids = MAIN_PERSON_GRIDS if is_main else PERSON_GRIDS
    grid = nearest_grid(grids, aspect * region.width / region.height)
    return View(region, grid, CROP_PATCH, person)


def nearest_grid(grids: tuple[Grid, ...], aspect: float) -> Grid:
    return min(grids, key=lambda grid: abs(math.log(grid[1] / grid[0] / aspect)))


def crop(pixels: Pixels, region: Box) -> Pixels:
    height, width = pixels.shape[:2]
    left = min(round(region.x1 * width), width - 1)
    top = min(round(region.y1 * height), height - 1)
    right, bottom = max(round(region.x2 * width), left + 1), max(round(region.y2 * height), top + 1)
    return pixels[top:bottom, left:right]


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    shrinks = width < pixels.shape[1] and height < pixels.shape[0]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)
