"""The short codes from which a search by words draws its shortlist."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, text

revision = "picture_codes"
down_revision = "embeddings"

# A picture with no features, which no rival explains: it is on every shortlist.
_UNKNOWN = bytes([122] * 154 + [1])


def upgrade() -> None:
    picture = ForeignKey("pictures.id", ondelete="CASCADE")
    op.create_table(
        "picture_codes",
        Column("picture_id", Integer, picture, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("code", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    fill = "INSERT INTO picture_codes SELECT picture_id, number, :code FROM picture_embeddings"
    op.execute(text(fill).bindparams(code=_UNKNOWN))
