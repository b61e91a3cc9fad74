"""The folders that the user has had scanned."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from tagger.catalog.storage.tables import roots


@dataclass(frozen=True, slots=True)
class Root:
    path: str
    excludes: tuple[str, ...] = ()
    scanned_at: float | None = None


def load_roots(connection: Connection) -> list[Root]:
    """Each comes before those inside it."""
    rows = connection.execute(select(roots).order_by(roots.c.path))
    return [Root(row.path, tuple(row.excludes), row.scanned_at) for row in rows]


def save_root(connection: Connection, path: str, excludes: Iterable[str]) -> None:
    values = {"excludes": list(excludes)}
    statement = insert(roots).values(path=path, **values)
    connection.execute(statement.on_conflict_do_update([roots.c.path], set_=values))


def drop_root(connection: Connection, path: str) -> None:
    connection.execute(delete(roots).where(roots.c.path == path))


def mark_scanned(connection: Connection, path: str) -> None:
    connection.execute(update(roots).where(roots.c.path == path).values(scanned_at=time.time()))
