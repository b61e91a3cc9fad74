"""People's boxes and scores as plain rows, which SQL views can show.

Opening the catalog afterwards makes the views, and marks the people who have verdicts.
"""

import struct
from collections.abc import Iterator
from itertools import groupby

from alembic import op
from sqlalchemy import Boolean, Column, Float, ForeignKey, Integer, Text, text

revision = "people"
down_revision = "failed_under"

_STEPS, _FLOOR = 10_000, 500
_MOMENTS = """
    SELECT picture_id, time, scene, moments.scores, model_id
    FROM moments JOIN pictures ON pictures.id = picture_id WHERE people > 0
    ORDER BY picture_id, number"""
_ACTIONS = "SELECT models.id, key FROM models, json_each(thresholds) AS it ORDER BY 1, it.id"


def upgrade() -> None:
    op.create_table(
        "people",
        _picture_id(),
        Column("person", Integer, primary_key=True),
        Column("time", Float),
        *(Column(name, Float, nullable=False) for name in ("x1", "y1", "x2", "y2", "score")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "person_scores",
        _picture_id(),
        Column("person", Integer, primary_key=True),
        Column("action", Text, primary_key=True),
        Column("score", Float, nullable=False),
        Column("confirmed", Boolean),
        sqlite_with_rowid=False,
    )
    connection = op.get_bind()
    actions = {
        model_id: [name for _, name in rows]
        for model_id, rows in groupby(connection.execute(text(_ACTIONS)), lambda row: row[0])
    }
    database = connection.connection.cursor()
    add_score = "INSERT OR REPLACE INTO person_scores VALUES (?, ?, ?, ?, NULL)"
    for picture_id, moments in groupby(connection.execute(text(_MOMENTS)), lambda row: row[0]):
        person = 0
        for _, time, scene, packed, model_id in moments:
            scores = iter(_steps(packed))
            for found in _people(scene):
                row = picture_id, person, time, *(round(value, 4) for value in found)
                database.execute("INSERT INTO people VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
                for action, steps in zip(actions[model_id], scores, strict=False):
                    if steps >= _FLOOR:
                        database.execute(add_score, (picture_id, person, action, steps / _STEPS))
                person += 1
    taught = text("SELECT picture_id, action, scores FROM taught_scores")
    for picture_id, action, packed in connection.execute(taught):
        for person, steps in enumerate(_steps(packed)):
            if steps >= _FLOOR:
                database.execute(add_score, (picture_id, person, action, steps / _STEPS))


def _picture_id() -> Column[int]:
    picture = ForeignKey("pictures.id", ondelete="CASCADE")
    return Column("picture_id", Integer, picture, primary_key=True)


def _steps(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 2}H", packed)


def _people(scene: bytes) -> Iterator[list[float]]:
    """The box and score of each, from a scene as version 0.1.0 packed it."""
    _, people, objects, features = struct.unpack_from("<fHHI", scene)
    offset = struct.calcsize("<fHHI") + features + objects * struct.calcsize("<B5f")
    for _ in range(people):
        *found, parts, near, features = struct.unpack_from("<5fBHI", scene, offset)
        offset += struct.calcsize("<5fBHI") + parts * struct.calcsize("<B9f") + 2 * near + features
        yield found
