"""Copies of a catalog. A copy replaces only an earlier state of it, and only once it is checked."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from tagger.base.atomic import PRIVATE, replacing
from tagger.catalog.storage.connections import (
    connect,
    connect_to_read,
    connect_unlocked,
    is_catalog,
)
from tagger.catalog.storage.errors import DAMAGED, NO_CATALOG, CatalogError, explain_errors
from tagger.catalog.storage.user_data import lacking


class TargetRefusedError(CatalogError):
    """Something would be lost with the file that a copy was to replace."""


def back_up(source: Path, target: Path) -> None:
    """A consistent copy, whoever is writing meanwhile. The source is only read."""
    target = Path(os.path.realpath(target))
    try:
        with explain_errors(source):
            if not is_catalog(source):
                raise CatalogError(f"{source}: {NO_CATALOG}")
            with (
                closing(connect_to_read(source)) as original,
                replacing(target, mode=PRIVATE, durable=True) as draft,
            ):
                _copy(original, draft, target)
                with closing(connect_unlocked(draft)) as copy:
                    if copy.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                        raise CatalogError(f"{source}: {DAMAGED}")
                    _check_target(copy, source, target)
    except OSError as error:
        raise CatalogError(f"{target}: cannot write the copy: {error.strerror}") from error


def _copy(original: sqlite3.Connection, draft: Path, target: Path) -> None:
    try:
        with closing(connect_unlocked(draft, "rw")) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            original.backup(copy)
    except sqlite3.OperationalError:  # Damage to the source is a DatabaseError.
        with explain_errors(target):
            raise


def _check_target(ours: sqlite3.Connection, source: Path, target: Path) -> None:
    if not target.exists() or (target.is_file() and not target.stat().st_size):
        return
    foreign = TargetRefusedError(f"{target}: this exists, and is no backup of this catalog")
    if target.samefile(source) or not is_catalog(target):
        raise foreign
    try:
        if _is_in_use(target):
            raise TargetRefusedError(f"{target}: a program is using this, so it was left alone")
        with closing(connect_unlocked(target)) as theirs:
            if _catalog_id(theirs) != _catalog_id(ours):
                raise foreign
            lost = lacking(ours, theirs)
    except sqlite3.DatabaseError as error:
        raise TargetRefusedError(
            f"{target}: this cannot be compared with {source} ({error}), so it was left alone. "
            "Back up to another file."
        ) from error
    if lost:
        raise TargetRefusedError(
            f"{target}: this holds {' and '.join(lost)} of yours that {source} lacks, "
            "so it was left alone. Back up to another file."
        )


def _catalog_id(database: sqlite3.Connection) -> object:
    return database.execute("SELECT value FROM properties WHERE name = 'id'").fetchone()


def _is_in_use(path: Path) -> bool:
    """A program that has ended may have left its log. The last connection to close removes it."""
    log = Path(f"{path}-wal")
    if log.exists():
        with closing(connect(path)) as connection:
            connection.execute("PRAGMA schema_version")
    return log.exists()
