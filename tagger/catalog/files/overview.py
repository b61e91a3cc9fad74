"""What `status` reports: counts, files that failed, and folders that are offline."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from tagger.catalog.files.backlog import IS_ONLINE, IS_WAITING, Scope
from tagger.catalog.storage.sql import at_or_beneath, beneath
from tagger.catalog.storage.tables import (
    IS_LISTED,
    files,
    folders,
    models,
    pictures,
    retagged,
    roots,
)


@dataclass(frozen=True, slots=True)
class Counts:
    photos: int
    videos: int
    waiting: int
    failed: int
    placeholders: int
    missing: int


@dataclass(frozen=True, slots=True)
class Problem:
    path: str
    reason: str


_HAS_FAILED = files.c.problem.is_not(None) & ~files.c.missing


def count_files(connection: Connection) -> Counts:
    tests = (
        IS_LISTED & (files.c.kind == "photo"),
        IS_LISTED & (files.c.kind == "video"),
        IS_WAITING & files.c.problem.is_(None),
        _HAS_FAILED,
        files.c.placeholder & ~files.c.missing,
        files.c.missing,
    )
    counts = select(*(func.count().filter(test) for test in tests)).select_from(files)
    return Counts(*map(int, connection.execute(counts).one()))


def count_listed(connection: Connection, folder: str) -> int:
    return _count(connection, beneath(files.c.path, folder), IS_LISTED)


def count_failed(connection: Connection, scope: Scope) -> int:
    return _count(connection, _HAS_FAILED, scope.holds)


def count_unopened(connection: Connection, scope: Scope) -> int:
    """Placeholders that have never been on this disk, and so have no tags."""
    is_blank = files.c.placeholder, files.c.picture_id.is_(None), files.c.problem.is_(None)
    return _count(connection, *is_blank, ~files.c.missing, IS_ONLINE, scope.holds)


def count_skipped(connection: Connection, scope: Scope | None = None) -> dict[str, int]:
    """For each reason, how many sound files were read and left out."""
    counts = select(files.c.skipped, func.count()).group_by(files.c.skipped)
    where = files.c.skipped.is_not(None), ~files.c.missing, scope.holds if scope else true()
    return {row[0]: row[1] for row in connection.execute(counts.where(*where))}


def count_gone(connection: Connection, scope: Scope, since: float) -> int:
    return _count(connection, files.c.missing_since >= since, scope.holds)


def count_outdated(connection: Connection, model: str, vision: str) -> int:
    old = select(models.c.id).where((models.c.version != model) | (models.c.vision != vision))
    is_shown = exists().where(files.c.picture_id == pictures.c.id, ~files.c.missing)
    return (
        connection.scalar(select(func.count()).where(pictures.c.model_id.in_(old), is_shown)) or 0
    )


def _count(connection: Connection, *where: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(files).where(*where)) or 0


def failed_files(connection: Connection) -> list[Problem]:
    rows = connection.execute(select(files.c.path, files.c.problem).where(_HAS_FAILED))
    return [Problem(*row) for row in sorted(map(tuple, rows))]


def unreadable_sidecars(connection: Connection, scope: Scope | None = None) -> list[Problem]:
    rows = select(files.c.path, files.c.sidecar_problems).where(
        files.c.sidecar_problems.is_not(None), ~files.c.missing, scope.holds if scope else true()
    )
    reasons = {
        str(Path(path).with_name(name)): reason
        for path, problems in connection.execute(rows)
        for name, reason in problems.items()
    }
    return [Problem(*item) for item in sorted(reasons.items())]


def listed_folders(connection: Connection) -> list[Path]:
    """Those that hold listed files, and those above them as far as a scanned folder."""
    tops = [Path(path) for path in connection.scalars(select(roots.c.path))]
    has_files = exists().where(files.c.folder_id == folders.c.id, IS_LISTED)
    holding = set(map(Path, connection.scalars(select(folders.c.path).where(has_files))))
    above = {parent for path in holding for parent in path.parents}
    return sorted(holding | {it for it in above if any(map(it.is_relative_to, tops))})


def offline_folders(connection: Connection, top: str | None = None) -> list[Problem]:
    """Only the topmost of each offline tree."""
    inside = at_or_beneath(folders.c.path, top) if top else true()
    rows = select(folders.c.path, folders.c.offline).where(folders.c.offline.is_not(None), inside)
    reasons = {row.path: row.offline for row in connection.execute(rows)}
    return [
        Problem(path, reason)
        for path, reason in sorted(reasons.items())
        if not any(str(above) in reasons for above in Path(path).parents)
    ]


def any_retagged(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists(retagged.select()))))


def take_retagged(connection: Connection, scope: Scope) -> list[int]:
    """The files whose tags a verdict or teaching has changed since this was last asked."""
    changed = files.c.picture_id.in_(select(retagged.c.picture_id))
    ids = connection.scalars(select(files.c.id).where(changed, scope.holds)).all()
    connection.execute(retagged.delete())
    return list(ids)


def loose_files(connection: Connection) -> Iterator[str]:
    """Those that were scanned by name, outside every scanned folder."""
    tops = set(connection.scalars(select(roots.c.path)))
    for folder_id, path in connection.execute(
        select(folders.c.id, folders.c.path).where(folders.c.listing.is_(None))
    ).all():
        if tops.isdisjoint(map(str, (Path(path), *Path(path).parents))):
            yield from connection.scalars(
                select(files.c.path).where(files.c.folder_id == folder_id)
            )
