"""What was written to each file's sidecars. Kept here, as an app may restore an older sidecar."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Text,
    bindparam,
    delete,
    func,
    insert,
    select,
)

from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import exported, files, verdicts
from tagger.catalog.tags.thresholds import load_rules
from tagger.settings import Settings


class Written(NamedTuple):
    """What a file's sidecars last got from us."""

    path: str
    """The file's, at the time."""
    sidecars: tuple[str, ...]
    keywords: tuple[tuple[str, ...], ...]
    """Each with its parents."""
    regions_of: int | None
    """The picture whose boxes were asked for."""
    vanished: int = 0


def load_written(connection: Connection, file_ids: Collection[int]) -> dict[int, Written]:
    found = {}
    for batch in batches(file_ids):
        rows = select(exported).where(exported.c.file_id.in_(batch))
        for file_id, text, vanished in connection.execute(rows):
            path, names, keywords, regions_of = json.loads(text)
            levels = tuple(map(tuple, keywords))
            found[file_id] = Written(path, tuple(names), levels, regions_of, vanished)
    return found


def store_written(connection: Connection, changes: Mapping[int, Written | None]) -> None:
    this_file = exported.c.file_id == bindparam("id")
    connection.execute(delete(exported).where(this_file), [{"id": id} for id in changes])
    rows = [
        {
            "id": id,
            "what": json.dumps([it.path, it.sidecars, it.keywords, it.regions_of]),
            "gone": it.vanished,
        }
        for id, it in changes.items()
        if it
    ]
    if rows:
        # From a select, since the file may have been forgotten meanwhile.
        values = select(files.c.id, bindparam("what", type_=Text), bindparam("gone", type_=Integer))
        values = values.where(files.c.id == bindparam("id"))
        connection.execute(insert(exported).from_select(list(exported.c), values), rows)


def load_rejected(
    connection: Connection, settings: Settings, picture_ids: Collection[int]
) -> dict[int, set[str]]:
    """By picture, the actions that the user rejected, with the tags that come and go with them."""
    found: dict[int, set[str]] = defaultdict(set)
    rules = load_rules(connection, settings)
    rejections = select(verdicts.c.picture_id, verdicts.c.action).where(~verdicts.c.confirmed)
    for batch in batches(picture_ids):
        for id, action in connection.execute(rejections.where(verdicts.c.picture_id.in_(batch))):
            found[id].update(*map(rules.tags_given_by, rules.sources(action)))
    return found


def file_ids_where(connection: Connection, where: ColumnElement[bool] | None) -> list[int]:
    ids = select(files.c.id).order_by(files.c.id)
    return list(connection.scalars(ids if where is None else ids.where(where)))


def count_vanished(connection: Connection) -> int:
    """Keywords of ours that another program has dropped from sidecars."""
    total = select(func.sum(exported.c.vanished)).join(files)
    return connection.scalar(total.where(exported.c.vanished > 0, ~files.c.missing)) or 0


def placeholders(connection: Connection) -> frozenset[str]:
    """The paths that no export may open, since that would download them."""
    return frozenset(connection.scalars(select(files.c.path).where(files.c.placeholder)))
