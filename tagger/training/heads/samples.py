"""Randomly varied views of the training photos, as the frozen backbone's tokens."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from tagger.geometry import Box
from tagger.training.heads.targets import HELD, Pose, Target
from tagger.training.heads.variations import Shown, mirrored, side_by_side, tilted
from tagger.vision.graphs.builder import Array, Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.session import open_session, view_inputs
from tagger.vision.views import Pixels, View, person_view, picture_view

SHORTEST_POSE = 48
"""Pixels. Smaller people are mostly blur."""


@dataclass(frozen=True)
class Turn:
    """Which views one round over the photos takes."""

    pictures: float = 0
    """The share of photos that are shown whole."""
    pairs: float = 0
    """The share that are shown whole beside another."""
    guessed: float = 1
    """The share that is shown of the poses that a model labelled."""
    as_main: float = 0
    """The share of people who get the finer grid of a photo's main person."""
    tilt: float = 0
    """Degrees, as the standard deviation."""


@dataclass(frozen=True)
class Sample:
    view: View
    target: Target
    pose: int | None
    """Which of the target's poses is the subject."""
    steps: Array
    """int8 tokens (tokens, channels), which keeps tens of thousands of views in memory."""
    scale: Array


class Sampler:
    def __init__(self, backbone: Weights, ranges: Weights) -> None:
        graph = Graph(ranges)
        graph.output("taps", dinov2(graph, backbone)[0])
        self._session = open_session(graph.model().SerializeToString())
        self._random = np.random.default_rng(0)

    def draw(self, shown: Shown, other: Shown, turn: Turn, mirror: bool) -> Iterator[Sample]:
        """other: the photo to set beside it."""
        random = self._random
        shown = mirrored(shown) if mirror else shown
        if random.random() < turn.pictures:
            yield self._picture(shown, trim=0.2)
        if random.random() < turn.pairs:
            yield self._picture(side_by_side(shown, other), trim=0.05)
        if turn.tilt and random.random() < 0.7:
            shown = tilted(shown, random.normal(0, turn.tilt))
        for pose, box in self._subjects(shown, turn):
            error = random.normal(0, 0.05, 4) * ([box.width, box.height] * 2)
            detected = Box(*(np.array(box) + error).tolist()).clipped()
            is_main, margin = random.random() < turn.as_main, random.uniform(1.1, 1.45)
            yield self._sample(shown, person_view(shown.aspect, detected, is_main, margin), pose)

    def _picture(self, shown: Shown, trim: float) -> Sample:
        cut = self._random.uniform(0, trim, 4) * (self._random.random(4) < 0.5)
        region = Box(cut[0], cut[1], 1 - cut[2], 1 - cut[3])
        return self._sample(shown, picture_view(shown.aspect, region), None)

    def _subjects(self, shown: Shown, turn: Turn) -> Iterator[tuple[int | None, Box]]:
        target = shown.target
        for index, pose in enumerate(target.poses):
            wanted = not pose.guessed or self._random.random() < turn.guessed
            if wanted and _large(pose, shown.pixels):
                yield index, pose.box
        # There are few of these, so each is shown more often.
        if held := [each.box for each in target.boxes if each.name in HELD and each.box.area]:
            people = [each.box for each in target.boxes if each.name == "person" and each.box.area]
            holder = max(people, key=held[0].overlap, default=held[0].grown(3).clipped())
            yield from [(None, holder)] * 2

    def _sample(self, shown: Shown, view: View, pose: int | None) -> Sample:
        inputs = view_inputs(shown.pixels, view)
        inputs["pixels"] = _relit(inputs["pixels"][0], self._random)[None]
        del inputs["cues"]
        taps = self._session.run(["taps"], inputs)[0][0]
        scale = np.abs(taps).max(axis=0) / 127
        return Sample(view, shown.target, pose, np.rint(taps / scale).astype(np.int8), scale)


def _large(pose: Pose, pixels: Pixels) -> bool:
    height, width = pixels.shape[:2]
    sides = pose.box.height * height, pose.box.width * width
    return bool(max(sides) >= SHORTEST_POSE and min(sides) >= 8)


def _relit(pixels: Array, random: np.random.Generator) -> Array:
    curve = np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.15))
    table = (curve * 255 * random.normal(1, 0.05, 3)).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table[None]))
