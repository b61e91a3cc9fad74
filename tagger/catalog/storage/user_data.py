"""What the user made, which no scan can rebuild, and a record of what they have taken back.

With that record, a backup that holds a withdrawn verdict can be told from a catalog that holds a
verdict which this one never had.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, Table, column, delete, insert

from tagger.catalog.storage.tables import removals

# For each table, what the user calls its rows, and the columns that tell one from another.
_TABLES = {
    "verdicts": ("verdicts", ["given"]),
    "taught_actions": ("taught actions", ["name"]),
    "taught_examples": ("taught examples", ["action", "identity", "preview"]),
    "excludes": ("excludes", ["pattern"]),
}
_FIRST_EXCLUDES = "SELECT CAST(value AS BLOB) FROM roots, json_each(roots.excludes)"


def delete_user_rows(connection: Connection, table: Table, *where: ColumnElement[bool]) -> None:
    """The one way to delete any of these at the user's wish."""
    keys: list[ColumnElement[object]] = [column(name) for name in _TABLES[table.name][1]]
    deleted = connection.execute(delete(table).where(*where).returning(*keys))
    if items := {_digest(table.name, row) for row in deleted}:
        rows = [{"item": item, "time": time.time_ns()} for item in items]
        connection.execute(insert(removals).prefix_with("OR IGNORE"), rows)


def lacking(source: sqlite3.Connection, target: sqlite3.Connection) -> list[str]:
    """The kinds of thing that the user would lose if `source` replaced `target`."""
    ours, theirs = (set(_rows(it, "SELECT item, time FROM removals")) for it in (source, target))
    removed_since = {item for item, _ in ours - theirs}
    kinds = [
        words
        for table, (words, _) in _TABLES.items()
        if _items(target, table) - _items(source, table) - removed_since
    ]
    return kinds or (["changes"] if theirs - ours else [])


def _items(database: sqlite3.Connection, table: str) -> set[bytes]:
    rows = _rows(database, f"SELECT {', '.join(_TABLES[table][1])} FROM {table}")
    if table == "excludes":
        rows += _rows(database, _FIRST_EXCLUDES)
    return {_digest(table, row) for row in rows}


def _rows(database: sqlite3.Connection, query: str) -> list[tuple[object, ...]]:
    """None where the catalog's revision has no such table or column."""
    try:
        return database.execute(query).fetchall()
    except sqlite3.OperationalError as error:
        if not str(error).startswith("no such"):
            raise
        return []


def _digest(table: str, key: Iterable[object]) -> bytes:
    """A hash, so that the record says nothing of a purged file."""
    return hashlib.sha256(repr((table, *key)).encode()).digest()[:16]
