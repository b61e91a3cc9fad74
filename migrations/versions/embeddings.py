"""Features leave the scenes for tables of their own, and DINOv2's features of whole pictures go.

What queries read stays as it is: boxes, scores and the codes of `--like`. A SigLIP embedding, which
some pictures had, is kept. Taught examples keep their previews, from which they are analysed again.
"""

import struct
import zlib

from alembic import op
from sqlalchemy import Column, Float, ForeignKey, Integer, LargeBinary, Text, text
from tagger.migrations.alter import alter_table

revision = "embeddings"
down_revision = "sidecar_problems"

_DINOV2_PICTURE_BYTES = 768
_UNCROPPED_PERSON_BYTES = 384
_OBJECT_BYTES, _PART_BYTES = 21, 37
_OLD_SCENE, _NEW_SCENE = struct.Struct("<fHHI"), struct.Struct("<fHHB")
_OLD_PERSON, _NEW_PERSON = struct.Struct("<20sBHI"), struct.Struct("<20sBH")


def upgrade() -> None:
    _create("picture_embeddings", "number", "embedding", Column("time", Float))
    _create("person_embeddings", "person", "embedding")
    _create("crop_features", "person", "features")
    op.execute(f"""
        INSERT INTO picture_embeddings (picture_id, number, time, version, embedding)
        SELECT picture_id, number, time, '1', substr(appearance, {_DINOV2_PICTURE_BYTES + 1})
        FROM appearances JOIN moments USING (picture_id, number)
        WHERE length(appearance) > {_DINOV2_PICTURE_BYTES}""")
    op.drop_table("appearances")
    _rewrite_moments()
    _outdate_taught_actions()


def _part_of_picture() -> Column[int]:
    picture = ForeignKey("pictures.id", ondelete="CASCADE")
    return Column("picture_id", Integer, picture, primary_key=True)


def _create(name: str, key: str, value: str, *more: Column[float]) -> None:
    op.create_table(
        name,
        _part_of_picture(),
        Column(key, Integer, primary_key=True),
        *more,
        Column("version", Text, nullable=False),
        Column(value, LargeBinary, nullable=False),
    )


def _outdate_taught_actions() -> None:
    """With no version, the next scan learns them again. An action's name becomes its phrase."""
    with alter_table("taught_actions") as table:
        table.alter_column("vision", new_column_name="version")
        table.add_column(Column("phrase", Text))
        table.add_column(Column("judged", Integer))
    op.execute("""
        UPDATE taught_actions
        SET phrase = replace(name, '_', ' '), classifier = x'', version = '', judged = 0""")
    with alter_table("taught_actions") as table:
        table.alter_column("phrase", nullable=False)
        table.alter_column("judged", nullable=False)
    op.execute("UPDATE taught_examples SET scene = x'', vision = x''")
    with alter_table("taught_examples") as table:
        table.alter_column("scene", new_column_name="embedding")
        table.alter_column("vision", new_column_name="people", type_=LargeBinary)


def _rewrite_moments() -> None:
    """Into a new table, since rows that shrank in place would leave every page mostly empty."""
    op.rename_table("moments", "old_moments")
    op.create_table(
        "moments",
        _part_of_picture(),
        Column("number", Integer, primary_key=True),
        Column("time", Float),
        Column("judged", Integer, nullable=False),
        Column("scores", LargeBinary, nullable=False),
        Column("scene", LargeBinary, nullable=False),
    )
    connection = op.get_bind()
    old = text("SELECT picture_id, number, time, scores, scene FROM old_moments")
    for rows in connection.execute(old).partitions(1000):
        new = [
            (*row[:3], zlib.compress(row.scores, wbits=-15), *_converted(row.scene, row.scores))
            for row in rows
        ]
        connection.exec_driver_sql(
            "INSERT INTO moments (picture_id, number, time, scores, scene, judged) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            new,
        )
    op.drop_table("old_moments")


def _converted(scene: bytes, scores: bytes) -> tuple[bytes, int]:
    """The scene without its features, and how many of its people were judged."""
    aspect, people, objects, features = _OLD_SCENE.unpack_from(scene)
    start = _OLD_SCENE.size + features
    end = start + objects * _OBJECT_BYTES
    pieces, cropped = [_NEW_SCENE.pack(aspect, people, objects, 0), scene[start:end]], 0
    for _ in range(people):
        box_and_score, parts, within_reach, features = _OLD_PERSON.unpack_from(scene, end)
        start = end + _OLD_PERSON.size
        end = start + parts * _PART_BYTES + within_reach * 2
        pieces += _NEW_PERSON.pack(box_and_score, parts, within_reach), scene[start:end]
        end += features
        cropped += features > _UNCROPPED_PERSON_BYTES
    # The paper's model gave everyone but the first person zeros.
    only_first = people and not any(scores[len(scores) // people :])
    return b"".join(pieces), 1 if only_first else cropped
