"""Brings a batch of sidecars in step: all are read and merged, and then all are written.

Merging between one write and the next takes over twice as long. No catalog is opened here.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import compress
from pathlib import Path
from typing import Literal

from tagger.base.errors import TaggerError
from tagger.catalog.files.exported import Written
from tagger.export.originals import check_local
from tagger.media.errors import UnreadableError
from tagger.media.opening import read_embedded
from tagger.xmp.merge.sidecar import FileTags, merge
from tagger.xmp.merge.sources import Levels, Source
from tagger.xmp.naming import SUFFIX, Sidecars, extension, stem
from tagger.xmp.read.packet import Element, XmpError, read_sidecar
from tagger.xmp.sync import storage
from tagger.xmp.sync.groups import FileGroup, TaggedFile

Change = Literal["create", "update", "delete"]
Mode = Literal["export", "watch", "remove", "count"]
"""`export` puts vanished keywords back, `watch` leaves them away, and `count` writes nothing."""

_ATTEMPTS = 3
_THREADS = 8
_MAX_BYTES_HELD = 16 << 20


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
    path: Path
    files: list[TaggedFile]
    sharing: list[str]
    """Every file that it describes, tagged or not."""
    siblings: list[str]
    may_exist: bool
    old: bytes | None = None
    new: bytes | None = None
    vanished: dict[str, set[Levels]] = field(default_factory=dict)
    failed: bool = False


def sync_batch(
    options: SyncOptions, regions: Callable[[int], list[Element]], groups: list[FileGroup]
) -> Done:
    return _Batch(options, regions).run(groups)


class _Batch:
    def __init__(self, options: SyncOptions, regions: Callable[[int], list[Element]]) -> None:
        self._options, self._regions = options, regions
        self._outcome = Outcome()
        self._check_folder = cache(storage.check_folder)

    def run(self, groups: list[FileGroup]) -> Done:
        files = [each for group in groups for each in self._sidecars_by_file(group)]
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
        return self._outcome, {} if self._options.dry_run else written

    def _sidecars_by_file(
        self, group: FileGroup
    ) -> Iterator[tuple[TaggedFile, dict[str, _Sidecar]]]:
        listed = Sidecars(group.names)
        for file in group.files:
            if (file.keywords or file.regions_of) and not listed.of(file.name):
                listed.add(
                    (file.name if self._options.naming == "full" else stem(file.name)) + SUFFIX
                )
        found: dict[str, _Sidecar] = {}
        for file in group.files:
            names = listed.of(file.name)
            for name in names:
                if name not in found:
                    sharing = listed.sharing(name)
                    # A shared sidecar copies nothing from the sidecar of just one of its files.
                    siblings = [it for it in names if it != name and len(sharing) == 1]
                    found[name] = _Sidecar(
                        Path(group.folder, name), [], sharing, siblings, name in group.names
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
            if size > _MAX_BYTES_HELD:
                yield changing
                changing, size = [], 0
        yield changing

    def _merge(self, sidecar: _Sidecar) -> bool:
        options, path = self._options, sidecar.path
        old = storage.current_bytes(path) if sidecar.may_exist else None
        if old is not None and not old.lstrip(b"\0"):
            # Not replaced: an app may be saving it this moment, or a backup may hold what it lost.
            raise XmpError("it is empty, as after a power cut. Restore or delete it, then export")
        tags = [self._tags(file, sidecar, old is not None) for file in sidecar.files]
        sources = partial(self._sources, sidecar) if options.mode in ("export", "watch") else None
        merged = merge(
            old, options.catalog_id, tags, tuple(map(extension, sidecar.sharing)), sources
        )
        sidecar.vanished = merged.vanished
        if merged.data == old or options.mode == "count":
            self._outcome.unchanged += old is not None
            return False
        if old is not None:
            storage.check_replaceable(path)
        self._check_folder(storage.target_of(path).parent)
        sidecar.old, sidecar.new = old, merged.data
        return True

    def _tags(self, file: TaggedFile, sidecar: _Sidecar, exists: bool) -> FileTags:
        if self._options.mode == "remove":
            return FileTags(extension(file.name))
        written = None
        if self._options.mode != "export":
            written = file.remembered(sidecar.path.name, exists)
        add_regions = bool(file.regions_of) and (written is None or file.has_new_boxes)
        regions = partial(self._regions, file.id) if exists or add_regions else list
        return FileTags(extension(file.name), file.keywords, regions, add_regions, written)

    def _sources(self, sidecar: _Sidecar) -> tuple[Source, ...]:
        sources = []
        for name in sidecar.siblings:
            with suppress(OSError, XmpError):
                sources.append(Source(read_sidecar(sidecar.path.with_name(name)), is_sidecar=True))
        for name in sidecar.sharing:
            check_local(path := sidecar.path.with_name(name), self._options.in_cloud)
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
        if self._options.mode == "watch" or all(it.old is None for it in sidecars):
            return list(filter(self._write, sidecars))
        # Replacing a sidecar waits for the disk, which serves many such waits as fast as one.
        with ThreadPoolExecutor(_THREADS) as pool:
            return list(compress(sidecars, pool.map(self._write, sidecars)))

    def _write(self, sidecar: _Sidecar) -> bool:
        """Returns whether it must be merged again."""
        path, old, new = sidecar.path, sidecar.old, sidecar.new
        sidecar.may_exist, sidecar.old, sidecar.new = True, None, None
        try:
            if not self._options.dry_run:
                storage.swap(path, old, new, Path(sidecar.files[0].path))
            change: Change = "create" if old is None else "update" if new else "delete"
            self._outcome.changes.append((change, str(path)))
        except storage.ChangedError:
            return True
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

    def _written(self, file: TaggedFile, own: dict[str, _Sidecar]) -> Written | None:
        if not file.keywords and not file.regions_of:
            return None
        key = extension(file.name)
        vanished = len({it for each in own.values() for it in each.vanished.get(key, ())})
        if self._options.mode == "count" and file.written:
            return file.written._replace(vanished=vanished)
        return Written(file.path, tuple(own), file.keywords, file.regions_of, vanished)
