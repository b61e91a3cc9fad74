"""What `export immich` remembers: checksums, its albums, and who added what."""

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, Text

revision = "immich"
down_revision = "read_again"


def upgrade() -> None:
    op.create_table(
        "checksums",
        Column(
            "picture_id", Integer, ForeignKey("pictures.id", ondelete="CASCADE"), primary_key=True
        ),
        Column("size", Integer, primary_key=True),
        Column("mtime_ns", Integer, primary_key=True),
        Column("sha1", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "immich_people",
        Column("file_id", Integer, ForeignKey("files.id", ondelete="CASCADE"), primary_key=True),
        Column("digest", Text, nullable=False),
    )
    op.create_table(
        "immich_albums",
        Column("account", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("id", Text, nullable=False),
        Column("made_here", Boolean, nullable=False),
    )
    op.create_table(
        "immich_ledger",
        Column("album", Text, primary_key=True),
        Column("asset", Text, primary_key=True),
        Column("tag", Text, primary_key=True),
        Column("state", Text, nullable=False),
        Column("stamp", Text),
        Column("losses", Integer, nullable=False),
        sqlite_with_rowid=False,
    )
