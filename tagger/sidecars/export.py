"""Brings the sidecars of catalogued files in step with their tags."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Literal

import psutil
from joblib import Parallel, delayed
from sqlalchemy import ColumnElement

from tagger.base.errors import TaggerError, UsageError
from tagger.base.paths import expanded
from tagger.catalog.database import Catalog
from tagger.catalog.files.exported import (
    file_ids_where,
    load_rejected,
    load_written,
    placeholders,
    store_written,
)
from tagger.catalog.files.roots import load_roots
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import tags_of
from tagger.catalog.query.search import count
from tagger.catalog.storage import tables
from tagger.catalog.storage.sql import batches
from tagger.settings import Settings
from tagger.sidecars.batch import Done, Mode, Outcome, SyncOptions, sync_batch
from tagger.sidecars.groups import FileGroup, TaggedFile, groups_of
from tagger.sidecars.merge.sources import xml_text
from tagger.sidecars.regions import Regions
from tagger.xmp.labels import DARKTABLE_COLOURS, label_name
from tagger.xmp.marks import MarkKind, Marks

_FILES_PER_QUERY = 1000
_GROUPS_PER_BATCH = 200
_BATCHES_PER_ROUND = 64
_FILES_PER_PROCESS = 2000
_MOST_PROCESSES = 4
"""More processes would only wait for the catalog."""

_by_path = attrgetter("path")
_HAS_USERS = {"rating": tables.files.c.rating != 0, "label": tables.files.c.labels != ""}


def export_xmp(
    catalog: Catalog,
    query: Query,
    *,
    naming: Literal["full", "stem"] | None = None,
    regions: bool = False,
    set_rating: int | None = None,
    set_label: str | None = None,
    dry_run: bool = False,
    cores: int = 1,
) -> Outcome:
    """Also puts back keywords of ours that have vanished."""
    if naming not in (None, "full", "stem"):
        raise UsageError(f"--naming must be full or stem, not {naming!r}")
    marks, usual = _marks(set_rating, set_label), catalog.settings.xmp
    chosen = replace(usual, naming=naming or usual.naming, regions=regions or usual.regions)
    settings = replace(catalog.settings, xmp=chosen)
    options = replace(_options(catalog, settings, "export"), dry_run=dry_run)
    files = _in_path_order(catalog, settings, query)
    files = _with_marks(catalog, files, marks) if marks else files
    return _sync(catalog, settings, files, options, _processes(catalog, query, cores))


def _marks(rating: int | None, label: str | None) -> Marks:
    marks: dict[MarkKind, str] = {}
    if rating is not None:
        if str(rating) not in ("1", "2", "3", "4", "5"):
            raise UsageError(f"--set-rating must be from 1 to 5 stars, not {rating!r}")
        marks["rating"] = str(rating)
    if label is not None:
        marks["label"] = label_name(str(label))
        if marks["label"] not in (colours := DARKTABLE_COLOURS.values()):  # which every app has
            raise UsageError(f"--set-label must be one of {', '.join(colours)}, not {label!r}")
    return marks


def _with_marks(
    catalog: Catalog, files: Iterable[TaggedFile], marks: Marks
) -> Iterator[TaggedFile]:
    """The catalog also knows of stars that are not in XMP, as in a video's own tags."""
    with catalog.read() as connection:
        theirs = {it: set(file_ids_where(connection, _HAS_USERS[it])) for it in marks}
    for file in files:
        yield file._replace(marks={it: marks[it] for it in marks if file.id not in theirs[it]})


