"""What excludes and purges need to follow renames and edits, and why a file was skipped."""

from alembic import op
from sqlalchemy import Column, Integer, LargeBinary, Text, text

revision = "kept_out"
down_revision = "faces"


def upgrade() -> None:
    op.create_table(
        "kept_out",
        Column("path", LargeBinary, primary_key=True),
        Column("inode", Text, primary_key=True),
        Column("marks", LargeBinary, nullable=False),
    )
    op.create_table(
        "past_pictures",
        Column("path", LargeBinary, primary_key=True),
        Column("identity", LargeBinary, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.add_column("pictures", Column("setup", Integer, nullable=False, server_default=text("0")))
    op.add_column("files", Column("skipped", Text))
    op.create_index("files_skipped", "files", ["skipped"], sqlite_where=text("skipped IS NOT NULL"))
    op.execute(
        "UPDATE files SET skipped = 'drawn by tagger'"
        " WHERE picture_id IS NULL AND problem IS NULL AND due IS NULL AND NOT placeholder"
    )
