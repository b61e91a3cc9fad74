"""Smooths the scores of a video's frames into segments, as the frames go by."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tagger.analysis.results import Moment, Segment

FLOOR = 0.15
"""Weaker stretches are kept down to this, so that a lower threshold needs no new analysis."""
SUPPORT_SECONDS = 2.5
"""How long an action must be seen. In a short clip, half the clip will do."""
BRIDGED_SECONDS = 2.5
"""An action that is lost from sight for no longer than this has gone on."""

_MOST_FROM_ONE_FRAME = 0.9
"""As a share of the support: one frame is never enough, unless there is no other."""
_FADED = 0.75
"""Frames at either end that score under this share of the segment's score are not part of it."""


class _Scored(NamedTuple):
    score: float
    start: float
    end: float


@dataclass(slots=True)
class _Stretch:
    """A stretch over which one action's score stays above some level, but for short dips."""

    best: Moment
    peak: float = 0.0
    frames: list[_Scored] = field(default_factory=list)

    def score(self, support: float) -> float:
        """What it reaches for half of its length, and for `support` seconds at least."""
        seen = [
            (frame.score, min(frame.end - frame.start, _MOST_FROM_ONE_FRAME * support))
            for frame in self.frames
        ]
        dips = sum(after.start - before.end for before, after in pairwise(self.frames))
        needed = max(support, (sum(seconds for _, seconds in seen) + dips) / 2)
        for score, seconds in sorted(seen, reverse=True):
            if (needed := needed - seconds) <= 1e-6:
                return score
        return 0.0

    def span(self, score: float) -> tuple[float, float]:
        clear = [frame for frame in self.frames if frame.score >= _FADED * score]
        return round(clear[0].start, 2), round(clear[-1].end, 2)


class Smoother:
    """Follows each action at three levels: half its threshold, its threshold, and the floor.

    A segment is the widest stretch that passes the threshold: the first level lets it ride out
    doubtful frames, and the second finds it amid a long doubtful stretch. Stretches at the floor
    fill in what is left.
    """

    def __init__(self, thresholds: Mapping[str, float], duration: float) -> None:
        self._actions = tuple(thresholds)
        self._thresholds = np.array(list(thresholds.values()))
        floor = np.minimum(self._thresholds, FLOOR)
        self._levels = np.stack([self._thresholds / 2, self._thresholds, floor])
        self._support = min(SUPPORT_SECONDS, duration / 2)
        self._frames = 0
        self._open: dict[tuple[int, int], _Stretch] = {}
        self._closed: list[tuple[int, Segment, Moment]] = []

    def add(self, moment: Moment, start: float, end: float) -> None:
        """The moment stands for the time from `start` to `end`."""
        for key, stretch in list(self._open.items()):
            if start - stretch.frames[-1].end > BRIDGED_SECONDS:
                self._close(*key)
        self._frames += 1
        scores = moment.scores.max(axis=0, initial=0)
        for level, action in np.argwhere((scores >= self._levels) & (scores > 0)).tolist():
            stretch = self._open.setdefault((level, action), _Stretch(moment))
            stretch.frames.append(_Scored(score := float(scores[action]), start, end))
            if score > stretch.peak:
                stretch.best, stretch.peak = moment, score

    def finish(self) -> dict[Segment, Moment]:
        """In order of time, each with its best frame."""
        for key in list(self._open):
            self._close(*key)
        chosen: dict[str, list[tuple[Segment, Moment]]] = {action: [] for action in self._actions}
        for _, segment, moment in sorted(self._closed, key=lambda closed: closed[0]):
            rivals = chosen[segment.action]
            if not any(
                segment.start < other.end and other.start < segment.end for other, _ in rivals
            ):
                rivals.append((segment, moment))
        found = [pair for pairs in chosen.values() for pair in pairs]
        return dict(sorted(found, key=lambda pair: (pair[0].start, -pair[0].score)))

    def _close(self, level: int, action: int) -> None:
        stretch = self._open.pop((level, action))
        score = stretch.score(self._support) if self._frames > 1 else stretch.peak
        if score and (level == len(self._levels) - 1 or score >= self._thresholds[action]):
            person = int(stretch.best.scores[:, action].argmax())
            times = stretch.span(score)
            segment = Segment(
                self._actions[action], *times, score, stretch.best.time or 0.0, person
            )
            self._closed.append((level, segment, stretch.best))
