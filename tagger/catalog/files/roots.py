"""The folders that the user has had scanned."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.sqlite import insert

from tagger.catalog.storage.tables import roots


@dataclass(frozen=True, slots=True)
class Root:
    path: str
    scanned_at: float | None = None


def load_roots(connection: Connection) -> list[Root]:
    """Each comes before those inside it."""
    rows = connection.execute(select(roots).order_by(roots.c.path))
    return [Root(row.path, row.scanned_at) for row in rows]


def add_root(connection: Connection, path: str) -> None:
    connection.execute(insert(roots).values(path=path).on_conflict_do_nothing())


def drop_root(connection: Connection, path: str) -> None:
    connection.execute(delete(roots).where(roots.c.path == path))