def remove_xmp(
    catalog: Catalog,
    query: Query,
    *,
    any_catalog: bool = False,
    dry_run: bool = False,
    cores: int = 1,
) -> Outcome:
    """Without a filter other than folders, it goes by what is on the disk, not in the catalog.

    So it reaches the sidecars of files that were renamed, deleted, excluded or forgotten.
    """
    settings = catalog.settings
    is_sweep = selects_whole_folders(query)
    options = _options(catalog, settings, "sweep" if is_sweep else "remove")
    options = replace(options, catalog_id=None if any_catalog else catalog.id, dry_run=dry_run)
    roots = [root for root in options.roots if not Path(root).is_file()]
    tops = [str(expanded(it).absolute()) for it in query.folders] or roots
    if not tops and not count(catalog, Query(limit=1)):
        raise TaggerError(f"The catalog {catalog.path} is empty. Name a folder with `--in FOLDER`.")
    files = (
        file._replace(keywords=(), regions_of=None)
        for file in _in_path_order(catalog, settings, query)
    )
    processes = _processes(catalog, query, cores)
    return _sync(catalog, settings, files, options, processes, tops if is_sweep else None)


def selects_whole_folders(query: Query) -> bool:
    return replace(query, folders=(), sort=None) == Query()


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
    if not files:
        return Outcome()
    options = _options(catalog, settings, "watch")
    return _sync(catalog, settings, sorted(files, key=_by_path), options)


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
    _sync(catalog, settings, sorted(files, key=_by_path), _options(catalog, settings, "count"))


def _options(catalog: Catalog, settings: Settings, mode: Mode) -> SyncOptions:
    with catalog.read() as connection:
        in_cloud = frozenset() if mode == "count" else placeholders(connection)
        roots = tuple(root.path for root in load_roots(connection))
    return SyncOptions(catalog.id, settings.xmp.naming, mode, False, in_cloud, roots)


def _processes(catalog: Catalog, query: Query, cores: int) -> int:
    return min(cores, _MOST_PROCESSES, 1 + count(catalog, query) // _FILES_PER_PROCESS)


def _sync(
    catalog: Catalog,
    settings: Settings,
    files: Iterable[TaggedFile],
    options: SyncOptions,
    processes: int = 1,
    sweep: Collection[str] | None = None,
) -> Outcome:
    total = Outcome()
    work = partial(sync_batch, options, Regions(catalog.path, settings, catalog))
    writes = options.mode != "count" and not options.dry_run
    groups = groups_of(files, total.problems, tidy=writes, sweep=sweep)
    each = iter(lambda: list(islice(groups, _GROUPS_PER_BATCH)), [])
    for done, written in _run_batches(work, each, processes):
        total.add(done)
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


def _in_path_order(catalog: Catalog, settings: Settings, query: Query) -> Iterable[TaggedFile]:
    if query.depends_on_order:
        return sorted(_tagged_files(catalog, settings, query), key=_by_path)
    return _tagged_files(catalog, settings, replace(query, sort="path"))


def _tagged_files(catalog: Catalog, settings: Settings, query: Query) -> Iterator[TaggedFile]:
    found = tags_of(catalog, query)
    root = xml_text(settings.keyword_root)
    levels = cache(lambda action: (root, xml_text(settings.keyword(action))))
    while batch := list(islice(found, _FILES_PER_QUERY)):
        with catalog.read() as connection:
            written = load_written(connection, [match.file_id for match, _ in batch])
            rejected = load_rejected(connection, settings, [match.picture_id for match, _ in batch])
        for match, tags in batch:
            keywords = tuple(sorted({levels(tag.action) for tag in tags}))
            boxes = match.picture_id if settings.xmp.regions else None
            id, path = match.file_id, match.path
            unwanted = {levels(it) for it in rejected.get(match.picture_id, ())} - {*keywords}
            yield TaggedFile(
                id,
                path,
                path.rpartition(os.sep)[2],
                keywords,
                boxes,
                written.get(id),
                tuple(unwanted),
            )


def _tagged_files_by_id(
    catalog: Catalog, settings: Settings, ids: Collection[int]
) -> Iterator[TaggedFile]:
    for batch in batches(ids, _FILES_PER_QUERY):
        yield from _tagged_files(catalog, settings, Query(file_ids=tuple(batch)))
