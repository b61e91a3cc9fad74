"""The initial catalog, which `initial.sql` makes: that is quicker than importing Alembic."""

revision = "0001"
down_revision = None
