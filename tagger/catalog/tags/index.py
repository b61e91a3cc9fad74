"""Keeps the tables that queries and views search in step with models, teaching and verdicts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select

from tagger.catalog.pictures.load import LoadedPicture, load_pictures, taught_names
from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import pack_scores, unpack_scores
from tagger.catalog.storage.sql import batches, present, values_among
from tagger.catalog.storage.tables import (
    FLOOR,
    people,
    person_scores,
    retagged,
    scores,
    taught_scores,
)
from tagger.catalog.tags.overrides import apply_verdicts, broader_actions
from tagger.catalog.tags.thresholds import CONFIRMED, REJECTED

_SAID = {CONFIRMED: True, REJECTED: False}


def reindex(connection: Connection, picture_ids: Collection[int]) -> None:
    models = {model.id: model.thresholds for model in connection.execute(select(tables.models))}
    broader = broader_actions(connection)
    taught = taught_names(connection)
    for batch in batches(picture_ids):
        rows: dict[Table, list[dict[str, Any]]] = defaultdict(list)
        for picture_id, picture in load_pictures(connection, batch, models).items():
            for table, own in index_rows(picture, broader, taught).items():
                rows[table] += [row | {"picture_id": picture_id} for row in own]
        for table, all_rows in rows.items():
            connection.execute(delete(table).where(table.c.picture_id.in_(batch)))
            if all_rows:
                connection.execute(insert(table), all_rows)


def index_rows(
    picture: LoadedPicture, broader: Mapping[str, str], taught: Collection[str]
) -> dict[Table, list[dict[str, Any]]]:
    """All but their `picture_id`."""
    levels = apply_verdicts(picture, broader)
    return {
        scores: [
            {"action": it, "score": level, "model_id": None if it in taught else picture.model_id}
            for it, level in levels.file.items()
            if level >= FLOOR or picture.verdicts or it in picture.corrected
        ],
        people: [
            {"person": number, "time": it.time, "score": round(it.person.score, 4)}
            | {edge: round(value, 4) for edge, value in it.person.box._asdict().items()}
            for number, it in enumerate(picture.people)
        ],
        person_scores: [
            {
                "person": number,
                "action": action,
                "score": picture.people[number].scores.get(action, 0.0),
                "confirmed": _SAID.get(level),
            }
            for number, own in enumerate(levels.people)
            for action, level in own.items()
            if level >= FLOOR or level == REJECTED
        ],
    }


def retag(connection: Connection, picture_ids: Collection[int]) -> None:
    """Reindexes pictures whose verdicts have changed, and marks their sidecars as due."""
    reindex(connection, picture_ids)
    _note_retagged(connection, picture_ids)


def _note_retagged(connection: Connection, picture_ids: Collection[int]) -> None:
    if picture_ids:
        rows = [{"picture_id": picture_id} for picture_id in picture_ids]
        connection.execute(insert(retagged).prefix_with("OR IGNORE"), rows)


def store_corrected_scores(
    connection: Connection, action: str, found: Mapping[int, Iterable[float]]
) -> None:
    """As `store_taught_scores`, over a model's. Where a picture has none, the model's hold."""
    own, changed = taught_scores.c, []
    for batch in batches(present(connection, tables.pictures.c.id, found.keys())):
        stale = delete(taught_scores).where(own.action == action, own.picture_id.in_(batch))
        deleted = connection.execute(stale.returning(own.picture_id, own.scores))
        earlier = {row.picture_id: row.scores for row in deleted}
        packed = {it: pack_scores(found[it]) for it in batch}
        rows = [{"picture_id": it, "action": action, "scores": packed[it]} for it in batch]
        if rows := [it for it in rows if it["scores"]]:
            connection.execute(insert(taught_scores), rows)
        changed += [it for it in batch if packed[it] != earlier.get(it, b"")]
    if changed:
        retag(connection, changed)


def store_taught_scores(
    connection: Connection,
    action: str,
    found: Mapping[int, Iterable[float]],
    replace_all: bool = False,
) -> None:
    """`found` has each picture's probabilities, person by person through all its moments.

    One more may follow, for the best of its frames in which nobody is stored.
    """
    earlier: set[int] = set()
    for table in (taught_scores, scores, person_scores):
        stale = delete(table).where(table.c.action == action).returning(table.c.picture_id)
        parts = [stale.where(table.c.picture_id.in_(batch)) for batch in batches(found.keys())]
        for statement in [stale] if replace_all else parts:
            earlier.update(connection.scalars(statement))

    packed = {picture_id: pack_scores(people) for picture_id, people in found.items()}
    best = {picture_id: max(unpack_scores(it), default=0.0) for picture_id, it in packed.items()}
    # A picture may have been forgotten while the action was being taught.
    kept = present(connection, tables.pictures.c.id, [it for it in best if best[it] >= FLOOR])
    if kept:
        rows = [
            {"picture_id": it, "action": action, "scores": packed[it], "score": best[it]}
            for it in kept
        ]
        connection.execute(insert(taught_scores), rows)
        connection.execute(insert(scores), rows)
        found_people = select(people.c.picture_id).where(people.c.score > 0)
        counts = Counter(values_among(connection, found_people, people.c.picture_id, kept))
        rows = [
            {"picture_id": it, "person": person, "action": action, "score": score}
            for it, count in counts.items()
            for person, score in enumerate(unpack_scores(packed[it])[:count])
            if score >= FLOOR
        ]
        if rows:
            connection.execute(insert(person_scores), rows)
    changed = earlier | kept
    if judged := present(connection, tables.verdicts.c.picture_id, changed):
        reindex(connection, judged)
    _note_retagged(connection, changed)
