"""The tags that tagger gave each file in Immich, which writes them into the file's sidecar."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, Text

revision = "immich_tags"
down_revision = "worded"


def upgrade() -> None:
    op.create_table(
        "immich_tags",
        Column("file_id", Integer, ForeignKey("files.id", ondelete="CASCADE"), primary_key=True),
        Column("tag", Text, primary_key=True),
        sqlite_with_rowid=False,
    )
