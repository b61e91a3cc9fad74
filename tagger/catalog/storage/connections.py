"""Connections to one SQLite file, and copies of it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from sqlalchemy import Connection, Engine, QueuePool, create_engine

from tagger.base.atomic import PRIVATE, replacing
from tagger.catalog.storage.errors import CatalogError, explain_errors
from tagger.catalog.storage.functions import FUNCTIONS
from tagger.catalog.storage.tables import APPLICATION_ID

LOCK_TIMEOUT = 30.0


def connect(path: Path) -> sqlite3.Connection:
    """Transactions are begun by hand, and the file is never created here."""
    connection = sqlite3.connect(
        f"{file_uri(path)}?mode=rw",
        uri=True,
        timeout=LOCK_TIMEOUT,
        isolation_level=None,
        check_same_thread=False,
    )
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
    for function in FUNCTIONS:
        connection.create_function(function.__name__, -1, function, deterministic=True)
    return connection


def make_engine(path: Path) -> Engine:
    return create_engine(
        "sqlite://", creator=lambda: connect(path), poolclass=QueuePool, max_overflow=-1
    )


@contextmanager
def connected(path: Path) -> Iterator[Connection]:
    """One connection, committed and closed at the end."""
    engine = make_engine(path)
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def file_uri(path: PurePath) -> str:
    """`Path.as_uri` would make a share's server the URI's authority, which SQLite refuses."""
    name = path.as_posix()
    return f"file://{'' if name.startswith('/') else '/'}{quote(os.fsencode(name), '/:')}"


def is_catalog(path: Path) -> bool:
    """Reads only the header, and takes no lock, so that another program's file is not touched."""
    if not path.is_file():
        return False
    with closing(sqlite3.connect(f"{file_uri(path)}?mode=ro&immutable=1", uri=True)) as connection:
        # Without a lock, a file that is growing would count as damaged.
        connection.execute("PRAGMA writable_schema = ON")
        try:
            return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
        except sqlite3.DatabaseError:
            return False


def copy_catalog(source: Path, target: Path) -> None:
    """A consistent copy, whoever is writing meanwhile."""
    try:
        with (
            explain_errors(target),
            replacing(target, mode=PRIVATE, durable=True) as draft,
            closing(connect(source)) as original,
            closing(connect(draft)) as copy,
        ):
            original.backup(copy)
    except OSError as error:
        raise CatalogError(f"{target}: cannot write the copy: {error.strerror}") from error
