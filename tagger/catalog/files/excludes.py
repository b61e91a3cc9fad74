"""The patterns that the user keeps out of the library. They outlast the folders' own rows."""

import os
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from tagger.base.excludes import Exclude, Excluded, KeptOut
from tagger.base.paths import settings_path
from tagger.catalog.files.roots import load_roots
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import excludes, files, folders, kept_out
from tagger.catalog.storage.user_data import delete_user_rows
from tagger.settings import Settings


def of_settings(settings: Settings) -> list[Exclude]:
    place = os.path.realpath(settings_path())
    return [Exclude(place, pattern, in_settings=True) for pattern in settings.excludes or ()]


def load_excludes(connection: Connection) -> list[Exclude]:
    return sorted(Exclude(*row) for row in connection.execute(select(excludes)))


def add_excludes(connection: Connection, added: Iterable[Exclude]) -> None:
    if rows := list(map(asdict, added)):
        connection.execute(insert(excludes).on_conflict_do_nothing(), rows)


def remove_excludes(connection: Connection, removed: Iterable[Exclude]) -> None:
    for exclude in removed:
        same = (excludes.c[name] == value for name, value in asdict(exclude).items())
        delete_user_rows(connection, excludes, *same)


def hide_excluded(connection: Connection, added: Collection[Exclude]) -> None:
    """Takes the files that these match out of the results now, whether or not a scan sees them."""
    if not added:
        return
    roots = {root.path for root in load_roots(connection)}
    rules_under = cache(lambda root: Excluded(root, added))
    for folder_id, folder in connection.execute(select(folders.c.id, folders.c.path)).all():
        above = map(str, (Path(folder), *Path(folder).parents))
        rules = rules_under(next((it for it in above if it in roots), folder))
        if not rules.has_excludes:
            continue
        is_whole = rules.keeps_out(folder) or rules.excludes_root()
        shown = select(files.c.id, files.c.path).filter_by(folder_id=folder_id, missing=False)
        hidden = [it.id for it in connection.execute(shown) if is_whole or rules.excludes(it.path)]
        for batch in batches(hidden):
            gone = update(files).where(files.c.id.in_(batch))
            connection.execute(gone.values(missing=True, missing_since=time.time()))
            connection.execute(update(folders).filter_by(id=folder_id).values(listing=None))


def load_kept_out(connection: Connection) -> list[KeptOut]:
    rows = connection.execute(select(kept_out))
    return [KeptOut.unpacked(row.path, row.inode, row.marks) for row in rows]


def replace_kept_out(
    connection: Connection, old: Iterable[KeptOut], new: Iterable[KeptOut]
) -> None:
    for thing in old:
        connection.execute(delete(kept_out).filter_by(path=thing.path, inode=thing.inode))
    if rows := [it._asdict() | {"marks": b"".join(sorted(it.marks))} for it in new]:
        connection.execute(insert(kept_out).prefix_with("OR REPLACE"), rows)
