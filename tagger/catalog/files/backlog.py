"""Files that wait to be read. They are rows, so a killed scan loses no part of its list."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    exists,
    false,
    func,
    select,
    update,
)

from tagger.catalog.storage.sql import any_row, batches, beneath
from tagger.catalog.storage.tables import files, folders, models, pictures

# A file's `due` is its mtime, so the newest goes first. These two sort after and before any mtime.
UPGRADE = 0
FRESH = 2**62


@dataclass(frozen=True)
class Scope:
    """The folders and single files that one scan is about."""

    folders: tuple[str, ...]
    files: tuple[str, ...] = ()

    @cached_property
    def where(self) -> ColumnElement[bool]:
        ranges = [beneath(files.c.path, folder) for folder in self.folders]
        return _any_of([*ranges, files.c.path.in_(self.files)] if self.files else ranges)

    @cached_property
    def holds(self) -> ColumnElement[bool]:
        """Like `where`, but SQLite's planner cannot use the index of paths for it."""
        return func.coalesce(self.where, false())


def _any_of(tests: Sequence[ColumnElement[bool]]) -> ColumnElement[bool]:
    """Joined by OR as a balanced tree, since SQLite refuses an expression 1,000 levels deep."""
    if len(tests) < 2:
        return tests[0] if tests else false()
    half = len(tests) // 2
    return _any_of(tests[:half]).bool_op("OR", precedence=100)(_any_of(tests[half:]))


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    path: str
    kind: str
    size: int
    mtime_ns: int
    ctime_ns: int
    sidecar_names: str
    sidecar_stamp: int
    due: int
    picture_id: int | None = None
    """What it showed when it was last read."""

    @property
    def is_fresh(self) -> bool:
        return self.due >= FRESH


_JOBS = select(*(files.c[name] for name in Job.__slots__))
_BY_ID = _JOBS.where(files.c.id.in_(bindparam("ids", expanding=True)), files.c.due.is_not(None))
_UPDATE = update(files).where(files.c.id == bindparam("file_id"))
IS_ONLINE = exists().where(folders.c.id == files.c.folder_id, folders.c.offline.is_(None))
IS_WAITING = files.c.due.is_not(None) & ~files.c.missing & IS_ONLINE


def due_by_age(mtime_ns: int) -> int:
    return min(max(mtime_ns, UPGRADE + 1), FRESH - 1)


def next_jobs(connection: Connection, scope: Scope, kind: str, limit: int) -> list[Job]:
    first = _JOBS.where(files.c.kind == kind, IS_WAITING, scope.holds)
    return [
        Job(*row) for row in connection.execute(first.order_by(files.c.due.desc()).limit(limit))
    ]


def count_waiting(connection: Connection, scope: Scope) -> int:
    waiting = files.c.kind.in_(("photo", "video")), IS_WAITING, files.c.problem.is_(None)
    return connection.scalar(select(func.count()).where(*waiting, scope.holds)) or 0


def still_due(connection: Connection, jobs: Collection[Job]) -> set[int]:
    """The ids of those whose rows no walk and no other scan has changed meanwhile."""
    now = {Job(*row) for row in connection.execute(_BY_ID, {"ids": [job.id for job in jobs]})}
    return {job.id for job in jobs if job in now}


def settle(
    connection: Connection,
    problems: Mapping[int, str | None],
    skipped: Mapping[int, str],
    version: str | None,
) -> None:
    """Takes files off the backlog. Those with a problem record this version of the program."""
    rows = [
        {"file_id": id_, "problem": text, "failed_under": text and version, "due": None}
        | {"skipped": skipped.get(id_)}
        for id_, text in problems.items()
    ]
    if rows:
        connection.execute(_UPDATE, rows)


def retry_after_upgrade(connection: Connection, scope: Scope, version: str) -> None:
    """Files that failed under another version of the program."""
    failed = files.c.problem.is_not(None), files.c.failed_under.is_distinct_from(version)
    idle = files.c.due.is_(None), ~files.c.placeholder
    connection.execute(update(files).where(*failed, *idle, scope.holds).values(due=UPGRADE))


def retry(connection: Connection, scope: Scope) -> None:
    """Queues the failed files that the scope names one by one."""
    failed = files.c.path.in_(scope.files), files.c.problem.is_not(None), ~files.c.placeholder
    connection.execute(update(files).where(*failed).values(due=UPGRADE))


def postpone(connection: Connection, file_id: int, problem: str) -> None:
    """The file keeps its tags, and the next scan tries it again."""
    connection.execute(_UPDATE, {"file_id": file_id, "problem": problem})


@dataclass(frozen=True, slots=True)
class StoredPicture:
    id: int
    model: str
    vision: str
    setup: int


_STORED = (
    select(pictures.c.identity, pictures.c.id, models.c.version, models.c.vision, pictures.c.setup)
    .join(models)
    .where(pictures.c.identity.in_(bindparam("identities", expanding=True)))
)


def stored_pictures(
    connection: Connection, identities: Collection[bytes]
) -> dict[bytes, StoredPicture]:
    found = (connection.execute(_STORED, {"identities": it}) for it in batches(identities))
    return {identity: StoredPicture(*row) for rows in found for identity, *row in rows}


def store_setups(connection: Connection, setups: Mapping[bytes, int]) -> None:
    """The decoder's settings with which each picture was analysed, by identity."""
    if rows := [{"of": identity, "setup": setup} for identity, setup in setups.items() if setup]:
        connection.execute(update(pictures).where(pictures.c.identity == bindparam("of")), rows)


def was_read_in_part(connection: Connection, picture_id: int) -> bool:
    return any_row(connection, files.c.picture_id == picture_id, files.c.problem.is_not(None))


def queue_outdated(connection: Connection, scope: Scope, model: str, vision: str) -> None:
    """Stored features suffice only for a photo, and only if the networks are the same."""
    for outdated, kinds in (
        (models.c.vision != vision, ("photo", "video")),
        (models.c.version != model, ("video",)),
    ):
        if old := _models_in_use(connection, outdated):
            shows = files.c.picture_id.in_(
                select(pictures.c.id).where(pictures.c.model_id.in_(old))
            )
            idle = files.c.due.is_(None) & ~files.c.placeholder & files.c.kind.in_(kinds)
            connection.execute(update(files).where(shows, idle, scope.where).values(due=UPGRADE))


def photos_to_rescore(connection: Connection, scope: Scope, model: str, vision: str) -> list[int]:
    old = _models_in_use(connection, (models.c.vision == vision) & (models.c.version != model))
    shown = exists().where(
        files.c.picture_id == pictures.c.id, files.c.kind == "photo", scope.where
    )
    outdated = select(pictures.c.id).where(pictures.c.model_id.in_(old), shown)
    return list(connection.scalars(outdated)) if old else []


def _models_in_use(connection: Connection, where: ColumnElement[bool]) -> list[int]:
    in_use = exists().where(pictures.c.model_id == models.c.id)
    return list(connection.scalars(select(models.c.id).where(where, in_use)))
