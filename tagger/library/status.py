"""What `tagger status` reports."""

import os
from dataclasses import dataclass

from sqlalchemy import Connection

from tagger.actions.manifest import read_manifest
from tagger.base.excludes import Exclude
from tagger.catalog.database import Catalog
from tagger.catalog.files import overview
from tagger.catalog.files.excludes import load_excludes
from tagger.catalog.files.exported import count_vanished
from tagger.catalog.files.overview import Counts, Problem
from tagger.catalog.files.roots import load_roots
from tagger.catalog.storage.watcher_lock import running_watcher
from tagger.library.discovery.volumes import absence_of
from tagger.vision.version import VISION_VERSION


@dataclass(frozen=True, slots=True)
class FolderStatus:
    path: str
    files: int
    offline: str | None
    excludes: tuple[str, ...]
    scanned_at: float | None


@dataclass(frozen=True, slots=True)
class Status:
    catalog: str
    catalog_bytes: int
    watcher: int | None
    """Its process id."""
    folders: tuple[FolderStatus, ...]
    excludes: tuple[Exclude, ...]
    offline: tuple[Problem, ...]
    """At any depth."""
    counts: Counts
    outdated: int
    """Pictures tagged by an earlier model."""
    vanished_keywords: int
    failed: tuple[Problem, ...]
    unreadable_sidecars: tuple[Problem, ...]
    skipped: dict[str, int]
    """For each reason, how many files were read and left out."""


def offline_reasons(connection: Connection) -> dict[str, str]:
    """For each folder that is offline, why. A drive may have left since the last scan."""
    offline = {it.path: it.reason for it in overview.offline_folders(connection)}
    for root in load_roots(connection):
        if (reason := absence_of(root.path)) and overview.count_listed(connection, root.path):
            offline[root.path] = reason
    return offline


def status(catalog: Catalog) -> Status:
    settings = catalog.settings
    model = read_manifest(settings.model).version
    with catalog.read() as connection:
        excludes = load_excludes(connection)
        offline = offline_reasons(connection)
        folders = []
        for root in load_roots(connection):
            files = overview.count_listed(connection, root.path)
            own = tuple(it.pattern for it in excludes if it.place == root.path)
            folders.append(
                FolderStatus(root.path, files, offline.get(root.path), own, root.scanned_at)
            )
        return Status(
            os.fspath(catalog.path),
            catalog.path.stat().st_size,
            running_watcher(catalog.path),
            tuple(folders),
            tuple(excludes),
            tuple(Problem(*item) for item in sorted(offline.items())),
            overview.count_files(connection),
            overview.count_outdated(connection, model, VISION_VERSION),
            count_vanished(connection),
            tuple(overview.failed_files(connection)),
            tuple(overview.unreadable_sidecars(connection)),
            overview.count_skipped(connection),
        )
