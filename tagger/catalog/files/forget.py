"""Dropping files from the catalog. The files themselves are never touched."""

import math
import os
import time
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, exists, func, insert, or_, select, update

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import path_variants
from tagger.catalog.files.past import follow_renames, remember_shown, take_past
from tagger.catalog.files.roots import load_roots
from tagger.catalog.pictures.store import delete_unused_pictures
from tagger.catalog.storage.engines import connected
from tagger.catalog.storage.errors import CatalogError, explain_errors
from tagger.catalog.storage.outline import RECEIPT
from tagger.catalog.storage.sql import any_row, at_or_beneath, batches, values_among
from tagger.catalog.storage.tables import (
    cameras,
    file_keywords,
    files,
    folders,
    keywords,
    past_pictures,
    pictures,
    properties,
    roots,
    taught_examples,
    verdicts,
)
from tagger.catalog.storage.user_data import delete_user_rows

KEEP_MISSING = 90 * 24 * 3600
"""Seconds for which a file that has gone may come back without being analysed again."""
_ERASING_DUE = {"name": "erasing_due", "value": ""}


@dataclass(frozen=True, slots=True)
class Forgotten:
    files: int
    verdicts_kept: int
    verdicts_dropped: int
    returning: tuple[str, ...]
    """Paths that still exist inside a scanned folder, where the next scan will find them."""
    purged: frozenset[bytes]
    """The identities of the pictures that are gone for good."""
    examples_dropped: int
    to_relearn: tuple[str, ...]
    """Actions that may have learnt from those pictures."""


def forget(catalog: Catalog, paths: Iterable[Path], purge: bool = False) -> Forgotten:
    """Only `purge` drops verdicts and taught examples, of pictures that no other file shows.

    The bytes of purged rows stay in the catalog's file until `erase_purged`.
    """
    with catalog.write(durable=purge) as connection:
        places = [_catalogued(connection, path, purge) for path in paths]
        follow_renames(connection)
        dropped = [it for place in places for it in _drop_place(connection, place)]
        picture_ids, shown = set(filter(None, dropped)), set[bytes]()
        for place in places if purge else ():
            shown |= take_past(connection, at_or_beneath(past_pictures.c.path, place))
        picture_ids.update(
            values_among(connection, select(pictures.c.id), pictures.c.identity, shown)
        )
        for batch in batches(picture_ids):  # or rows of their earlier paths would keep them in use
            earlier = files.c.picture_id.in_(batch) & files.c.missing
            remember_shown(connection, earlier)
            connection.execute(delete(files).where(earlier))
        _drop_unused_names(connection)
        picture_ids |= _unused_with_same_verdicts(connection, picture_ids) if purge else set()
        before, given = _identities(connection, picture_ids), _judged(connection, picture_ids)
        delete_unused_pictures(connection, picture_ids, purge)
        kept = _judged(connection, picture_ids)
        purged = (before | shown) - _identities(connection, picture_ids) if purge else set()
        for identities in batches(purged):
            take_past(connection, past_pictures.c.identity.in_(identities))
        examples = _drop_examples(connection, purged, places) if purge else Counter()
        if purge:
            connection.execute(delete(properties).filter_by(name=RECEIPT))  # It names folders.
            connection.execute(insert(properties).prefix_with("OR IGNORE"), _ERASING_DUE)
        relearnt = {*examples, *(given - kept)}
        tops = [root.path for root in load_roots(connection)]
    returning = (
        place
        for place in places
        if os.path.lexists(place) and any(Path(place).is_relative_to(top) for top in tops)
    )
    return Forgotten(
        len(dropped),
        kept.total(),
        (given - kept).total(),
        tuple(returning),
        frozenset(purged),
        examples.total(),
        tuple(sorted(relearnt)),
    )


def erase_purged(catalog: Catalog) -> bool:
    """Rewrites the file and empties its log, since both keep copies of deleted and changed rows.

    Returns whether there was anything to erase.
    """
    is_due = properties.c.name == _ERASING_DUE["name"]
    try:
        with explain_errors(catalog.path), connected(catalog.path) as connection:
            if not any_row(connection, is_due):
                return False
            connection.exec_driver_sql("PRAGMA temp_store = FILE")
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise CatalogError(f"{catalog.path}: another program is reading the catalog")
            connection.execute(delete(properties).where(is_due))
            return True
    except CatalogError as error:
        raise CatalogError(
            f"{error}\nTraces of what was purged are still in that file. "
            "Run the same command again to erase them."
        ) from error


def _catalogued(connection: Connection, path: Path, purge: bool) -> str:
    columns = [files.c.path, folders.c.path, roots.c.path]
    columns += [taught_examples.c.name, past_pictures.c.path] if purge else []
    for place in path_variants(path):
        if any(any_row(connection, at_or_beneath(it, place)) for it in columns):
            return place
    raise TaggerError(f"{path}: this is not in the catalog, so nothing was forgotten")


