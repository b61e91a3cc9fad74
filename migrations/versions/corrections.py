"""A built-in action learns from examples and verdicts too, in the tables of taught actions."""

from alembic import op
from sqlalchemy import Boolean, Column, text

revision = "corrections"
down_revision = "immich"


def upgrade() -> None:
    op.add_column(
        "taught_actions", Column("built_in", Boolean, nullable=False, server_default=text("0"))
    )
