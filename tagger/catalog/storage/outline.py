"""The little of a catalog that tells whether a scan has work to do.

It is read in plain SQL, since importing SQLAlchemy takes longer than listing 30,000 files.
"""

import os
import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import xxhash

from tagger.base.excludes import Exclude, KeptOut

RECEIPT = "scan_receipt"
"""The name of a row of `properties`. See `library/unchanged.py`."""

# Besides a change on disk, only a change in one of these can give a scan work.
_WORK = (
    "SELECT * FROM alembic_version",
    "SELECT version, vision FROM models WHERE EXISTS "
    "(SELECT 1 FROM pictures WHERE model_id = models.id)",
    "SELECT DISTINCT version FROM taught_actions",
    "SELECT count(*) FROM files WHERE due IS NOT NULL",
    "SELECT count(*), min(failed_under), max(failed_under) FROM files WHERE problem IS NOT NULL",
    "SELECT count(*), min(missing_since) FROM files WHERE missing_since IS NOT NULL",
)


@dataclass(frozen=True, slots=True)
class Outline:
    roots: list[str]
    excludes: list[Exclude]
    kept_out: set[KeptOut]
    folders: dict[str, tuple[str, int | None, str | None]]
    """By path: its volume, the digest of its listing, and why it is offline."""
    digest: str
    """Of the roots, excludes and folders, and of all else that can give a scan work."""


def read_outline(database: sqlite3.Connection) -> Outline:
    def rows(query: str) -> list[tuple[Any, ...]]:
        return database.execute(query).fetchall()

    roots = rows("SELECT path FROM roots ORDER BY path")
    excludes = rows("SELECT place, pattern, in_settings FROM excludes")
    folders = rows("SELECT path, coalesce(volume, ''), listing, offline FROM folders")
    kept_out = rows("SELECT path, inode, marks FROM kept_out")
    text = os.fsdecode
    return Outline(
        [text(path) for (path,) in roots],
        sorted(Exclude(text(place), text(it), bool(flag)) for place, it, flag in excludes),
        {KeptOut.unpacked(text(path), inode, marks) for path, inode, marks in kept_out},
        {text(path): (text(volume), listing, why) for path, volume, listing, why in folders},
        xxhash.xxh3_128_hexdigest(repr([roots, excludes, folders, *map(rows, _WORK)]).encode()),
    )


def load_receipt(database: sqlite3.Connection) -> str | None:
    row = database.execute("SELECT value FROM properties WHERE name = ?", [RECEIPT]).fetchone()
    return str(row[0]) if row else None


def save_receipt(database: sqlite3.Connection, receipt: str) -> None:
    database.execute("REPLACE INTO properties VALUES (?, ?)", [RECEIPT, receipt])


def mark_scanned(database: sqlite3.Connection, roots: Collection[str]) -> None:
    rows = [(time.time(), os.fsencode(root)) for root in roots]
    database.executemany("UPDATE roots SET scanned_at = ? WHERE path = ?", rows)
