"""The frame that stands for a video, on the page, in Review and in galleries alike."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tagger.actions.vocabulary import with_implied
from tagger.catalog.records import Record, SegmentRecord


@dataclass(frozen=True, slots=True)
class Poster:
    time: float | None
    """None for a photo, and for a video of which nothing is known."""
    segment: SegmentRecord | None = None
    """The one that it was chosen for, which need not be a tag."""


def found_for(record: Record, actions: Collection[str], spelt: Collection[str]) -> Collection[str]:
    """The actions filtered by. Without any, those of its tags that a search's words spell."""
    return actions or [tag.action for tag in record.tags if tag.action in spelt]


def poster_of(record: Record, actions: Collection[str] = ()) -> Poster:
    """The frame for which the video was found: that of the action under review, of `actions`,
    of the words, or of the person most like the example. Failing those, its best tag's."""
    asked = {record.doubted} if record.doubted else set(actions)
    words = record.match.time if record.match else None
    for segments in (record.segments, record.candidates):
        own = [it for it in segments if asked & with_implied([it.action])]
        if words is not None and (both := [it for it in own if it.start <= words <= it.end]):
            return Poster(words, _best(both).segment)
        if own:
            return _best(own)
    if (time := record.alike_at if words is None else words) is not None:
        return Poster(time)
    return _best(record.segments)


def _best(segments: Iterable[SegmentRecord]) -> Poster:
    best = max(segments, key=lambda it: it.score, default=None)
    return Poster(best.time if best else None, best)
