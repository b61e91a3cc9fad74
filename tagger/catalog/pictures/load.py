"""Loading a picture's scenes, scores and verdicts."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, select

from tagger.catalog.records import SegmentRecord, Verdict
from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import people_scores, unpack_crop, unpack_scene, unpack_scores
from tagger.catalog.storage.scores import ActionOrder, Scores, action_order
from tagger.catalog.storage.sql import GIVEN_IDS, given_ids
from tagger.geometry import Box
from tagger.scene import Person, Scene
from tagger.vision.version import CROP_VERSION, EMBEDDING_VERSION

# Only a video's stored frames can be scored for a taught action, so its extent is not known.
TAUGHT_SEGMENT_MARGIN = 1.0


@dataclass(slots=True)
class ScoredPerson:
    """One person in one moment, with their score for each action."""

    time: float | None
    person: Person
    scores: Scores
    judged: bool = True


@dataclass(slots=True)
class LoadedPicture:
    identity: bytes
    model_id: int
    scores: Scores
    verdicts: list[Verdict] = field(default_factory=list)
    """The earliest first."""
    scenes: list[tuple[float | None, Scene]] = field(default_factory=list)
    people: list[ScoredPerson] = field(default_factory=list)
    segments: list[tuple[SegmentRecord, int | None]] = field(default_factory=list)
    """Each with its actor, as an index into `people` where those are loaded."""
    corrected: Collection[str] = ()
    """The built-in actions whose scores were learnt from the user, and are not the model's."""


@dataclass(frozen=True, slots=True)
class Embeddings:
    frames: Mapping[float | None, bytes]
    """By time, which a photo's lacks."""
    people: Mapping[int, bytes]
    """By their number, counted through all moments."""


def load_pictures(
    connection: Connection,
    picture_ids: Collection[int],
    models: Mapping[int, Collection[str]],
    people: bool = True,
) -> dict[int, LoadedPicture]:
    """Without `people`, scenes are loaded only where the file's tags depend on them."""
    verdicts = rows_by_picture(connection, tables.verdicts, picture_ids)
    taught = rows_by_picture(connection, tables.taught_scores, picture_ids)
    segments = rows_by_picture(connection, tables.segments, picture_ids)
    needed = picture_ids if people else verdicts.keys() | taught.keys()
    moments = rows_by_picture(connection, tables.moments, needed)
    started = started_people(connection, needed)
    found, overridden = {}, taught_names(connection)
    orders = {id_: action_order(tuple(actions)) for id_, actions in models.items()}
    for id_, (stored,) in rows_by_picture(connection, tables.pictures, picture_ids).items():
        _, identity, model_id, _, _, scores = stored[:6]
        actions = orders[model_id]
        found[id_] = picture = LoadedPicture(identity, model_id, Scores(actions, scores))
        for row in sorted(verdicts[id_], key=lambda row: row.given) if id_ in verdicts else ():
            box = Box(*row.box) if row.box else None
            picture.verdicts.append(Verdict(row.action, row.confirmed, box, row.time))
        _add_moments(picture, moments.get(id_, ()), segments.get(id_, ()), actions)
        drop_model_scores(picture, overridden)
        for row in taught.get(id_, ()):
            add = _add_taught if row.action in overridden else _add_corrected
            add(picture, row.action, unpack_scores(row.scores))
        picture.people += started.get(id_, ())
    return found


def started_people(connection: Connection, ids: Collection[int]) -> dict[int, list[ScoredPerson]]:
    """Those whom only a named face shows. They follow a picture's other people, with no scores."""
    return {
        id_: [ScoredPerson(None, Person(Box(*it.box), 0.0, {}, ()), Scores(), False) for it in rows]
        for id_, rows in rows_by_picture(connection, tables.started_people, ids).items()
    }


_TAUGHT_NAMES = select(tables.taught_actions.c.name).where(~tables.taught_actions.c.built_in)


def taught_names(connection: Connection) -> frozenset[str]:
    return frozenset(connection.scalars(_TAUGHT_NAMES))


def drop_model_scores(picture: LoadedPicture, taught: Collection[str]) -> None:
    """A later model may know an action that the user has taught. The user's meaning holds."""
    for action in filter(picture.scores.__contains__, taught):
        for scores in (picture.scores, *(it.scores for it in picture.people)):
            scores.pop(action, None)
        picture.segments = [it for it in picture.segments if it[0].action != action]


