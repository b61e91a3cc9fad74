"""Ways to vary a photo together with what should be found in it."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from tagger.geometry import Box
from tagger.training.datasets.photo import OTHER_SIDE
from tagger.vision.graphs.builder import Array
from tagger.vision.views import Pixels, resized
from tools.rebuild.targets import Target


class Example(NamedTuple):
    pixels: Pixels
    target: Target

    @property
    def aspect(self) -> float:
        return float(self.pixels.shape[1] / self.pixels.shape[0])


def mirrored(example: Example) -> Example:
    target, sides = _moved(example.target, np.array([[-1, 0, 1], [0, 1, 0]])), list(OTHER_SIDE)
    poses = [
        replace(it, points=it.points[sides], labelled=it.labelled[sides]) for it in target.poses
    ]
    return Example(
        np.ascontiguousarray(example.pixels[:, ::-1]), replace(target, poses=tuple(poses))
    )


def tilted(example: Example, degrees: float) -> Example:
    height, width = example.pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    pixels = cv2.warpAffine(
        example.pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderValue=(114,) * 3
    )
    in_fractions = matrix * [width, height, 1] / [[width], [height]]
    return Example(np.asarray(pixels, np.uint8), _moved(example.target, in_fractions))


def side_by_side(left: Example, right: Example) -> Example:
    """A wide picture, of which the data sets have none."""
    height = min(len(left.pixels), len(right.pixels))
    halves = [resized(it.pixels, round(height * it.aspect), height) for it in (left, right)]
    share = halves[0].shape[1] / (halves[0].shape[1] + halves[1].shape[1])
    one = _moved(left.target, np.array([[share, 0, 0], [0, 1, 0]]))
    other = _moved(right.target, np.array([[1 - share, 0, share], [0, 1, 0]]))
    both = Target(one.boxes + other.boxes, one.poses + other.poses, one.unknown + other.unknown)
    return Example(np.hstack(halves), both)


def _moved(target: Target, matrix: Array) -> Target:
    """matrix: (2, 3), from fractions of the picture to fractions of the new one."""
    turn, shift = matrix[:, :2], matrix[:, 2]

    def box(old: Box) -> Box:
        # Around the turned ellipse: the turned corners are mostly empty.
        half = np.linalg.norm(turn * [old.width, old.height], axis=1) / 2
        centre = turn @ old.centre + shift
        return Box(*(centre - half).tolist(), *(centre + half).tolist()).clipped()

    return Target(
        tuple(replace(each, box=box(each.box)) for each in target.boxes),
        tuple(
            replace(it, box=box(it.box), points=(it.points @ turn.T + shift).astype(np.float32))
            for it in target.poses
        ),
        target.unknown,
    )
