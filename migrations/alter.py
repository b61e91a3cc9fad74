"""For revisions: any change to any table."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from alembic import op
from alembic.operations import BatchOperations
from sqlalchemy import Column, Computed, MetaData, Table, text


@contextmanager
def alter_table(name: str, *generated: Column[Any]) -> Iterator[BatchOperations]:
    """Alembic's batch mode, which copies the table, with what it would lose or fail on put right.

    The `generated` columns are added, or replace those of the same name.
    """
    connection, this = op.get_bind(), {"name": name}
    table = Table(name, MetaData(), autoload_with=connection)
    sql = connection.scalars(text("SELECT sql FROM sqlite_master WHERE name = :name"), this).one()
    last_id = connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), this)
    old = {
        it.name: Column(it.name, it.type, Computed(it.computed.sqltext, it.computed.persisted))
        for it in table.c
        if it.computed is not None
    }
    with op.batch_alter_table(
        name,
        recreate="always",
        copy_from=table,
        # SQLite refuses values for generated columns, and Alembic copies none into these.
        table_args=tuple((old | {it.name: it for it in generated}).values()),
        table_kwargs={
            "sqlite_autoincrement": "AUTOINCREMENT" in sql,
            "sqlite_with_rowid": "WITHOUT ROWID" not in sql,
        },
    ) as batch:
        for column in old:
            batch.drop_column(column)
        yield batch
    if last_id is not None:  # or the ids of deleted rows would be given out again
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), this)
        restore = text("INSERT INTO sqlite_sequence VALUES (:name, :seq)")
        connection.execute(restore, this | {"seq": last_id})
