"""A record of the verdicts and the like that the user has taken back, for `backup`."""

from alembic import op
from sqlalchemy import Column, Integer, LargeBinary

revision = "removals"
down_revision = "date_sources"


def upgrade() -> None:
    op.create_table(
        "removals",
        Column("item", LargeBinary, primary_key=True),
        Column("time", Integer, primary_key=True),
        sqlite_with_rowid=False,
    )