def _add_moments(
    picture: LoadedPicture,
    moments: Sequence[Sequence[Any]],
    segments: Sequence[Row[*tuple[Any, ...]]],
    actions: ActionOrder,
) -> None:
    first_person, size = {}, actions.layout.size
    for _, _, time, judged, compressed, packed, _ in moments:
        scene = unpack_scene(packed)
        scores = people_scores(compressed) if scene.people else b""
        first_person[time] = len(picture.people)
        picture.scenes.append((time, scene))
        for rank, person in enumerate(scene.people):
            own = Scores(actions, scores[rank * size :])
            picture.people.append(ScoredPerson(time, person, own, rank < judged))
    for row in segments:
        actor = first_person[row.time] + row.person if row.time in first_person else None
        segment = SegmentRecord(row.action, row.start, row.end, row.score, row.time)
        picture.segments.append((segment, actor))


def _add_taught(picture: LoadedPicture, action: str, scores: list[float]) -> None:
    picture.scores[action] = max(scores)
    for actor, (scored, score) in enumerate(zip(picture.people, scores, strict=False)):
        scored.scores[action] = score
        _add_segment(picture, action, actor)


def _add_corrected(picture: LoadedPicture, action: str, scores: list[float]) -> None:
    """A video's segment is no surer than its actor, and a frame that gains is one of its own."""
    picture.corrected = {*picture.corrected, action}
    for actor, (scored, score) in enumerate(zip(picture.people, scores, strict=False)):
        before, scored.scores[action] = scored.scores.get(action, 0.0), score
        if score > before:
            _add_segment(picture, action, actor)
        elif score < before:
            picture.segments = [
                (replace(it, score=min(it.score, score)), own)
                if (it.action, own) == (action, actor)
                else (it, own)
                for it, own in picture.segments
            ]
    if any(time is not None for time, _ in picture.scenes):
        segments = [it.score for it, _ in picture.segments if it.action == action]
        scores = segments + scores[len(picture.people) :]
    picture.scores[action] = max(scores, default=0.0)


def _add_segment(picture: LoadedPicture, action: str, actor: int) -> None:
    time, score = picture.people[actor].time, picture.people[actor].scores[action]
    if time is not None and score >= tables.FLOOR:
        start, end = max(time - TAUGHT_SEGMENT_MARGIN, 0.0), time + TAUGHT_SEGMENT_MARGIN
        picture.segments.append((SegmentRecord(action, start, end, score, time), actor))


def rows_by_picture(
    connection: Connection, table: Table, picture_ids: Collection[int]
) -> defaultdict[int, list[Row[*tuple[Any, ...]]]]:
    statement, position = _by_picture(table)
    rows = defaultdict(list)
    for row in connection.execute(statement, given_ids(picture_ids)).all() if picture_ids else ():
        rows[row[position]].append(row)
    return rows


@cache
def _by_picture(table: Table) -> tuple[Select[*tuple[Any, ...]], int]:
    """The statement, and the position of the picture's id in its rows."""
    key = table.c.id if table is tables.pictures else table.c.picture_id
    statement = select(table).where(key.in_(GIVEN_IDS)).order_by(*table.primary_key)
    return statement, table.c.keys().index(key.name)


def scenes_of(
    connection: Connection, picture_ids: Collection[int]
) -> dict[int, list[tuple[float | None, Scene]]]:
    """Each picture's moments, as their time and the scene with all its features."""
    moments = rows_by_picture(connection, tables.moments, picture_ids)
    embeddings = embeddings_of(connection, moments.keys())
    crops = _features(connection, tables.crop_features, "person", CROP_VERSION, moments.keys())

    def completed(person: Person, id_: int, number: int) -> Person:
        crop = unpack_crop(crops[id_][number]) if number in crops[id_] else None
        return replace(person, embedding=embeddings[id_].people.get(number), crop=crop)

    found = defaultdict(list)
    for id_, rows in moments.items():
        numbers = count()
        for row in rows:
            scene = unpack_scene(row.scene)
            people = tuple(completed(it, id_, next(numbers)) for it in scene.people)
            scene = replace(scene, people=people, embedding=embeddings[id_].frames.get(row.time))
            found[id_].append((row.time, scene))
    return dict(found)


def embeddings_of(connection: Connection, ids: Collection[int]) -> dict[int, Embeddings]:
    frames = _features(connection, tables.picture_embeddings, "time", EMBEDDING_VERSION, ids)
    people = _features(connection, tables.person_embeddings, "person", EMBEDDING_VERSION, ids)
    return {id_: Embeddings(frames[id_], people[id_]) for id_ in ids}


def _features(
    connection: Connection, table: Table, key: str, version: str, picture_ids: Collection[int]
) -> defaultdict[int, dict[Any, bytes]]:
    """A table's last column, by picture and then by `key`."""
    *_, value = table.c
    current = select(table.c.picture_id, table.c[key], value).where(table.c.version == version)
    found: defaultdict[int, dict[Any, bytes]] = defaultdict(dict)
    statement = current.where(table.c.picture_id.in_(GIVEN_IDS)).order_by(*table.primary_key)
    for picture_id, own, features in connection.execute(statement, given_ids(picture_ids)).all():
        found[picture_id][own] = features
    return found
