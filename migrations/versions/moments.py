"""The moments of a stack, and the scores that their frames share."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, text

revision = "moments"
down_revision = "shorter_codes"


def upgrade() -> None:
    op.add_column("pictures", Column("moment", Integer))
    op.add_column("pictures", Column("standing", Integer, nullable=False, server_default=text("0")))
    op.add_column("moments", Column("own_scores", LargeBinary))
    picture = ForeignKey("pictures.id", ondelete="CASCADE")
    op.create_table("unsettled", Column("picture_id", Integer, picture, primary_key=True))
