"""Telling files that are being moved from deleted ones, before a watcher has read them again."""

import time
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import Connection, select

from tagger.catalog.database import Catalog
from tagger.catalog.files.backlog import IS_WAITING
from tagger.catalog.files.lookup import Match, NotCataloguedError, find_file
from tagger.catalog.storage.sql import any_row
from tagger.catalog.storage.tables import files

LISTING_SECONDS = 1.5
"""A watcher lists a moved file's new folder within this time of listing its old one."""
READING_SECONDS = 120
"""A file that has waited longer than this to be read has probably lost its watcher."""
PATIENCE_SECONDS = 15


def files_are_moving(connection: Connection) -> bool:
    """Whether a file has only just gone, or one of its size waits to be read in its place."""
    now, gone = time.time(), files.alias("gone")
    sizes = select(gone.c.size).where(gone.c.missing_since.between(now - READING_SECONDS, now))
    if connection.scalar(sizes.limit(1)) is None:
        return False
    just_gone = files.c.missing_since.between(now - LISTING_SECONDS, now)
    return any_row(connection, just_gone) or any_row(
        connection, IS_WAITING, files.c.size.in_(sizes)
    )


def find_after_moves(catalog: Catalog, identities: Collection[bytes]) -> dict[bytes, Match]:
    """A file of each picture that has one. Waits a while for those that may be on their way."""
    found: dict[bytes, Match] = {}
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with catalog.read() as connection:
            for identity in set(identities) - found.keys():
                with suppress(NotCataloguedError):
                    found[identity] = find_file(connection, identity)
            is_settled = found.keys() >= set(identities) or not files_are_moving(connection)
        if is_settled or time.monotonic() > deadline:
            return found
        time.sleep(0.2)
