"""Connections to one SQLite file, and copies of it."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Engine, QueuePool, create_engine

from tagger.catalog.storage.errors import CatalogError, explain_errors
from tagger.catalog.storage.functions import FUNCTIONS
from tagger.catalog.storage.tables import APPLICATION_ID

LOCK_TIMEOUT = 30.0


def connect(path: Path) -> sqlite3.Connection:
    """Transactions are begun by hand, and the file is never created here."""
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=rw",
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


def is_catalog(path: Path) -> bool:
    """Reads only the header, and takes no lock, so that another program's file is not touched."""
    if not path.is_file():
        return False
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
        # Without a lock, a file that is growing would count as damaged.
        connection.execute("PRAGMA writable_schema = ON")
        try:
            return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
        except sqlite3.DatabaseError:
            return False


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """An empty file that only its owner can read, which becomes the target once it is whole."""
    handle, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    os.close(handle)
    try:
        yield Path(name)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)


def copy_catalog(source: Path, target: Path) -> None:
    """A consistent copy, whoever is writing meanwhile."""
    try:
        with (
            explain_errors(target),
            replacing(target) as draft,
            closing(connect(source)) as original,
            closing(connect(draft)) as copy,
        ):
            original.backup(copy)
    except OSError as error:
        raise CatalogError(f"{target}: cannot write the copy: {error.strerror}") from error
