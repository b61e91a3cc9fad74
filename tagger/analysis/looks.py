"""Which of a video's samples the networks get to see."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tagger.analysis.bars import WHOLE, in_frame, picture_area
from tagger.analysis.results import Moment
from tagger.media.pixels import ANALYSIS_SIDE, Pixels

if TYPE_CHECKING:
    from tagger.media.video.file import Video
    from tagger.media.video.sampling import Sample

See = Callable[[Pixels, float], Moment]

_SKETCH_SIZE = (64, 64)
_UNNOTICED_LEVELS = 10
_CLEAR_CHANGE = 0.7


@dataclass(frozen=True, slots=True)
class Look:
    time: float
    moment: Moment | None = None
    """That of a nearby frame where this one hardly differs. None where it is damaged."""
    sketch: NDArray[np.int16] | None = None


class Looker:
    def __init__(
        self, video: Video, see: See, thresholds: Mapping[str, float], decoder: Executor
    ) -> None:
        self._decoder = decoder
        self._video = video
        self._see = see
        self._thresholds = np.array(list(thresholds.values()))

    def looks(self, samples: Iterable[Sample], stride: float) -> Iterator[Look]:
        """At most `stride` seconds apart, and at every sample where an action starts or ends."""
        last: Look | None = None
        # One ahead, so that a frame is decoded while the networks look at the one before.
        decoding = ((self._decoded(sample), passed) for sample, passed in _strides(samples, stride))
        for step, _ in pairwise(chain(decoding, [None])):
            assert step is not None
            sample, passed = step
            look = self._look(sample, [last] if last else [])
            if last and self._changes(last, look):
                yield from (self._look(self._decoded(it), [last, look]) for it in passed)
            yield look
            last = look

    def _decoded(self, sample: Sample) -> Sample:
        return replace(sample, decode=self._decoder.submit(sample.decode).result)

    def _look(self, sample: Sample, neighbours: list[Look]) -> Look:
        if (frame := sample.decode()) is None:
            return Look(sample.time)
        image = self._video.upright_image(frame, ANALYSIS_SIDE)
        sketch = np.asarray(image.resize(_SKETCH_SIZE, Image.Resampling.BOX), np.int16)
        for known in neighbours:
            # The largest difference, not the mean: a raised hand is a small part of a picture.
            if known.sketch is not None and abs(sketch - known.sketch).max() <= _UNNOTICED_LEVELS:
                return Look(sample.time, known.moment, known.sketch)
        pixels = np.asarray(image)
        if (area := picture_area(pixels)) == WHOLE:
            return Look(sample.time, self._see(pixels, sample.time), sketch)
        share = max(area.width * image.width, area.height * image.height) / max(image.size)
        image = self._video.upright_image(frame, round(ANALYSIS_SIDE / share))
        left, top, right, bottom = (np.array(area) * (image.size * 2)).round().astype(int)
        moment = self._see(np.asarray(image)[top:bottom, left:right].copy(), sample.time)
        return Look(sample.time, replace(moment, scene=in_frame(moment.scene, area)), sketch)

    def _changes(self, before: Look, after: Look) -> bool:
        if not (before.moment and after.moment):
            return True
        scores = np.stack(
            [look.scores.max(axis=0, initial=0) for look in (before.moment, after.moment)]
        )
        present = scores.max(axis=0) >= self._thresholds
        return bool((present & (scores.min(axis=0) < _CLEAR_CHANGE * self._thresholds)).any())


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
