"""Chooses which of a video's frames to analyse, and analyses them on a pool of threads."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tagger.analysis.letterbox import in_frame, picture_area
from tagger.analysis.results import Moment
from tagger.geometry import WHOLE, Box
from tagger.media.pixels import ANALYSIS_SIDE, Pixels

if TYPE_CHECKING:
    from tagger.media.video.file import Video
    from tagger.media.video.sampling import Sample

Analyse = Callable[[Pixels, float], Moment]
Item = TypeVar("Item")

THREADS = 2
"""A long video is often the only file at hand, so its worker may use a second core."""

_THUMBNAIL_SIZE = (64, 64)
_UNNOTICED_LEVELS = 10
_CLEAR_CHANGE = 0.7


@dataclass(frozen=True, slots=True)
class Frame:
    time: float
    pending: Future[Moment] | None = None
    thumbnail: NDArray[np.int16] | None = None

    @property
    def moment(self) -> Moment | None:
        """That of a nearby frame where this one hardly differs. None where it is damaged."""
        return self.pending.result() if self.pending else None


class FrameAnalyser:
    """Decodes on the caller's thread, while the networks analyse earlier frames on the pool's."""

    def __init__(
        self, video: Video, analyse: Analyse, thresholds: Mapping[str, float], pool: Executor
    ) -> None:
        self._pool = pool
        self._video = video
        self._analyse = analyse
        self._thresholds = np.array(list(thresholds.values()))

    def frames(self, samples: Iterable[Sample], stride: float) -> Iterator[Frame]:
        """At most `stride` seconds apart, and at every sample where an action starts or ends."""
        return _ahead(self._with_changes(_ahead(self._sparse(samples, stride))))

    def _sparse(
        self, samples: Iterable[Sample], stride: float
    ) -> Iterator[tuple[Frame, list[Sample]]]:
        last: Frame | None = None
        for sample, passed in _strides(samples, stride):
            last = self._frame(sample, [last] if last else [])
            yield last, passed

    def _with_changes(self, sparse: Iterable[tuple[Frame, list[Sample]]]) -> Iterator[Frame]:
        last: Frame | None = None
        for frame, passed in sparse:
            if last and self._changes(last, frame):
                yield from (self._frame(sample, [last, frame]) for sample in passed)
            yield frame
            last = frame

    def _frame(self, sample: Sample, neighbours: list[Frame]) -> Frame:
        if (decoded := sample.decode()) is None:
            return Frame(sample.time)
        image = self._video.upright_image(decoded, ANALYSIS_SIDE)
        thumbnail = np.asarray(image.resize(_THUMBNAIL_SIZE, Image.Resampling.BOX), np.int16)
        for known in neighbours:
            # The largest difference, not the mean: a raised hand is a small part of a picture.
            if (
                known.thumbnail is not None
                and abs(thumbnail - known.thumbnail).max() <= _UNNOTICED_LEVELS
            ):
                return replace(known, time=sample.time)
        pixels = np.asarray(image)
        if (area := picture_area(pixels)) != WHOLE:
            share = max(area.width * image.width, area.height * image.height) / max(image.size)
            image = self._video.upright_image(decoded, round(ANALYSIS_SIDE / share))
            left, top, right, bottom = (np.array(area) * (image.size * 2)).round().astype(int)
            pixels = np.asarray(image)[top:bottom, left:right].copy()
        return Frame(
            sample.time, self._pool.submit(self._analyse_area, pixels, area, sample.time), thumbnail
        )

    def _analyse_area(self, pixels: Pixels, area: Box, time: float) -> Moment:
        moment = self._analyse(pixels, time)
        return moment if area == WHOLE else replace(moment, scene=in_frame(moment.scene, area))

    def _changes(self, before: Frame, after: Frame) -> bool:
        if not (before.moment and after.moment):
            return True
        scores = np.stack(
            [frame.scores.max(axis=0, initial=0) for frame in (before.moment, after.moment)]
        )
        present = scores.max(axis=0) >= self._thresholds
        return bool((present & (scores.min(axis=0) < _CLEAR_CHANGE * self._thresholds)).any())


def _ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Begins the next few before one is awaited, so that no thread stands idle."""
    begun: deque[Item] = deque()
    for item in items:
        begun.append(item)
        if len(begun) > THREADS + 1:
            yield begun.popleft()
    yield from begun


def _strides(samples: Iterable[Sample], stride: float) -> Iterator[tuple[Sample, list[Sample]]]:
    """The samples to analyse, each with those that were passed over on the way to it."""
    last = -math.inf
    passed: list[Sample] = []
    for sample, following in pairwise(chain(samples, [None])):
        assert sample is not None
        if following and following.time - last <= stride:
            passed.append(sample)
        else:
            yield sample, passed
            last, passed = sample.time, []
