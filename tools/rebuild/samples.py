"""Randomly varied views of the training photos."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from tagger.geometry import Box
from tagger.vision.graphs.builder import Array
from tagger.vision.views import Pixels, View, person_view, picture_view
from tools.rebuild.targets import HELD, Pose
from tools.rebuild.variations import Example, mirrored, side_by_side, tilted

SHORTEST_POSE = 48
"""Pixels. Smaller people are mostly blur."""
POSE_ROUNDS = 10
GUESSED_POSES = 0.3
"""The share that each round takes of the poses that a model labelled."""
TILT = 15
"""Degrees, as the standard deviation."""


@dataclass(frozen=True)
class Shot:
    """A view of a varied photo."""

    example: Example
    view: View
    pose: int | None = None
    """Which of the target's poses is the subject."""


def picture_shots(
    example: Example, other: Example, is_ordinary: bool, random: np.random.Generator
) -> Iterator[Shot]:
    """For the detector. Ordinary photos are few and matter most, so they are shown more often."""
    example = mirrored(example) if random.random() < 0.5 else example
    yield Shot(example, _trimmed(0.1, random))
    for _ in range(3 if is_ordinary else 1):
        example, draw = mirrored(example), random.random()
        if draw < 0.25:
            yield Shot(side_by_side(example, other), _trimmed(0.05, random))
        elif draw < 0.65 or is_ordinary:
            yield Shot(tilted(example, random.normal(0, 5)), _trimmed(0.35, random))
    # Nearly every training photo has people, so photos of nobody are cut from beside them.
    for _ in range(12 if is_ordinary or random.random() < 0.5 else 0):
        size = random.uniform(0.3, 0.7) * random.uniform(0.85, 1.15, 2)
        corner = random.random(2) * (1 - size)
        region = Box(*corner.tolist(), *(corner + size).tolist())
        if not any(region.overlap(box) for box in example.target.people):
            yield Shot(example, picture_view(region))
            break


def _trimmed(most: float, random: np.random.Generator) -> View:
    cut = random.uniform(0, most, 4) * (random.random(4) < 0.6)
    return picture_view(Box(cut[0], cut[1], 1 - cut[2], 1 - cut[3]))


def crop_shots(example: Example, random: np.random.Generator) -> Iterator[Shot]:
    """For the pose head: crops around boxes that are as far off as the detector's."""
    for number in range(POSE_ROUNDS):
        varied = mirrored(example) if number % 2 else example
        varied = tilted(varied, random.normal(0, TILT)) if random.random() < 0.65 else varied
        for pose, box in _subjects(varied, random):
            error = random.normal(0, 0.05, 4) * ([box.width, box.height] * 2)
            detected = Box(*(np.array(box) + error).tolist()).clipped()
            if min(detected.width, detected.height) > 0.01:
                is_main, margin = random.random() < 0.7, random.uniform(1.1, 1.45)
                yield Shot(varied, person_view(varied.aspect, detected, is_main, margin), pose)


def _subjects(example: Example, random: np.random.Generator) -> Iterator[tuple[int | None, Box]]:
    target = example.target
    for index, pose in enumerate(target.poses):
        if _is_large(pose, example.pixels) and (
            not pose.guessed or random.random() < GUESSED_POSES
        ):
            yield index, pose.box
    # There are few cameras and instruments, so each is shown in every round.
    if held := [each.box for each in target.boxes if each.name in HELD and each.box.area]:
        yield None, max(target.people, key=held[0].overlap, default=held[0].grown(3).clipped())
    # What the detector may take for a person.
    things = [each.box for each in target.boxes if each.box.area > 0.03]
    if things and not target.people and random.random() < 0.4:
        yield None, things[random.integers(len(things))]


def _is_large(pose: Pose, pixels: Pixels) -> bool:
    height, width = pixels.shape[:2]
    sides = pose.box.height * height, pose.box.width * width
    return bool(max(sides) >= SHORTEST_POSE and min(sides) >= 8)


def relit(inputs: Mapping[str, Array], random: np.random.Generator) -> dict[str, Array]:
    curve = np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.15))
    table = (curve * 255 * random.normal(1, 0.05, 3)).clip(0, 255).astype(np.uint8)
    return {**inputs, "pixels": cv2.LUT(inputs["pixels"][0], table[None])[None]}
