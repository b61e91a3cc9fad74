"""A failed file records which program it failed under. Earlier ones have none, and are retried."""

from alembic import op
from sqlalchemy import Column, Text

revision = "failed_under"
down_revision = "excludes"


def upgrade() -> None:
    op.add_column("files", Column("failed_under", Text))
