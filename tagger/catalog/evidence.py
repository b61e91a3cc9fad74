"""What models, lessons and the user have said of a picture, as it is stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from tagger.catalog import tables
from tagger.catalog.packing import unpack_scene, unpack_scores
from tagger.catalog.records import SegmentRecord, Verdict
from tagger.geometry import Box
from tagger.scene import Person, Scene

# Only a video's stored frames can be scored for a taught action, so its extent is not known.
TAUGHT_SEGMENT_MARGIN = 1.0


@dataclass(frozen=True, slots=True)
class Sighting:
    """One person in one moment."""

    time: float | None
    person: Person
    scores: dict[str, float]


@dataclass(slots=True)
class Evidence:
    identity: bytes
    model_id: int
    scores: dict[str, float]
    verdicts: list[Verdict] = field(default_factory=list)
    """The earliest first."""
    scenes: list[tuple[float | None, Scene]] = field(default_factory=list)
    people: list[Sighting] = field(default_factory=list)
    segments: list[tuple[SegmentRecord, int | None]] = field(default_factory=list)
    """Each with its actor, as an index into `people` where those are loaded."""


def load_evidence(
    connection: Connection,
    picture_ids: Collection[int],
    models: Mapping[int, Collection[str]],
    people: bool = True,
) -> dict[int, Evidence]:
    """Without `people`, scenes are loaded only where the file's tags depend on them."""
    verdicts = rows_by_picture(connection, tables.verdicts, picture_ids)
    taught = rows_by_picture(connection, tables.taught_scores, picture_ids)
    segments = rows_by_picture(connection, tables.segments, picture_ids)
    needed = picture_ids if people else verdicts.keys() | taught.keys()
    moments = rows_by_picture(connection, tables.moments, needed)
    found = {}
    for id_, (picture,) in rows_by_picture(connection, tables.pictures, picture_ids).items():
        actions = models[picture.model_id]
        scores = dict(zip(actions, unpack_scores(picture.scores), strict=False))
        found[id_] = evidence = Evidence(picture.identity, picture.model_id, scores)
        for row in sorted(verdicts[id_], key=lambda row: row.given):
            box = Box(*row.box) if row.box else None
            evidence.verdicts.append(Verdict(row.action, row.confirmed, box, row.time))
        _add_moments(evidence, moments[id_], segments[id_], actions)
        for row in taught[id_]:
            _add_taught(evidence, row.action, unpack_scores(row.scores))
    return found


def _add_moments(
    evidence: Evidence, moments: list[Row[Any]], segments: list[Row[Any]], actions: Collection[str]
) -> None:
    first_person = {}
    for moment in moments:
        scene, scores = unpack_scene(moment.scene), iter(unpack_scores(moment.scores))
        first_person[moment.time] = len(evidence.people)
        evidence.scenes.append((moment.time, scene))
        evidence.people += (
            Sighting(moment.time, person, dict(zip(actions, scores, strict=False)))
            for person in scene.people
        )
    for row in segments:
        actor = first_person[row.time] + row.person if row.time in first_person else None
        segment = SegmentRecord(row.action, row.start, row.end, row.score, row.time)
        evidence.segments.append((segment, actor))


def _add_taught(evidence: Evidence, action: str, scores: list[float]) -> None:
    evidence.scores[action] = max(scores)
    for actor, (sighting, score) in enumerate(zip(evidence.people, scores, strict=False)):
        sighting.scores[action] = score
        if (time := sighting.time) is not None:
            start, end = max(time - TAUGHT_SEGMENT_MARGIN, 0.0), time + TAUGHT_SEGMENT_MARGIN
            evidence.segments.append((SegmentRecord(action, start, end, score, time), actor))


def rows_by_picture(
    connection: Connection, table: Table, picture_ids: Collection[int]
) -> defaultdict[int, list[Row[Any]]]:
    key = table.c.id if table is tables.pictures else table.c.picture_id
    position = table.c.keys().index(key.name)
    rows = defaultdict(list)
    for batch in batches(picture_ids):
        statement = select(table).where(key.in_(batch)).order_by(*table.primary_key)
        for row in connection.execute(statement).all():
            rows[row[position]].append(row)
    return rows


def batches(ids: Collection[int], size: int = 2000) -> Iterator[list[int]]:
    """SQLite limits the number of values in one statement."""
    remaining = iter(ids)
    while batch := list(islice(remaining, size)):
        yield batch
