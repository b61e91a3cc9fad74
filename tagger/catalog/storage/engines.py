"""SQLAlchemy's pools of connections to the catalog."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, QueuePool, create_engine

from tagger.catalog.storage.connections import connect, connect_to_read
from tagger.catalog.storage.functions import FUNCTIONS


def make_engine(path: Path) -> Engine:
    return create_engine(
        "sqlite://",
        creator=lambda: _for_queries(connect(path)),
        poolclass=QueuePool,
        max_overflow=-1,
    )


def make_reading_engine(path: Path) -> Engine:
    """For a full or read-only disk. It keeps no connection, which would block our writes."""
    return create_engine(
        "sqlite://", creator=lambda: _for_queries(connect_to_read(path)), poolclass=NullPool
    )


def _for_queries(connection: sqlite3.Connection) -> sqlite3.Connection:
    for function in FUNCTIONS:
        connection.create_function(function.__name__, -1, function, deterministic=True)
    return connection


@contextmanager
def connected(path: Path) -> Iterator[Connection]:
    """One connection, committed and closed at the end."""
    engine = make_engine(path)
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def plain(connection: Connection) -> sqlite3.Connection:
    """The connection beneath, in the same transaction."""
    beneath = connection.connection.driver_connection
    assert isinstance(beneath, sqlite3.Connection)
    return beneath
