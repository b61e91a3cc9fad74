"""All that the catalog knows of one file."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tagger.geometry import Box, Line
from tagger.places.gazetteer import name_at
from tagger.scene import Part

if TYPE_CHECKING:
    from tagger.vision.views import Floats

REJECTED_RATING = -1
"""What photo apps write in place of stars for a rejected photo."""

ScoresFormat = Callable[[Mapping[str, float]], object]


def _as_dict(scores: Mapping[str, float]) -> dict[str, float]:
    return dict(scores.items())  # Packed scores are unpacked at once, not one by one.


@dataclass(frozen=True, slots=True)
class Tag:
    action: str
    score: float
    source: Literal["model", "taught", "user"]


@dataclass(frozen=True, slots=True)
class PersonRecord:
    box: Box
    score: float
    tags: tuple[Tag, ...]
    scores: Mapping[str, float]
    parts: Mapping[str, Part]
    objects: tuple[int, ...]
    """Indexes into the file's objects."""
    time: float | None = None
    judged: bool = True
    """False where the model did not ask what they do, so that no tag does not mean no action."""
    name: str | None = None
    """That of the face which the user has named in another app."""
    embedding: Floats | None = field(default=None, compare=False, repr=False)

    @property
    def is_started(self) -> bool:
        """Whether only a named face shows them. Their box is then a guess."""
        return not self.score


@dataclass(frozen=True, slots=True)
class ObjectRecord:
    name: str
    box: Box
    score: float
    time: float | None = None


@dataclass(frozen=True, slots=True)
class SegmentRecord:
    action: str
    start: float
    end: float
    score: float
    time: float
    """Of its best frame."""


@dataclass(frozen=True, slots=True)
class Verdict:
    action: str
    confirmed: bool
    box: Box | None
    """Of one person, or None for the whole picture."""
    time: float | None
    person: int | None = None
    """Who stands in that box, as an index into the file's people."""


@dataclass(frozen=True, slots=True)
class TextMatch:
    """How a file matches the phrase of a search."""

    score: float
    person: int | None
    """Who matches best, as an index into the file's people. None for a thing or a scene."""
    time: float | None
    """Of a video's best frame."""
    spans: tuple[tuple[float, float], ...]
    """The first and last time of each run of a video's frames that match."""


@dataclass(frozen=True, slots=True)
class Record:
    id: int
    picture_id: int
    identity: bytes
    path: Path
    kind: Literal["photo", "video"]
    width: int
    height: int
    orientation: int
    duration: float | None
    taken: datetime | None
    """Of a partial date, its first moment."""
    taken_source: str | None
    taken_precision: str | None
    camera: str | None
    latitude: float | None
    longitude: float | None
    rating: int | None
    labels: tuple[str, ...]
    description: str | None
    keywords: tuple[str, ...]
    tags: tuple[Tag, ...]
    """The most certain first."""
    scores: Mapping[str, float]
    people: tuple[PersonRecord, ...]
    objects: tuple[ObjectRecord, ...]
    segments: tuple[SegmentRecord, ...]
    verdicts: tuple[Verdict, ...]
    names: tuple[str, ...] = ()
    """Of everyone who is in it, also where it is unclear which of its people they are."""
    quality: float | None = None
    """Sharpness times exposure, from 0 to 1."""
    stack: int | None = None
    """A number that the frames of one burst share with their near-duplicates."""
    key: tuple[object, ...] = ()
    """Its place in the order of the query that gave it."""
    doubted: str | None = None
    """In a review queue, the action to review."""
    match: TextMatch | None = None
    """Only in a search by words."""
    alike_at: float | None = None
    """In a search by likeness, when a video shows the person who is most like the example."""
    candidates: tuple[SegmentRecord, ...] = field(default=(), compare=False, repr=False)
    """All of a video's segments, also those that are too weak for a tag or were rejected."""
    embedding: Floats | None = field(default=None, compare=False, repr=False)
    """Only where embeddings were asked for. A video's is the mean of its frames'."""
    frame_embeddings: Mapping[float, Floats] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def cursor(self) -> str:
        """Makes the same query go on after this record."""
        return json.dumps(self.key)

    @property
    def place(self) -> str | None:
        """Such as `Munich, Bayern, Germany`."""
        if self.latitude is None or self.longitude is None:
            return None
        return name_at(self.latitude, self.longitude)

    @property
    def timeline_length(self) -> float:
        """Seconds that hold every segment. Never zero, so that it can be divided by."""
        return max(self.duration or 0.0, *(segment.end for segment in self.segments), 0.001)

    @property
    def taken_text(self) -> str:
        """As much as is known, such as `1993` or `2020-10-18 14:23:11`. Empty if nothing is."""
        length = {"year": 4, "month": 7, "day": 10, "minute": 16}.get(self.taken_precision or "")
        return str(self.taken or "")[:length]

    def unpacked(self) -> Record:
        """With its scores in plain dictionaries, which is what users' programs expect."""
        people = tuple(replace(it, scores=_as_dict(it.scores)) for it in self.people)
        return replace(self, scores=_as_dict(self.scores), people=people)

    def as_json(self, scores: ScoresFormat = _as_dict) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "kind": self.kind,
            "width": self.width,
            "height": self.height,
            "duration": self.duration,
            "taken": self.taken and self.taken.isoformat(),
            "taken_source": self.taken_source,
            "taken_precision": self.taken_precision,
            "camera": self.camera,
            "latitude": self.latitude,
            "longitude": self.longitude,
            "place": self.place,
            "rating": self.rating,
            "labels": list(self.labels),
            "description": self.description,
            "keywords": list(self.keywords),
            "names": list(self.names),
            "quality": self.quality,
            "stack": self.stack,
            "tags": _tags(self.tags),
            "scores": scores(self.scores),
            "people": [_person(person, scores) for person in self.people],
            "objects": [{"name": it.name} | _found(it) | _timed(it) for it in self.objects],
            "segments": [asdict(segment) for segment in self.segments],
            **({"match": asdict(self.match)} if self.match else {}),
        }


def _person(person: PersonRecord, scores: ScoresFormat) -> dict[str, Any]:
    parts = {name: {"line": _rounded(it.line)} | _found(it) for name, it in person.parts.items()}
    return {
        "name": person.name,
        **_found(person),
        "tags": _tags(person.tags),
        "scores": scores(person.scores),
        "parts": parts,
        "objects": list(person.objects),
        **_timed(person),
    }


def _tags(tags: tuple[Tag, ...]) -> list[dict[str, Any]]:
    return [{"action": tag.action, "score": tag.score, "source": tag.source} for tag in tags]


def _found(thing: PersonRecord | ObjectRecord | Part) -> dict[str, Any]:
    return {"box": _rounded(thing.box), "score": round(thing.score * 1e4) / 1e4}


def _timed(thing: PersonRecord | ObjectRecord) -> dict[str, Any]:
    return {} if thing.time is None else {"time": thing.time}


def _rounded(shape: Box | Line) -> list[float]:
    """To four decimals. `round(value, 4)` gives the same, but goes through text."""
    x1, y1, x2, y2 = shape
    return [
        round(x1 * 1e4) / 1e4,
        round(y1 * 1e4) / 1e4,
        round(x2 * 1e4) / 1e4,
        round(y2 * 1e4) / 1e4,
    ]
