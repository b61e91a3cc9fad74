"""Which of a video's samples the networks get to see."""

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

from tagger.analysis.bars import WHOLE, in_frame, picture_area
from tagger.analysis.results import Moment
from tagger.geometry import Box
from tagger.media.pixels import ANALYSIS_SIDE, Pixels

if TYPE_CHECKING:
    from tagger.media.video.file import Video
    from tagger.media.video.sampling import Sample

See = Callable[[Pixels, float], Moment]
Item = TypeVar("Item")

THREADS = 2
"""A long video is often the only file at hand, so its worker may use a second core."""

_SKETCH_SIZE = (64, 64)
_UNNOTICED_LEVELS = 10
_CLEAR_CHANGE = 0.7


@dataclass(frozen=True, slots=True)
class Look:
    time: float
    seeing: Future[Moment] | None = None
    sketch: NDArray[np.int16] | None = None

    @property
    def moment(self) -> Moment | None:
        """That of a nearby frame where this one hardly differs. None where it is damaged."""
        return self.seeing.result() if self.seeing else None


class Looker:
    """Decodes on the caller's thread, while the networks look at earlier frames on the pool's."""

    def __init__(
        self, video: Video, see: See, thresholds: Mapping[str, float], pool: Executor
    ) -> None:
        self._pool = pool
        self._video = video
        self._see = see
        self._thresholds = np.array(list(thresholds.values()))

    def looks(self, samples: Iterable[Sample], stride: float) -> Iterator[Look]:
        """At most `stride` seconds apart, and at every sample where an action starts or ends."""
        return _ahead(self._with_changes(_ahead(self._sparse(samples, stride))))

    def _sparse(
        self, samples: Iterable[Sample], stride: float
    ) -> Iterator[tuple[Look, list[Sample]]]:
        last: Look | None = None
        for sample, passed in _strides(samples, stride):
            last = self._look(sample, [last] if last else [])
            yield last, passed

    def _with_changes(self, sparse: Iterable[tuple[Look, list[Sample]]]) -> Iterator[Look]:
        last: Look | None = None
        for look, passed in sparse:
            if last and self._changes(last, look):
                yield from (self._look(sample, [last, look]) for sample in passed)
            yield look
            last = look

    def _look(self, sample: Sample, neighbours: list[Look]) -> Look:
        if (frame := sample.decode()) is None:
            return Look(sample.time)
        image = self._video.upright_image(frame, ANALYSIS_SIDE)
        sketch = np.asarray(image.resize(_SKETCH_SIZE, Image.Resampling.BOX), np.int16)
        for known in neighbours:
            # The largest difference, not the mean: a raised hand is a small part of a picture.
            if known.sketch is not None and abs(sketch - known.sketch).max() <= _UNNOTICED_LEVELS:
                return replace(known, time=sample.time)
        pixels = np.asarray(image)
        if (area := picture_area(pixels)) != WHOLE:
            share = max(area.width * image.width, area.height * image.height) / max(image.size)
            image = self._video.upright_image(frame, round(ANALYSIS_SIDE / share))
            left, top, right, bottom = (np.array(area) * (image.size * 2)).round().astype(int)
            pixels = np.asarray(image)[top:bottom, left:right].copy()
        return Look(sample.time, self._pool.submit(self._seen, pixels, area, sample.time), sketch)

    def _seen(self, pixels: Pixels, area: Box, time: float) -> Moment:
        moment = self._see(pixels, time)
        return moment if area == WHOLE else replace(moment, scene=in_frame(moment.scene, area))

    def _changes(self, before: Look, after: Look) -> bool:
        if not (before.moment and after.moment):
            return True
        scores = np.stack(
            [look.scores.max(axis=0, initial=0) for look in (before.moment, after.moment)]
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
    """The samples to look at, each with those that were passed over on the way to it."""
    last = -math.inf
    passed: list[Sample] = []
    for sample, following in pairwise(chain(samples, [None])):
        assert sample is not None
        if following and following.time - last <= stride:
            passed.append(sample)
        else:
            yield sample, passed
            last, passed = sample.time, []
