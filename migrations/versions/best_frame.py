"""Each picture's quality, its fingerprint, and its stack of bursts and near-duplicates."""

from alembic import op
from sqlalchemy import Column, Integer, text

revision = "best_frame"
down_revision = "picture_codes"

_FINGERPRINT = ("fingerprint_0", "fingerprint_1", "fingerprint_2")


def upgrade() -> None:
    op.add_column("pictures", Column("quality", Integer, nullable=False, server_default=text("0")))
    for name in (*_FINGERPRINT, "stack", "original"):
        op.add_column("pictures", Column(name, Integer))
    for name in ("quality", *_FINGERPRINT):
        op.create_index(f"ix_pictures_{name}", "pictures", [name])
    op.create_index(
        "pictures_stacked", "pictures", ["stack"], sqlite_where=text("stack IS NOT NULL")
    )
