"""The version of a video that a gallery plays: all of a short one, the best of a long one."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from tagger.catalog.records import Record
from tagger.export.cuts import Cut, cut_to, enough_for, stretches_of
from tagger.export.film import FRAME_RATE, filming, fitting
from tagger.media.opening import Media
from tagger.media.photo import Photo


class Limits(NamedTuple):
    long_side: int
    seconds: float


IN_A_FOLDER, IN_ONE_FILE = Limits(1280, 180), Limits(640, 20)


def played_cuts(record: Record, actions: Collection[str], limits: Limits) -> list[Cut]:
    if (length := record.duration or record.timeline_length) <= limits.seconds:
        return [Cut(record, 0.0, max(round(length * FRAME_RATE), 1))]
    return cut_to(limits.seconds, enough_for(limits.seconds, [stretches_of(record, actions)]))


def write_cuts(video: Media, cuts: Sequence[Cut], limits: Limits, target: Path) -> None:
    assert not isinstance(video, Photo)
    shape = video.metadata.width, video.metadata.height
    side = max(min(limits.long_side, max(shape)), 2)
    with filming(target, fitting(shape, (side, side))) as film:
        for cut in cuts:
            film.add_stretch(video, cut.start, cut.frames)


def played_at(cuts: Sequence[Cut], start: float, end: float) -> float | None:
    """When the cuts first show some of this stretch of the original."""
    passed = 0.0
    for cut in cuts:
        if cut.start <= end and start < cut.start + cut.frames / FRAME_RATE:
            return passed + max(start - cut.start, 0)
        passed += cut.frames / FRAME_RATE
    return None
