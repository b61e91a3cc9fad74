"""Named faces, the people whom they name, and those whom only a face shows.

The tables start empty. They fill as a scan reads each file's metadata again.
"""

from alembic import op
from sqlalchemy import JSON, Column, Float, ForeignKey, Integer, Text

revision = "faces"
down_revision = "example_times"


def upgrade() -> None:
    op.create_table(
        "started_people",
        Column(
            "picture_id", Integer, ForeignKey("pictures.id", ondelete="CASCADE"), primary_key=True
        ),
        Column("person", Integer, primary_key=True),
        Column("face", JSON, nullable=False),
        Column("box", JSON, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "faces",
        Column("file_id", Integer, ForeignKey("files.id", ondelete="CASCADE"), primary_key=True),
        Column("source", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("name", Text, nullable=False),
        Column("box", JSON),
        Column("aspect", Float),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "file_names",
        Column("file_id", Integer, ForeignKey("files.id", ondelete="CASCADE"), nullable=False),
        Column("name", Text, nullable=False),
        Column("person", Integer),
    )
    op.create_index("file_names_by_file", "file_names", ["file_id", "name", "person"])
    op.create_index("file_names_by_name", "file_names", ["name", "file_id", "person"])
