"""Brings a batch of sidecars in step: all are read and merged, and then all are written.

Merging between one write and the next takes over twice as long. No catalog is opened here.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import compress
from typing import Literal

from tagger.base.errors import TaggerError
from tagger.catalog.written import Written
from tagger.export.output import check_local
from tagger.media.errors import UnreadableError
from tagger.media.opening import read_embedded
from tagger.xmp.merge.copies import Levels, Source
from tagger.xmp.merge.draft import Wish
from tagger.xmp.merge.merge import merge
from tagger.xmp.naming import SUFFIX, Sidecars, extension, stem
from tagger.xmp.read.packet import Element, XmpError, read_sidecar
from tagger.xmp.sync import storage
from tagger.xmp.sync.wanted import Shot, Wanted

Change = Literal["create", "update", "delete"]
Mode = Literal["restore", "follow", "remove", "look"]

_ATTEMPTS = 3
_THREADS = 8
_BYTES_IN_HAND = 16 << 20


@dataclass(frozen=True, slots=True)
class SyncOptions:
    catalog_id: str
    naming: str
    mode: Mode
    dry_run: bool
    in_cloud: frozenset[str]


@dataclass(slots=True)
class Outcome:
    changes: list[tuple[Change, str]] = field(default_factory=list)
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)


Done = tuple[Outcome, dict[int, Written | None]]
"""With what the catalog should now remember, by file."""


@dataclass(slots=True)
class _Sidecar:
    folder: str
    path: str
    files: list[Wanted]
    sharing: list[str]
    """Every file that it describes, tagged or not."""
    siblings: list[str]
    may_exist: bool
    old: bytes | None = None
    new: bytes | None = None
    vanished: dict[str, set[Levels]] = field(default_factory=dict)
    failed: bool = False


def sync_batch(
    job: SyncOptions, regions: Callable[[int], list[Element]], shots: list[Shot]
) -> Done:
    return _Batch(job, regions).run(shots)


class _Batch:
    def __init__(self, job: SyncOptions, regions: Callable[[int], list[Element]]) -> None:
        self._job, self._regions = job, regions
        self._outcome = Outcome()
        self._check_folder = cache(storage.check_folder)

    def run(self, shots: list[Shot]) -> Done:
        files = [each for shot in shots for each in self._sidecars_by_file(shot)]
        left = list({it.path: it for _, own in files for it in own.values()}.values())
        for _ in range(_ATTEMPTS):
            left = [it for some in self._merged(left) for it in self._write_all(some)]
        for sidecar in left:
            self._fail(sidecar, XmpError("another program keeps changing it"))
        written = {
            file.id: now
            for file, own in files
            if not any(it.failed for it in own.values())
            and (now := self._written(file, own)) != file.written
        }
        return self._outcome, {} if self._job.dry_run else written

    def _sidecars_by_file(self, shot: Shot) -> Iterator[tuple[Wanted, dict[str, _Sidecar]]]:
        listed = Sidecars(shot.names)
        for file in shot.files:
            if (file.keywords or file.regions_of) and not listed.of(file.name):
                listed.add((file.name if self._job.naming == "full" else stem(file.name)) + SUFFIX)
        found: dict[str, _Sidecar] = {}
        for file in shot.files:
            names = listed.of(file.name)
            for name in names:
                if name not in found:
                    sharing = listed.sharing(name)
                    # A sidecar of just one of several files does not speak for the rest.
                    siblings = [it for it in names if it != name and len(sharing) == 1]
                    found[name] = _Sidecar(
                        shot.folder, shot.folder + name, [], sharing, siblings, name in shot.names
                    )
                found[name].files.append(file)
            yield file, {name: found[name] for name in names}

    def _merged(self, sidecars: Iterable[_Sidecar]) -> Iterator[list[_Sidecar]]:
        """Those that change, as many at a time as may be held."""
        changing, size = [], 0
        for sidecar in sidecars:
            try:
                if self._merge(sidecar):
                    changing.append(sidecar)
                    size += len(sidecar.new or sidecar.old or b"")
            except (OSError, XmpError, TaggerError) as error:
                self._fail(sidecar, error)
            if size > _BYTES_IN_HAND:
                yield changing
                changing, size = [], 0
        yield changing

    def _merge(self, sidecar: _Sidecar) -> bool:
        job, path = self._job, sidecar.path
        old = storage.current_bytes(path) if sidecar.may_exist else None
        if old is not None and not old.lstrip(b"\0"):
            # Not replaced: an app may be saving it this moment, or a backup may hold what it lost.
            raise XmpError("it is empty, as after a power cut. Restore or delete it, then export")
        wishes = tuple([self._wish(file, sidecar, old is not None) for file in sidecar.files])
        sources = partial(self._sources, sidecar) if job.mode in ("restore", "follow") else None
        merged = merge(old, job.catalog_id, wishes, tuple(map(extension, sidecar.sharing)), sources)
        sidecar.vanished = merged.vanished
        if merged.data == old or job.mode == "look":
            self._outcome.unchanged += old is not None
            return False
        if old is not None:
            storage.check_replaceable(path)
            path = storage.place_of(path)
        self._check_folder(path[: path.rindex(os.sep) + 1])
        sidecar.old, sidecar.new = old, merged.data
        return True

    def _wish(self, file: Wanted, sidecar: _Sidecar, exists: bool) -> Wish:
        if self._job.mode == "remove":
            return Wish(extension(file.name))
        written = None
        if self._job.mode != "restore":
            written = file.remembered(sidecar.path.removeprefix(sidecar.folder), exists)
        add_regions = bool(file.regions_of) and (written is None or file.has_new_boxes)
        regions = partial(self._regions, file.id) if exists or add_regions else list
        return Wish(extension(file.name), file.keywords, regions, add_regions, written)

    def _sources(self, sidecar: _Sidecar) -> tuple[Source, ...]:
        sources = []
        for name in sidecar.siblings:
            with suppress(OSError, XmpError):
                sources.append(Source(read_sidecar(sidecar.folder + name), is_sidecar=True))
        for name in sidecar.sharing:
            check_local(path := sidecar.folder + name, self._job.in_cloud)
            try:
                sources.append(Source.of(read_embedded(path)))
            except UnreadableError:
                # A broken clip is no reason to leave its Live Photo's still without tags.
                if any(file.name == name for file in sidecar.files):
                    raise
        return tuple(sources)

    def _write_all(self, sidecars: list[_Sidecar]) -> list[_Sidecar]:
        """Returns those that another program has changed since they were read."""
        # Not in a watcher, whose exit a pool's threads would hold up.
        if self._job.mode == "follow" or all(it.old is None for it in sidecars):
            return list(filter(self._is_overtaken_writing, sidecars))
        # Replacing a sidecar waits for the disk, which serves many such waits as fast as one.
        with ThreadPoolExecutor(_THREADS) as pool:
            return list(compress(sidecars, pool.map(self._is_overtaken_writing, sidecars)))

    def _is_overtaken_writing(self, sidecar: _Sidecar) -> bool:
        path, old, new = sidecar.path, sidecar.old, sidecar.new
        sidecar.may_exist, sidecar.old, sidecar.new = True, None, None
        try:
            if not self._job.dry_run and not storage.swap(path, old, new, sidecar.files[0].path):
                return True
            change: Change = "create" if old is None else "update" if new else "delete"
            self._outcome.changes.append((change, path))
        except (OSError, XmpError) as error:
            self._fail(sidecar, error)
        return False

    def _fail(self, sidecar: _Sidecar, error: Exception) -> None:
        sidecar.failed, problem = True, str(error)
        if isinstance(error, OSError):
            problem = f"{error.filename or sidecar.path}: {error.strerror}"
        elif isinstance(error, XmpError):
            problem = f"{sidecar.path}: left alone: {error}"
        self._outcome.problems.append(problem)

    def _written(self, file: Wanted, own: dict[str, _Sidecar]) -> Written | None:
        if not file.keywords and not file.regions_of:
            return None
        key = extension(file.name)
        vanished = len({it for each in own.values() for it in each.vanished.get(key, ())})
        if self._job.mode == "look" and file.written:
            return file.written._replace(vanished=vanished)
        return Written(file.path, tuple(own), file.keywords, file.regions_of, vanished)
