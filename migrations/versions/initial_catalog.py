"""The initial catalog."""

from alembic import op

from tagger.catalog.tables import metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    metadata.create_all(op.get_bind())
    op.execute("INSERT INTO properties VALUES ('id', lower(hex(randomblob(16))))")
