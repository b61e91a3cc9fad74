"""Brings the sidecars of catalogued files in step with their tags."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from operator import attrgetter

import psutil
from joblib import Parallel, delayed
from sqlalchemy import ColumnElement

from tagger.catalog.database import Catalog
from tagger.catalog.files.exported import file_ids_where, load_written, placeholders, store_written
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import tags_of
from tagger.catalog.query.search import count
from tagger.catalog.storage.sql import batches
from tagger.settings import Settings
from tagger.xmp.merge.sources import xml_text
from tagger.xmp.sync.batch import Done, Mode, Outcome, SyncOptions, sync_batch
from tagger.xmp.sync.groups import FileGroup, TaggedFile, groups_of
from tagger.xmp.sync.regions import Regions

_FILES_PER_QUERY = 1000
_GROUPS_PER_BATCH = 200
_BATCHES_PER_ROUND = 64
_FILES_PER_PROCESS = 2000
_MOST_PROCESSES = 4
"""More would wait for the catalog."""

_by_path = attrgetter("path")


def export_xmp(
    catalog: Catalog,
    settings: Settings,
    query: Query,
    *,
    remove: bool = False,
    dry_run: bool = False,
    cores: int = 1,
) -> Outcome:
    """Also puts back keywords of ours that have vanished."""
    files: Iterable[TaggedFile]
    if query.depends_on_order:
        files = sorted(_tagged_files(catalog, settings, query), key=_by_path)
    else:
        files = _tagged_files(catalog, settings, replace(query, sort="path"))
    if remove:
        files = (file._replace(keywords=(), regions_of=None) for file in files)
    processes = min(cores, _MOST_PROCESSES, 1 + count(catalog, query) // _FILES_PER_PROCESS)
    return _sync(catalog, settings, files, "remove" if remove else "export", dry_run, processes)


def keep_current(
    catalog: Catalog,
    settings: Settings,
    file_ids: Collection[int] | None,
    where: ColumnElement[bool] | None = None,
) -> Outcome:
    """For these files, or else all `where` whose tags changed. Vanished keywords stay away."""
    if file_ids is None:
        with catalog.read() as connection:
            ids = file_ids_where(connection, where)
        files = [file for file in _tagged_files_by_id(catalog, settings, ids) if file.is_stale]
    else:
        files = list(_tagged_files_by_id(catalog, settings, file_ids))
    return _sync(catalog, settings, sorted(files, key=_by_path), "watch") if files else Outcome()


def note_vanished(catalog: Catalog, file_ids: Collection[int]) -> None:
    """Counts our keywords in sidecars that have changed, and writes none."""
    with catalog.read() as connection:
        exported = load_written(connection, file_ids)
    settings = catalog.settings
    files = (
        file._replace(keywords=file.written.keywords, regions_of=file.written.regions_of)
        for file in _tagged_files_by_id(catalog, settings, exported)
        if file.written
    )
    _sync(catalog, settings, sorted(files, key=_by_path), "count")


def _sync(
    catalog: Catalog,
    settings: Settings,
    files: Iterable[TaggedFile],
    mode: Mode,
    dry_run: bool = False,
    processes: int = 1,
) -> Outcome:
    with catalog.read() as connection:
        in_cloud = placeholders(connection) if mode in ("export", "watch") else frozenset()
    options, total = (
        SyncOptions(catalog.id, settings.xmp.naming, mode, dry_run, in_cloud),
        Outcome(),
    )
    work = partial(sync_batch, options, Regions(catalog.path, settings, catalog))
    groups = groups_of(files, total.problems)
    each = iter(lambda: list(islice(groups, _GROUPS_PER_BATCH)), [])
    for done, written in _run_batches(work, each, processes):
        total.changes += done.changes
        total.unchanged += done.unchanged
        total.problems += done.problems
        if written:
            with catalog.write() as connection:
                store_written(connection, written)
    total.changes.sort(key=lambda change: change[1])
    total.problems = sorted(set(total.problems))
    return total


def _run_batches(
    work: Callable[[list[FileGroup]], Done], each: Iterator[list[FileGroup]], processes: int
) -> Iterator[Done]:
    """Python merges XML on one core, so a large export takes several processes."""
    if processes == 1:
        yield from map(work, each)
        return
    pool = Parallel(processes, initializer=_exit_with_parent, initargs=(os.getpid(),))
    # In rounds, since joblib would advance `each`, which reads the catalog, on a thread of its own.
    while some := list(islice(each, _BATCHES_PER_ROUND)):
        try:
            yield from pool(map(delayed(work), some))
        except BrokenExecutor:  # A worker has died. Doing a batch again is harmless.
            yield from map(work, some)


def _exit_with_parent(parent_id: int) -> None:
    """A killed export must leave no worker writing."""
    parent = psutil.Process(parent_id)

    def wait() -> None:
        parent.wait()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _tagged_files(catalog: Catalog, settings: Settings, query: Query) -> Iterator[TaggedFile]:
    found = tags_of(catalog, query)
    root = xml_text(settings.keyword_root)
    levels = cache(lambda action: (root, xml_text(settings.keyword(action))))
    while batch := list(islice(found, _FILES_PER_QUERY)):
        with catalog.read() as connection:
            written = load_written(connection, [match.file_id for match, _ in batch])
        for match, tags in batch:
            keywords = tuple(sorted({levels(tag.action) for tag in tags}))
            boxes = match.picture_id if settings.xmp.regions else None
            id, path = match.file_id, match.path
            yield TaggedFile(id, path, path.rpartition(os.sep)[2], keywords, boxes, written.get(id))


def _tagged_files_by_id(
    catalog: Catalog, settings: Settings, ids: Collection[int]
) -> Iterator[TaggedFile]:
    for batch in batches(ids, _FILES_PER_QUERY):
        yield from _tagged_files(catalog, settings, Query(file_ids=tuple(batch)))
