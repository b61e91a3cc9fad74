"""A file records which of its sidecars could not be read, and why."""

from alembic import op
from sqlalchemy import JSON, Column, text

revision = "sidecar_problems"
down_revision = "removals"


def upgrade() -> None:
    op.add_column("files", Column("sidecar_problems", JSON(none_as_null=True)))
    has_problems = text("sidecar_problems IS NOT NULL")
    op.create_index("files_with_sidecar_problems", "files", ["missing"], sqlite_where=has_problems)
