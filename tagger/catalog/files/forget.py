"""Dropping files from the catalog. The files themselves are never touched."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, exists, func, select, update

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import path_variants
from tagger.catalog.files.roots import load_roots
from tagger.catalog.pictures.store import delete_unused_pictures
from tagger.catalog.storage.sql import at_or_beneath, batches
from tagger.catalog.storage.tables import files, folders, pictures, roots, verdicts

KEEP_MISSING = 90 * 24 * 3600
"""Seconds for which a file that has gone may come back without being analysed again."""


@dataclass(frozen=True, slots=True)
class Forgotten:
    files: int
    verdicts_kept: int
    verdicts_dropped: int
    returning: tuple[str, ...]
    """Paths that still exist inside a scanned folder, where the next scan will find them."""


def forget(catalog: Catalog, paths: Iterable[Path], purge: bool = False) -> Forgotten:
    """Only `purge` drops verdicts, and only of pictures that no other file shows."""
    with catalog.write() as connection:
        places = [_catalogued(connection, path) for path in paths]
        dropped: list[int | None] = []
        for place in places:
            inside = delete(files).where(at_or_beneath(files.c.path, place))
            dropped += connection.scalars(inside.returning(files.c.picture_id))
            connection.execute(delete(folders).where(at_or_beneath(folders.c.path, place)))
            connection.execute(delete(roots).where(at_or_beneath(roots.c.path, place)))
            parent = folders.c.path == str(Path(place).parent)
            connection.execute(update(folders).where(parent).values(listing=None))
        picture_ids = set(filter(None, dropped))
        for batch in batches(picture_ids):  # or rows of their earlier paths would keep them in use
            connection.execute(delete(files).where(files.c.picture_id.in_(batch), files.c.missing))
        given = _count_verdicts(connection, picture_ids)
        delete_unused_pictures(connection, picture_ids, purge)
        kept = _count_verdicts(connection, picture_ids)
        tops = [root.path for root in load_roots(connection)]
    returning = (
        place
        for place in places
        if os.path.lexists(place) and any(Path(place).is_relative_to(top) for top in tops)
    )
    return Forgotten(len(dropped), kept, given - kept, tuple(returning))


def _count_verdicts(connection: Connection, picture_ids: set[int]) -> int:
    return sum(
        connection.scalar(select(func.count()).where(verdicts.c.picture_id.in_(batch))) or 0
        for batch in batches(picture_ids)
    )


def _catalogued(connection: Connection, path: Path) -> str:
    for place in path_variants(path):
        for table in (files, folders, roots):
            if connection.scalar(select(exists().where(at_or_beneath(table.c.path, place)))):
                return place
    raise TaggerError(f"{path}: this is not in the catalog, so nothing was forgotten")


def prune(connection: Connection, has_changed: bool) -> None:
    """Drops what moves, edits and deletions have left behind. Verdicts keep their pictures."""
    other = files.alias()
    has_moved = exists().where(other.c.picture_id == files.c.picture_id, ~other.c.missing)
    is_expired = files.c.missing_since < time.time() - KEEP_MISSING
    is_useless = files.c.picture_id.is_(None) | has_moved | is_expired
    dropped = connection.execute(delete(files).where(files.c.missing_since > 0, is_useless))
    if not (has_changed or dropped.rowcount):
        return
    for root in load_roots(connection):
        if _has_moved_away(connection, root.path):
            connection.execute(delete(roots).where(roots.c.path == root.path))
            connection.execute(delete(folders).where(at_or_beneath(folders.c.path, root.path)))
    has_files = exists().where(files.c.folder_id == folders.c.id)
    connection.execute(delete(folders).where(folders.c.offline.is_(None), ~has_files))
    is_shown = exists().where(files.c.picture_id == pictures.c.id)
    unused = connection.scalars(select(pictures.c.id).where(~is_shown)).all()
    delete_unused_pictures(connection, unused)


def _has_moved_away(connection: Connection, root: str) -> bool:
    """All its files have turned up under another path."""
    had_files = exists().where(at_or_beneath(folders.c.path, root), folders.c.volume.is_not(None))
    has_files = exists().where(at_or_beneath(files.c.path, root))
    return bool(connection.scalar(select(had_files & ~has_files))) and not os.path.lexists(root)
