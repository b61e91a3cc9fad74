"""When each example of a taught action was added, so that an undo takes back only its own."""

from alembic import op
from sqlalchemy import Column, Integer, text

revision = "example_times"
down_revision = "best_frame"


def upgrade() -> None:
    op.add_column(
        "taught_examples", Column("added", Integer, nullable=False, server_default=text("0"))
    )
