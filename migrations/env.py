"""Runs the migrations in the transaction that `tagger.catalog.storage.upgrade` hands over."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
