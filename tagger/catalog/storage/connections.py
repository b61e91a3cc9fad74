"""Plain connections to one SQLite file."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote

from tagger.base.atomic import PRIVATE

APPLICATION_ID = 0x54616772  # "Tagr", in the file's header
LOCK_TIMEOUT = 30.0


def connect(path: Path, options: str = "mode=rw") -> sqlite3.Connection:
    """Transactions are begun by hand, and the file is never created here."""
    connection = sqlite3.connect(
        f"{file_uri(path)}?{options}",
        uri=True,
        timeout=LOCK_TIMEOUT,
        isolation_level=None,
        check_same_thread=False,
    )
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA temp_store = MEMORY")  # so that a sort needs no room on the disk
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
    return connection


def connect_to_read(path: Path) -> sqlite3.Connection:
    """Works on a full or read-only disk too, where SQLite cannot make its index of the log."""
    connection = None
    try:
        connection = connect(path)
        connection.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        if connection:
            connection.close()
        if not cannot_make_index(error):
            raise
        return _connect_without_index(path)
    return connection


def _connect_without_index(path: Path) -> sqlite3.Connection:
    if os.access(path.parent, os.W_OK):
        # SQLite keeps the index in memory if its file may only be read. The file has to exist.
        Path(f"{path}-shm").touch(PRIVATE)
        return connect(path, "mode=ro&readonly_shm=1")
    # A writer would have made the index's file, so there is none, and no lock is needed.
    if not Path(f"{path}-wal").exists():
        return connect_unlocked(path)
    without_locks = "win32-none" if sys.platform == "win32" else "unix-none"
    connection = connect(path, f"mode=ro&vfs={without_locks}")
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps the index in memory
    return connection


def cannot_make_index(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", None) in (
        sqlite3.SQLITE_IOERR_SHMOPEN,
        sqlite3.SQLITE_IOERR_SHMSIZE,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_READONLY_DIRECTORY,
    )


def connect_unlocked(path: Path, mode: str = "ro") -> sqlite3.Connection:
    """For a file that nobody else uses. It may lie on a network share, where locks often fail."""
    return connect(path, f"mode={mode}&{'immutable' if mode == 'ro' else 'nolock'}=1")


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
