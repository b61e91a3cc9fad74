"""What a reel shows of each file, and for how long."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tagger.base.timecode import Span, joined_spans
from tagger.catalog.poster import poster_of
from tagger.catalog.records import Record
from tagger.export.film import FRAME_RATE

PHOTO_SECONDS, LONGEST_PHOTO_SECONDS, CLIP_SECONDS = 3.0, 5.0, 5.0
_MARGIN = 1.0
"""In seconds, around the frames that match a search."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """A photo, or a part of a video that is worth showing."""

    record: Record
    start: float = 0.0
    end: float = LONGEST_PHOTO_SECONDS
    peak: float = 0.0

    def seconds(self, pace: float = 1.0) -> float:
        """How long it is shown if all are shown `pace` times as long as usual."""
        usual = PHOTO_SECONDS if self.record.kind == "photo" else CLIP_SECONDS
        return min(usual * pace, self.end - self.start)


@dataclass(frozen=True, slots=True)
class Cut:
    record: Record
    start: float
    frames: int


def stretches_of(record: Record, actions: Collection[str]) -> list[Stretch]:
    """The best first. Of a video: what matches the words or the actions, else what is tagged."""
    if record.kind == "photo":
        return [Stretch(record)]
    length = record.duration or record.timeline_length
    segments = [it for it in record.segments if not actions or it.action in actions]
    found = [(it.time, (it.start, it.end)) for it in sorted(segments, key=lambda it: -it.score)]
    if record.match and record.match.time is not None:
        found = [((a + b) / 2, (a - _MARGIN, b + _MARGIN)) for a, b in record.match.spans]
    if (peak := poster_of(record, actions).time) is None:
        largest = max(record.people, key=lambda it: it.box.area, default=None)
        peak = (largest and largest.time) or length / 2
    widened = (_around((a + b) / 2, max(b - a, PHOTO_SECONDS), (0, length)) for _, (a, b) in found)
    spans = joined_spans(widened) or ((0, length),)
    stretches: dict[Span, Stretch] = {}
    for time in (peak, *(time for time, _ in found)):
        span = min(spans, key=lambda it: max(it[0] - time, time - it[1]))
        stretches.setdefault(span, Stretch(record, *span, time))
    return list(stretches.values())


def enough_for(length: float, by_file: Iterable[Sequence[Stretch]]) -> list[Stretch]:
    """Files come the best first. A video's second stretch ranks as a file twice as far down."""
    ranked = (
        (place * number, stretch)
        for place, own in enumerate(by_file, 1)
        for number, stretch in enumerate(own, 1)
    )
    chosen, total = [], 0.0
    for _, stretch in sorted(ranked, key=lambda it: it[0]):
        if total >= length:
            break
        chosen.append(stretch)
        total += stretch.seconds()
    return chosen


def cut_to(length: float, stretches: Sequence[Stretch]) -> list[Cut]:
    """In order of time, and together this long if they have that much."""
    short, pace = 0.0, length
    for _ in range(50):
        middle = (short + pace) / 2
        is_enough = sum(it.seconds(middle) for it in stretches) >= length
        short, pace = (short, middle) if is_enough else (middle, pace)
    cuts, seconds, frames = [], 0.0, 0
    for it in sorted(stretches, key=_when):
        seconds += it.seconds(pace)
        if own := round(seconds * FRAME_RATE) - frames:
            start, _ = _around(it.peak, own / FRAME_RATE, (it.start, it.end))
            cuts.append(Cut(it.record, start, own))
            frames += own
    return cuts


def _when(stretch: Stretch) -> tuple[datetime, Path, float]:
    return stretch.record.taken or datetime.max, stretch.record.path, stretch.start


def _around(middle: float, seconds: float, within: Span) -> Span:
    start = max(min(middle - seconds / 2, within[1] - seconds), within[0])
    return start, min(start + seconds, within[1])
