"""Excludes get a table of their own, so that they outlast the roots that they were given for."""

import json
import os

from alembic import op
from sqlalchemy import Boolean, Column, LargeBinary, text

revision = "excludes"
down_revision = "0001"


def upgrade() -> None:
    excludes = op.create_table(
        "excludes",
        Column("place", LargeBinary, primary_key=True),
        Column("pattern", LargeBinary, primary_key=True),
        Column("in_settings", Boolean, nullable=False),
    )
    rows = [
        {"place": path, "pattern": os.fsencode(pattern), "in_settings": False}
        for path, patterns in op.get_bind().execute(text("SELECT path, excludes FROM roots"))
        for pattern in set(json.loads(patterns))
    ]
    op.bulk_insert(excludes, rows)
    op.drop_column("roots", "excludes")
