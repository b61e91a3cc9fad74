"""Indexes that spare a search a look at each file's description and at each name's letters."""

from alembic import op
from sqlalchemy import text

revision = "worded"
down_revision = "corrections"


def upgrade() -> None:
    described = text("description IS NOT NULL")
    op.create_index("files_described", "files", ["description"], sqlite_where=described)
    beyond_ascii = text("length(CAST(path AS TEXT)) < length(path)")
    op.create_index("files_beyond_ascii", "files", ["path"], sqlite_where=beyond_ascii)
