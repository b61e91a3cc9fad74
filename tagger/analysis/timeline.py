"""Follows a video from start to end, keeping only an embedding of most frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from tagger.analysis.frames import THREADS, Analyse, FrameAnalyser
from tagger.analysis.results import Moment, Segment
from tagger.analysis.segments import Smoother

if TYPE_CHECKING:
    from tagger.media.video.file import Video

CLOSE_SECONDS = 1.0
"""The gap between analysed frames where an action starts or ends. Elsewhere about twice this."""
KEY_GAP_SECONDS = 2.1
"""Where key frames are this close together, nothing else is decoded."""

_STRIDE = 2.25
_SAMPLES_IN_A_SHORT_CLIP = 6
_KEY_GAP_IN_A_SHORT_CLIP = 0.6
_SPREAD_MOMENTS = 6


@dataclass(frozen=True, slots=True)
class Timeline:
    moments: tuple[Moment, ...]
    segments: tuple[Segment, ...]
    duration: float
    problem: str | None
    frames: Mapping[float, bytes]


def follow_video(
    video: Video,
    analyse: Analyse,
    thresholds: Mapping[str, float],
    on_progress: Callable[[float], None],
) -> Timeline:
    length = video.metadata.duration or math.inf
    spacing = min(CLOSE_SECONDS, length / _SAMPLES_IN_A_SHORT_CLIP)
    smoother = Smoother(thresholds, length)
    spread: dict[int, Moment] = {}
    embeddings: dict[float, bytes] = {}
    first_damage = None
    start = 0.0
    key_gap = min(KEY_GAP_SECONDS, length * _KEY_GAP_IN_A_SHORT_CLIP)
    with video.sampler(spacing, key_gap) as sampler, ThreadPoolExecutor(THREADS) as pool:
        analyser = FrameAnalyser(video, analyse, thresholds, pool)
        frames = analyser.frames(sampler.samples(on_progress), _STRIDE * spacing)
        for frame, following in pairwise(chain(frames, [None])):
            assert frame is not None
            end = (frame.time + following.time) / 2 if following else max(sampler.end, frame.time)
            if frame.moment is None:
                first_damage = frame.time if first_damage is None else first_damage
            else:
                smoother.add(frame.moment, start, end)
                if embedding := frame.moment.scene.embedding:
                    embeddings[frame.moment.time or 0.0] = embedding
                # For teaching and likeness, also where no known action is seen.
                if frame.moment.scene.people:
                    # The sampler reads ahead, which in a short clip is much of its length.
                    share = min(sampler.progress, frame.time / length if length < math.inf else 1)
                    spread.setdefault(int(share * _SPREAD_MOMENTS * 0.999), frame.moment)
            start = end
    found = smoother.finish()
    moments = {moment.time or 0.0: moment for moment in chain(spread.values(), found.values())}
    duration, problem = video.outcome(sampler, first_damage)
    return Timeline(
        tuple(moments[time] for time in sorted(moments)),
        tuple(found),
        duration,
        problem,
        embeddings,
    )
