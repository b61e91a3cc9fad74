"""Randomly varied views of the training photos, as the frozen backbone's tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tagger.geometry import Box
from tagger.training.heads.targets import HELD, Pose, Target
from tagger.vision.graphs.builder import Array, Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.session import open_session, view_inputs
from tagger.vision.views import Pixels, View, person_view, picture_view

SHORTEST_POSE = 48
"""Pixels. Smaller people are mostly blur."""


@dataclass(frozen=True)
class Turn:
    """Which views one round over the photos takes."""

    with_picture: bool
    as_main: bool
    """Each person gets the finer grid of a photo's main person."""


@dataclass(frozen=True)
class Sample:
    view: View
    pose: int | None
    """Which of the target's poses is the subject."""
    mirrored: bool
    steps: Array
    """int8 tokens (tokens, channels), which keeps tens of thousands of views in memory."""
    scale: Array


class Sampler:
    def __init__(self, backbone: Weights, ranges: Weights) -> None:
        graph = Graph(ranges)
        graph.output("taps", dinov2(graph, backbone)[0])
        self._session = open_session(graph.model().SerializeToString())

    def draw(
        self,
        pixels: Pixels,
        target: Target,
        turn: Turn,
        mirrored: bool,
        random: np.random.Generator,
    ) -> Iterator[Sample]:
        if mirrored:
            pixels, target = np.ascontiguousarray(pixels[:, ::-1]), target.mirrored()
        for view, pose in _views(pixels, target, turn, random):
            inputs = view_inputs(pixels, view)
            inputs["pixels"] = _relit(inputs["pixels"][0], random)[None]
            del inputs["cues"]
            taps = self._session.run(["taps"], inputs)[0][0]
            scale = np.abs(taps).max(axis=0) / 127
            yield Sample(view, pose, mirrored, np.rint(taps / scale).astype(np.int8), scale)


def _views(
    pixels: Pixels, target: Target, turn: Turn, random: np.random.Generator
) -> Iterator[tuple[View, int | None]]:
    aspect = pixels.shape[1] / pixels.shape[0]
    trim = random.uniform(0, 0.2, 4) * (random.random(4) < 0.5)
    if turn.with_picture:
        yield picture_view(aspect, Box(trim[0], trim[1], 1 - trim[2], 1 - trim[3])), None
    subjects: Sequence[tuple[int | None, Box]] = [
        (index, pose.box) for index, pose in enumerate(target.poses) if _large(pose, pixels)
    ]
    held = [each.box for each in target.boxes if each.name in HELD]
    if held:  # There are few of them, so each is shown more often.
        people = [each.box for each in target.boxes if each.name == "person"]
        holder = max(people, key=held[0].overlap, default=held[0].grown(3).clipped())
        subjects = [*subjects, (None, holder), (None, holder)]
    for pose, box in subjects:
        error = random.normal(0, 0.05, 4) * ([box.width, box.height] * 2)
        detected = Box(*(np.array(box) + error).tolist()).clipped()
        yield person_view(aspect, detected, turn.as_main, random.uniform(1.1, 1.45)), pose


def _large(pose: Pose, pixels: Pixels) -> bool:
    height, width = pixels.shape[:2]
    return bool(max(pose.box.height * height, pose.box.width * width) >= SHORTEST_POSE)


def _relit(pixels: Array, random: np.random.Generator) -> Array:
    curve = np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.15))
    table = (curve * 255 * random.normal(1, 0.05, 3)).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table[None]))
