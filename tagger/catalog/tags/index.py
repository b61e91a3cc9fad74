"""Keeps the `scores` table, which queries search, in step with models, teaching and verdicts."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from tagger.catalog.pictures.load import load_pictures
from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import pack_scores, unpack_scores
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import FLOOR, retagged, scores, taught_scores
from tagger.catalog.tags.overrides import apply_verdicts, broader_actions


def reindex(connection: Connection, picture_ids: Collection[int]) -> None:
    models = {model.id: model.thresholds for model in connection.execute(select(tables.models))}
    broader = broader_actions(connection)
    for batch in batches(picture_ids):
        rows = [
            {
                "picture_id": picture_id,
                "action": action,
                "score": level,
                "model_id": picture.model_id if action in models[picture.model_id] else None,
            }
            for picture_id, picture in load_pictures(connection, batch, models, False).items()
            for action, level in apply_verdicts(picture, broader).file.items()
            if level >= FLOOR or picture.verdicts
        ]
        connection.execute(delete(scores).where(scores.c.picture_id.in_(batch)))
        if rows:
            connection.execute(insert(scores), rows)


def retag(connection: Connection, picture_ids: Collection[int]) -> None:
    """Reindexes pictures whose verdicts have changed, and marks their sidecars as due."""
    reindex(connection, picture_ids)
    _note_retagged(connection, picture_ids)


def _note_retagged(connection: Connection, picture_ids: Collection[int]) -> None:
    if picture_ids:
        rows = [{"picture_id": picture_id} for picture_id in picture_ids]
        connection.execute(insert(retagged).prefix_with("OR IGNORE"), rows)


def store_taught_scores(
    connection: Connection,
    action: str,
    found: Mapping[int, Iterable[float]],
    replace_all: bool = False,
) -> None:
    """`found` has each picture's probabilities, person by person through all its moments."""
    earlier: set[int] = set()
    for table in (taught_scores, scores):
        stale = delete(table).where(table.c.action == action).returning(table.c.picture_id)
        parts = [stale.where(table.c.picture_id.in_(batch)) for batch in batches(found.keys())]
        for statement in [stale] if replace_all else parts:
            earlier.update(connection.scalars(statement))

    packed = {picture_id: pack_scores(people) for picture_id, people in found.items()}
    best = {picture_id: max(unpack_scores(it), default=0.0) for picture_id, it in packed.items()}
    # A picture may have been forgotten while the action was being taught.
    kept = _among(connection, tables.pictures.c.id, [it for it in best if best[it] >= FLOOR])
    if kept:
        rows = [
            {"picture_id": it, "action": action, "scores": packed[it], "score": best[it]}
            for it in kept
        ]
        connection.execute(insert(taught_scores), rows)
        connection.execute(insert(scores), rows)
    changed = earlier | kept
    if judged := _among(connection, tables.verdicts.c.picture_id, changed):
        reindex(connection, judged)
    _note_retagged(connection, changed)


def _among(connection: Connection, column: ColumnElement[int], ids: Collection[int]) -> set[int]:
    statements = (select(column).where(column.in_(batch)) for batch in batches(ids))
    return {id_ for statement in statements for id_ in connection.scalars(statement)}
