"""Brings the sidecars of catalogued files in step with their tags."""

import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from sqlalchemy import ColumnElement

from tagger.catalog.database import Catalog
from tagger.catalog.exported import (
    Written,
    file_ids_where,
    load_written,
    placeholders,
    store_written,
)
from tagger.catalog.filters import Query
from tagger.catalog.reading import record_of
from tagger.errors import TaggerError
from tagger.export.output import check_local
from tagger.export.xmp import storage
from tagger.export.xmp.draft import Wish
from tagger.export.xmp.merge import Merged, merge
from tagger.export.xmp.regions import regions_of
from tagger.export.xmp.seeds import Source
from tagger.export.xmp.storage import Folder
from tagger.export.xmp.wanted import Wanted, wanted_by_id, wanted_by_query
from tagger.media.embedded import read_embedded
from tagger.media.limits import UnreadableError
from tagger.media.sidecars import SUFFIX, extension, folded, stem
from tagger.media.xmp import Element, XmpError, read_sidecar
from tagger.settings import Settings

Change = Literal["create", "update", "delete"]

_BATCH = 1000
_ATTEMPTS = 3
_THREADS = 8


@dataclass(slots=True)
class Outcome:
    changes: list[tuple[Change, Path]] = field(default_factory=list)
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)


def export_xmp(
    catalog: Catalog,
    settings: Settings,
    query: Query,
    *,
    remove: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Also puts back keywords of ours that have vanished."""
    files = wanted_by_query(catalog, settings, query)
    if remove:
        files = (file._replace(keywords=(), regions_of=None) for file in files)
    job = _Job(catalog, settings, "remove" if remove else "restore", dry_run)
    return job.run(list(files))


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
        files = [file for file in wanted_by_id(catalog, settings, ids) if file.is_stale]
    else:
        files = list(wanted_by_id(catalog, settings, file_ids))
    return _Job(catalog, settings, "follow").run(files)


def note_vanished(catalog: Catalog, file_ids: Collection[int]) -> None:
    """Counts our keywords in sidecars that have changed, and writes none."""
    with catalog.read() as connection:
        exported = load_written(connection, file_ids)
    if exported:
        files = [
            file._replace(keywords=file.written.keywords, regions_of=file.written.regions_of)
            for file in wanted_by_id(catalog, catalog.settings, exported)
            if file.written
        ]
        _Job(catalog, catalog.settings, "look").run(files)


@dataclass
class _Job:
    catalog: Catalog
    settings: Settings
    mode: Literal["restore", "follow", "remove", "look"]
    dry_run: bool = False
    outcome: Outcome = field(default_factory=Outcome)
    _to_store: dict[int, Written | None] = field(default_factory=dict)
    _counting: threading.Lock = field(default_factory=threading.Lock)

    def run(self, files: list[Wanted]) -> Outcome:
        # Files with one stem go together, since they may share a sidecar.
        folders: dict[str, dict[str, list[Wanted]]] = defaultdict(lambda: defaultdict(list))
        for file in files:
            folders[file.path.removesuffix(file.name)][folded(stem(file.name))].append(file)
        try:
            for folder, shots in sorted(folders.items()):
                self._sync_folder(Path(folder), shots.values())
        finally:
            self._store()
        self.outcome.changes.sort(key=lambda change: str(change[1]))
        self.outcome.problems = sorted(set(self.outcome.problems))
        return self.outcome

    def _sync_folder(self, path: Path, shots: Iterable[list[Wanted]]) -> None:
        try:
            names = set(os.listdir(path))  # noqa: PTH208
        except OSError as error:
            self.outcome.problems.append(f"{path}: {error.strerror}")
            return
        folder, updates = Folder(path, names), []
        for shot in shots:
            if any(file.name not in names and (file.keywords or file.written) for file in shot):
                self.outcome.problems.append(f"{path}: some files are offline or have moved")
            files = [file for file in shot if file.name in names]
            # Not in a watcher, whose exit a pool's threads would hold up.
            if self.mode in ("restore", "remove") and any(folder.of(it.name) for it in files):
                updates.append(files)
            else:
                self._sync_shot(folder, files)
        # Replacing a sidecar waits for the disk, which serves many such waits as fast as one.
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(partial(self._sync_shot, folder), updates))
        if len(self._to_store) >= _BATCH:
            self._store()

    def _sync_shot(self, folder: Folder, files: list[Wanted]) -> None:
        for file in files:
            if (file.keywords or file.regions_of) and not folder.of(file.name):
                base = file.name if self.settings.xmp.naming == "full" else stem(file.name)
                folder.add(base + SUFFIX)
        names = {file.id: folder.of(file.name) for file in files}
        merged = {}
        for name in dict.fromkeys(name for own in names.values() for name in own):
            sharers = [file for file in files if name in names[file.id]]
            path = folder.path_of(name)
            try:
                merged[name] = self._sync_sidecar(folder, path, sharers, names[sharers[0].id])
            except OSError as error:
                self.outcome.problems.append(f"{error.filename or path}: {error.strerror}")
            except XmpError as error:
                self.outcome.problems.append(f"{path}: left alone: {error}")
            except TaggerError as error:
                self.outcome.problems.append(str(error))
        for file in files:
            if all(name in merged for name in names[file.id]):
                self._remember(file, {name: merged[name] for name in names[file.id]})

    def _sync_sidecar(
        self, folder: Folder, path: Path, files: list[Wanted], siblings: list[str]
    ) -> Merged:
        name = path.name
        sharing = folder.sharing(name)
        # A sidecar of just one of several files does not speak for the rest.
        others = [it for it in siblings if it != name and len(sharing) == 1]
        writes = self.mode in ("restore", "follow")
        sources = partial(self._sources, folder, sharing, others, files) if writes else None
        for attempt in range(_ATTEMPTS):
            old = storage.current_bytes(path) if attempt or name in folder.listed else None
            wishes = tuple(self._wish(file, name, old is not None) for file in files)
            merged = merge(old, self.catalog.id, wishes, tuple(map(extension, sharing)), sources)
            if merged.data == old or self.mode == "look":
                with self._counting:
                    self.outcome.unchanged += old is not None
                return merged
            folder.check_writable(path, exists=old is not None)
            if self.dry_run or storage.swap(path, old, merged.data, files[0].path):
                change: Change = "create" if old is None else "update" if merged.data else "delete"
                self.outcome.changes.append((change, path))
                return merged
        raise XmpError("another program keeps changing it")

    def _wish(self, file: Wanted, sidecar: str, exists: bool) -> Wish:
        if self.mode == "remove":
            return Wish(extension(file.name))
        written = None if self.mode == "restore" else file.remembered(sidecar, exists)
        add_regions = bool(file.regions_of) and (written is None or file.has_new_boxes)
        regions = partial(self._regions, file)
        return Wish(extension(file.name), file.keywords, regions, add_regions, written)

    def _regions(self, file: Wanted) -> list[Element]:
        return regions_of(record_of(self.catalog, file.id), self.settings)

    def _sources(
        self, folder: Folder, sharing: list[str], others: list[str], files: list[Wanted]
    ) -> tuple[Source, ...]:
        """Every file that shares a sidecar, tagged or not, and its other sidecars."""
        sources = []
        for path in map(folder.path_of, others):
            with suppress(OSError, XmpError):
                sources.append(Source(read_sidecar(path), is_sidecar=True))
        for path in map(folder.path_of, sharing):
            check_local(path, self._in_cloud)
            try:
                sources.append(Source.of(read_embedded(path)))
            except UnreadableError:
                # A broken clip is no reason to leave its Live Photo's still without tags.
                if any(file.name == path.name for file in files):
                    raise
        return tuple(sources)

    @cached_property
    def _in_cloud(self) -> frozenset[str]:
        with self.catalog.read() as connection:
            return placeholders(connection)

    def _remember(self, file: Wanted, merged: dict[str, Merged]) -> None:
        key = extension(file.name)
        vanished = len({it for each in merged.values() for it in each.vanished.get(key, ())})
        if self.mode == "look" and file.written:
            written = replace(file.written, vanished=vanished)
        else:
            written = Written(file.path, tuple(merged), file.keywords, file.regions_of, vanished)
        wanted = written if file.keywords or file.regions_of else None
        if wanted != file.written and not self.dry_run:
            self._to_store[file.id] = wanted

    def _store(self) -> None:
        if self._to_store:
            with self.catalog.write() as connection:
                store_written(connection, self._to_store)
            self._to_store = {}
