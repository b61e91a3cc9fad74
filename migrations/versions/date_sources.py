"""Dates say where they come from, and files gain colour labels and a description.

Every file is queued to be read again, since more of its metadata is now understood.
"""

from alembic import op
from sqlalchemy import Column, Computed, Integer, Text, text
from tagger.migrations.alter import alter_table

revision = "date_sources"
down_revision = "people"


def upgrade() -> None:
    names = ("taken_source", "taken_precision", "labels", "description")
    either = (
        Column(name, Text, Computed(f"coalesce(sidecar_{name}, embedded_{name})", persisted=False))
        for name in names
    )
    with alter_table("files", *either) as table:
        for name in names:
            table.add_column(Column(f"embedded_{name}", Text))
            table.add_column(Column(f"sidecar_{name}", Text))
        table.add_column(Column("sidecar_orientation", Integer))
    op.create_index("files_labelled", "files", ["labels"], sqlite_where=text("labels != ''"))
    op.execute(
        "UPDATE files SET due = 0 WHERE due IS NULL AND picture_id IS NOT NULL AND NOT placeholder"
    )
