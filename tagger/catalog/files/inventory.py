"""The catalog's list of folders and files, as walks keep it."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, select, update
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.sql.functions import coalesce

from tagger.catalog.files.past import move_past, remember_shown
from tagger.catalog.files.shots import shot_columns
from tagger.catalog.storage.sql import any_row, at_or_beneath, batches
from tagger.catalog.storage.tables import files, folders
from tagger.catalog.tags.verdicts import spread_verdicts
from tagger.media.dates import Date, Position
from tagger.media.kinds import kind_of


class Folder(NamedTuple):
    id: int
    volume: str | None
    listing: int | None
    offline: str | None


@dataclass(frozen=True, slots=True)
class FileState:
    """What a listing tells of a file."""

    path: str
    size: int
    mtime_ns: int
    ctime_ns: int
    placeholder: bool
    sidecar_names: str
    sidecar_stamp: int

    @property
    def stamp(self) -> tuple[int, int, int]:
        return self.size, self.mtime_ns, self.ctime_ns


@dataclass(frozen=True, slots=True)
class KnownFile:
    id: int
    state: FileState
    missing: bool
    date: Date | None
    position: Position | None
    """Both as the file itself gives them."""
    sidecar_orientation: int | None
    skipped: bool
    duration: float | None


_STATE = [files.c[name] for name in FileState.__slots__]
_OWN = ("taken", "taken_source", "taken_precision", "latitude", "longitude")
_KNOWN = select(
    *_STATE,
    *files.c["id", "missing", "sidecar_orientation", "skipped", "duration"],
    *(files.c[f"embedded_{name}"] for name in _OWN),
)
_UPDATE = update(files).where(files.c.id == bindparam("file_id"))


def load_folders(connection: Connection, top: str, deep: bool = True) -> dict[str, Folder]:
    columns = (folders.c[name] for name in Folder._fields)
    where = at_or_beneath(folders.c.path, top) if deep else folders.c.path == top
    rows = connection.execute(select(folders.c.path, *columns).where(where))
    return {path: Folder(*values) for path, *values in rows}


def save_folder(connection: Connection, path: str, **values: str | int | None) -> int:
    statement = insert(folders).values(path=path, **values)
    statement = statement.on_conflict_do_update([folders.c.path], set_=values)
    return int(connection.execute(statement.returning(folders.c.id)).scalar_one())


def rename_volume(connection: Connection, root: str, old: str, new: str) -> None:
    where = at_or_beneath(folders.c.path, root) & (folders.c.volume == old)
    connection.execute(update(folders).where(where).values(volume=new))


def files_in(connection: Connection, folder_id: int) -> list[KnownFile]:
    return _known(connection, files.c.folder_id == folder_id)


def has_files(connection: Connection, folder_id: int) -> bool:
    return any_row(connection, files.c.folder_id == folder_id, ~files.c.missing)


def knows_folder(connection: Connection, path: str) -> bool:
    """Whether photos have been listed at or beneath it."""
    return any_row(connection, at_or_beneath(folders.c.path, path), folders.c.volume.is_not(None))


def some_sizes(connection: Connection, path: str) -> dict[str, int]:
    """The size of the file at this path, or of a few files beneath it."""
    some = select(files.c.path, files.c.size).where(at_or_beneath(files.c.path, path)).limit(3)
    return {row.path: row.size for row in connection.execute(some)}


def files_stamped_like(connection: Connection, states: Sequence[FileState]) -> list[KnownFile]:
    times = {state.ctime_ns for state in states if not state.placeholder}
    tests = map(files.c.ctime_ns.in_, batches(times, 5000))
    return [file for test in tests for file in _known(connection, test)]


def _known(connection: Connection, where: ColumnElement[bool]) -> list[KnownFile]:
    known = []
    for row in connection.execute(_KNOWN.where(where)):
        *state, id_, missing, turned, skipped, duration = row[: -len(_OWN)]
        taken, source, precision, latitude, longitude = row[-len(_OWN) :]
        date = taken and Date(
            datetime.fromisoformat(taken), source or "exif", precision or "second"
        )
        position = None if latitude is None else (latitude, longitude)
        known.append(
            KnownFile(
                id_, FileState(*state), missing, date, position, turned, bool(skipped), duration
            )
        )
    return known


def add_files(
    connection: Connection, folder_id: int, new: Iterable[tuple[FileState, int | None]]
) -> None:
    """Each with its place in the backlog."""
    rows = [
        _columns(state) | shot_columns(state.path) | {"due": due, "kind": kind_of(state.path)}
        for state, due in new
    ]
    if rows:
        connection.execute(insert(files).values(folder_id=folder_id).on_conflict_do_nothing(), rows)


def update_files(
    connection: Connection, changed: Mapping[int, tuple[FileState, int | None]]
) -> None:
    """Without a new place in the backlog, a file keeps the one that it has."""
    due = case((bindparam("evicted"), None), else_=coalesce(bindparam("new_due"), files.c.due))
    rows = [
        _columns(state) | {"file_id": id_, "new_due": new_due, "evicted": state.placeholder}
        for id_, (state, new_due) in changed.items()
    ]
    if rows:
        connection.execute(_UPDATE.values(due=due), rows)


def _columns(state: FileState) -> dict[str, Any]:
    values = {name: getattr(state, name) for name in FileState.__slots__}
    return values | {"missing": False, "missing_since": None}


def detach_pictures(connection: Connection, file_ids: Collection[int]) -> None:
    for batch in batches(file_ids):
        remember_shown(connection, files.c.id.in_(batch))
    if file_ids:
        connection.execute(_UPDATE, [{"file_id": id_, "picture_id": None} for id_ in file_ids])


def move_file(connection: Connection, file: KnownFile, folder_id: int, path: str) -> bool:
    """False if another scan has moved or dropped it first."""
    here = (files.c.id == file.id) & (files.c.path == file.state.path)
    old_folder = select(files.c.folder_id).where(here).scalar_subquery()
    connection.execute(update(folders).where(folders.c.id == old_folder).values(listing=None))
    move = update(files).where(here).values(folder_id=folder_id, **shot_columns(path))
    if not connection.execute(move).rowcount:
        return False
    move_past(connection, file.state.path, path)
    spread_verdicts(connection, file.id)
    return True


def mark_missing(connection: Connection, file_ids: Collection[int]) -> None:
    gone = {"missing": True, "missing_since": time.time()}
    if file_ids:
        connection.execute(_UPDATE, [gone | {"file_id": id_} for id_ in file_ids])
