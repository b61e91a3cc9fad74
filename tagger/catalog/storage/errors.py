"""What can go wrong with the catalog's file, in plain words."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from tagger.base.errors import TaggerError


class CatalogError(TaggerError):
    """The catalog cannot be opened, read or written."""


NO_CATALOG = "this is not a tagger catalog, so it was left alone"
DAMAGED = "the catalog is damaged. Restore a backup, or move it away and scan"

_CAUSES = {
    sqlite3.SQLITE_BUSY: "another program has locked the catalog. Close it and try again",
    sqlite3.SQLITE_FULL: "the disk is full. Nothing stored so far is lost: make room and try again",
    sqlite3.SQLITE_IOERR: "the disk failed to read or write the catalog. Is it full?",
    sqlite3.SQLITE_READONLY: "the catalog or its folder is read-only",
    sqlite3.SQLITE_CANTOPEN: "the catalog cannot be opened. Check its permissions and its folder's",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: NO_CATALOG,
}


@contextmanager
def explain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        # Cleaning up after a full disk can fail too, with an error that hides the cause.
        step: BaseException | None = error
        while isinstance(step, DBAPIError | sqlite3.Error) and _code(step) not in _CAUSES:
            step = step.__context__
        if not step or _code(step) not in _CAUSES:
            raise
        code = _code(step)
        if code == sqlite3.SQLITE_CANTOPEN and not os.access(path.parent, os.W_OK):
            code = sqlite3.SQLITE_READONLY
        raise CatalogError(f"{path}: {_CAUSES[code]}") from error


def _code(error: BaseException) -> int:
    code: int = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)
    return sqlite3.SQLITE_FULL if code == sqlite3.SQLITE_IOERR_SHMSIZE else code & 0xFF