def _drop_place(connection: Connection, place: str) -> Sequence[int | None]:
    """Returns the picture of each file that was there."""
    remember_shown(connection, at_or_beneath(files.c.path, place))
    inside = delete(files).where(at_or_beneath(files.c.path, place))
    dropped: Sequence[int | None] = connection.scalars(inside.returning(files.c.picture_id)).all()
    connection.execute(delete(folders).where(at_or_beneath(folders.c.path, place)))
    connection.execute(delete(roots).where(at_or_beneath(roots.c.path, place)))
    parent = folders.c.path == str(Path(place).parent)
    connection.execute(update(folders).where(parent).values(listing=None))
    return dropped


def _unused_with_same_verdicts(connection: Connection, picture_ids: Collection[int]) -> set[int]:
    """A photo that has been turned leaves its earlier picture behind, with the same verdicts."""
    own = verdicts.alias()
    shown = [exists().where(files.c.picture_id == it.c.picture_id) for it in (own, verdicts)]
    same = select(verdicts.c.picture_id).where(verdicts.c.given == own.c.given, ~or_(*shown))
    return set(values_among(connection, same, own.c.picture_id, picture_ids))


def _drop_unused_names(connection: Connection) -> None:
    """The folders, keywords and cameras that no file has."""
    has_files = exists().where(files.c.folder_id == folders.c.id)
    connection.execute(delete(folders).where(folders.c.offline.is_(None), ~has_files))
    is_used = exists().where(file_keywords.c.keyword_id == keywords.c.id)
    connection.execute(delete(keywords).where(~is_used))
    used = select(files.c.camera_id).where(files.c.camera_id.is_not(None))
    connection.execute(delete(cameras).where(cameras.c.id.not_in(used)))


def _drop_examples(
    connection: Connection, identities: Collection[bytes], places: Collection[str]
) -> Counter[str]:
    """Those of the pictures, and those at the places whose picture is not in the catalog."""
    examples, dropped = taught_examples.c, Counter[str]()
    is_elsewhere = ~exists().where(pictures.c.identity == examples.identity)
    tests = [at_or_beneath(examples.name, place) & is_elsewhere for place in places]
    taught = set(connection.scalars(select(examples.identity))).intersection(identities)
    for test in (*tests, *(examples.identity == it for it in taught)):
        dropped.update(connection.scalars(select(examples.action).where(test)))
        delete_user_rows(connection, taught_examples, test)
    for place in places:  # A copy of the picture stays in the catalog, but this path must not.
        named = at_or_beneath(examples.name, place)
        connection.execute(update(taught_examples).where(named).values(name="an example"))
    return dropped


def _identities(connection: Connection, picture_ids: Collection[int]) -> set[bytes]:
    return set(values_among(connection, select(pictures.c.identity), pictures.c.id, picture_ids))


def _judged(connection: Connection, picture_ids: Collection[int]) -> Counter[str]:
    """How many verdicts they have on each action."""
    actions = select(verdicts.c.action)
    return Counter(values_among(connection, actions, verdicts.c.picture_id, picture_ids))


def prune(connection: Connection, has_changed: bool) -> None:
    """Drops what moves, edits and deletions have left behind. Verdicts keep their pictures."""
    other = files.alias()
    has_moved = exists().where(other.c.picture_id == files.c.picture_id, ~other.c.missing)
    is_expired = files.c.missing_since < time.time() - KEEP_MISSING
    is_useless = files.c.picture_id.is_(None) | has_moved | is_expired
    if any_row(connection, files.c.missing_since > 0, is_useless):
        follow_renames(connection)
        remember_shown(connection, is_expired & ~has_moved)
    dropped = connection.execute(delete(files).where(files.c.missing_since > 0, is_useless))
    if not (has_changed or dropped.rowcount):
        return
    for root in load_roots(connection):
        if _has_moved_away(connection, root.path):
            connection.execute(delete(roots).where(roots.c.path == root.path))
            connection.execute(delete(folders).where(at_or_beneath(folders.c.path, root.path)))
    _drop_unused_names(connection)
    is_shown = exists().where(files.c.picture_id == pictures.c.id)
    unused = connection.scalars(select(pictures.c.id).where(~is_shown)).all()
    delete_unused_pictures(connection, unused)


def next_expiry(connection: Connection) -> float:
    """When `prune` will next drop a file that has gone."""
    first = select(func.min(files.c.missing_since)).where(files.c.missing_since > 0)
    return (connection.scalar(first) or math.inf) + KEEP_MISSING


def _has_moved_away(connection: Connection, root: str) -> bool:
    """All its files have turned up under another path."""
    had_files = exists().where(at_or_beneath(folders.c.path, root), folders.c.volume.is_not(None))
    has_files = exists().where(at_or_beneath(files.c.path, root))
    return bool(connection.scalar(select(had_files & ~has_files))) and not os.path.lexists(root)
