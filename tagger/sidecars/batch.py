"""Brings a batch of sidecars in step: all are read and merged, and then all are written.

Merging between one write and the next takes over twice as long. No catalog is opened here.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import compress
from pathlib import Path
from typing import Literal

from tagger.base.errors import TaggerError
from tagger.catalog.files.exported import Written
from tagger.media.errors import IN_CLOUD, UnreadableError
from tagger.media.opening import read_embedded
from tagger.media.sidecar_names import Sidecars, extension, is_sidecar
from tagger.sidecars import darktable, storage
from tagger.sidecars.groups import FileGroup, TaggedFile
from tagger.sidecars.merge.sidecar import FileTags, Merged, merge, without_written_back
from tagger.sidecars.merge.sources import Source
from tagger.xmp.marks import MarkKind
from tagger.xmp.packet import NAMESPACES, Element, Packet, XmpError, read_sidecar
from tagger.xmp.record import read_record

Change = Literal["create", "update", "delete"]
Mode = Literal["export", "watch", "remove", "sweep", "count"]
"""`export` puts vanished keywords back, `watch` leaves them away, and `count` writes nothing.

`remove` takes back what was added for the given files, and `sweep` what was added for any.
"""

_ATTEMPTS = 3
_THREADS = 8
_MAX_BYTES_HELD = 16 << 20


@dataclass(frozen=True, slots=True)
class SyncOptions:
    catalog_id: str | None
    """None takes back what any catalog added."""
    naming: str
    mode: Mode
    dry_run: bool
    in_cloud: frozenset[str]
    roots: tuple[str, ...]


@dataclass(slots=True)
class Outcome:
    changes: list[tuple[Change, str]] = field(default_factory=list)
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)
    last_copies: list[str] = field(default_factory=list)
    """The sidecars that now hold the only copy of something that was in their photo."""
    with_other_catalogs: int = 0
    met_darktable: bool = False
    """Whether some sidecars come from a darktable whose library we cannot check."""
    marked: Counter[MarkKind] = field(default_factory=Counter)
    """How many files have the stars, and the label, that were asked for."""

    def add(self, other: "Outcome") -> None:
        self.changes += other.changes
        self.unchanged += other.unchanged
        self.problems += other.problems
        self.last_copies += other.last_copies
        self.with_other_catalogs += other.with_other_catalogs
        self.met_darktable |= other.met_darktable
        self.marked += other.marked


Done = tuple[Outcome, dict[int, Written | None]]
"""With what the catalog should now remember, by file."""


@dataclass(slots=True)
class _Sidecar:
    path: Path
    files: list[TaggedFile]
    sharing: list[str]
    """Every file that it describes, tagged or not."""
    siblings: list[str]
    names: list[str]
    """Those of its group that existed when the folder was listed."""
    may_exist: bool
    old: bytes | None = None
    merged: Merged = field(default_factory=lambda: Merged(None))
    failed: bool = False

    @property
    def sources(self) -> list[Path]:
        """The files whose values it repeats."""
        names = (*self.sharing, *self.siblings) if self.merged.holds_copies else ()
        return [self.path.with_name(name) for name in names]


def sync_batch(
    options: SyncOptions, regions: Callable[[int], list[Element]], groups: list[FileGroup]
) -> Done:
    return _SidecarBatch(options, regions).run(groups)


class _SidecarBatch:
    def __init__(self, options: SyncOptions, regions: Callable[[int], list[Element]]) -> None:
        self._options, self._regions = options, regions
        self._outcome = Outcome()
        self._check_folder = cache(storage.check_folder)
        self._darktable_work = cache(darktable.work_in)

    def run(self, groups: list[FileGroup]) -> Done:
        left = sidecars = [sidecar for group in groups for sidecar in self._sidecars(group)]
        for _ in range(_ATTEMPTS):
            left = [it for some in self._merged(left) for it in self._write_all(some)]
        for sidecar in left:
            self._fail(sidecar, XmpError("another program keeps changing it"))
        own: dict[int, list[_Sidecar]] = defaultdict(list)
        for sidecar in sidecars:
            for file in sidecar.files:
                own[file.id].append(sidecar)
            if not sidecar.failed:
                self._outcome.with_other_catalogs += sidecar.merged.has_other_claims
                if sidecar.merged.last_copies:
                    self._outcome.last_copies.append(str(sidecar.path))
        for file in (file for group in groups for file in group.files if file.marks):
            held = {kind for it in own[file.id] if not it.failed for kind in it.merged.marks}
            self._outcome.marked.update(held & file.marks.keys())
        written = {
            file.id: now
            for group in groups
            for file in group.files
            if not any(it.failed for it in own[file.id])
            and (now := self._written(file, own[file.id])) != file.written
        }
        return self._outcome, {} if self._options.dry_run else written

    def _sidecars(self, group: FileGroup) -> Iterable[_Sidecar]:
        listed = Sidecars(group.names)
        for file in group.files:
            if file.needs_sidecar:
                listed.add_missing(file.name, self._options.naming)
        files: dict[str, list[TaggedFile]] = defaultdict(list)
        if self._options.mode == "sweep":
            files |= {name: [] for name in filter(is_sidecar, group.names)}
        for file in group.files:
            for name in listed.of(file.name):
                files[name].append(file)
        for name, tagged in files.items():
            sharing = listed.sharing(name)
            # A shared sidecar copies nothing from the sidecar of just one of its files.
            siblings = (
                [it for it in listed.of(sharing[0]) if it != name] if len(sharing) == 1 else []
            )
            path = Path(group.folder, name)
            yield _Sidecar(path, tagged, sharing, siblings, group.names, name in group.names)

    def _merged(self, sidecars: Iterable[_Sidecar]) -> Iterator[list[_Sidecar]]:
        """Those that change, as many at a time as may be held."""
        changing, size = [], 0
        for sidecar in sidecars:
            try:
                if self._merge(sidecar):
                    changing.append(sidecar)
                    size += len(sidecar.merged.data or sidecar.old or b"")
            except (OSError, XmpError, TaggerError) as error:
                self._fail(sidecar, error)
            if size > _MAX_BYTES_HELD:
                yield changing
                changing, size = [], 0
        yield changing

    def _merge(self, sidecar: _Sidecar) -> bool:
        """Returns whether it must be written."""
        options, path = self._options, sidecar.path
        old = storage.current_bytes(path) if sidecar.may_exist else None
        if not sidecar.files and NAMESPACES["tagger"].encode() not in (old or b""):
            return False
        if options.mode == "sweep":
            # One file, which takes over the claims of all.
            tags, sharing = [FileTags("", marks=None)], []
        else:
            tags = [self._tags(file, sidecar, old is not None) for file in sidecar.files]
            sharing = [extension(name) for name in sidecar.sharing]
        sources = list if options.mode == "count" else partial(self._sources, sidecar)
        rejected = {it for file in sidecar.files for it in file.rejected}
        rejected -= {it for file in sidecar.files for it in file.keywords}
        cleared = without_written_back(old, rejected) if old and rejected else old
        merged = merge(cleared, options.catalog_id, tags, sharing, sources)
        sidecar.merged, new = replace(merged, data=None), merged.data
        if old and darktable.wrote(old):
            self._outcome.met_darktable |= path.name not in self._darktable_work(path.parent)
        if options.mode == "count" or (
            new == old and not (old and storage.is_too_public(path, sidecar.sources))
        ):
            self._outcome.unchanged += old is not None
            return False
        if old is not None:
            storage.check_replaceable(path, options.roots)
        self._check_folder(storage.target_of(path).parent)
        work = self._darktable_work(path.parent).get(path.name)
        if work and new and new != old and (missing := work.less_ours(old).missing_from(new)):
            raise XmpError(
                f"darktable would lose the {' and '.join(missing)} that only its library has. "
                "Select the photo there, and press `write sidecar files`"
            )
        sidecar.old, sidecar.merged = old, merged
        return True

    def _tags(self, file: TaggedFile, sidecar: _Sidecar, exists: bool) -> FileTags:
        key = extension(file.name)
        if self._options.mode == "remove":
            return FileTags(key, marks=None)
        written = None
        if self._options.mode != "export":
            written = file.remembered(sidecar.path.name, sidecar.names)
        add_regions = bool(file.regions_of) and (written is None or file.has_new_boxes)
        regions = partial(self._regions, file.id) if exists or add_regions else list
        return FileTags(
            key, file.keywords, regions, add_regions, written, file.rejected, file.marks
        )

    def _sources(self, sidecar: _Sidecar) -> list[Source]:
        """What was copied from a source that cannot be read counts as a last copy, and stays."""
        sources = []
        for name in sidecar.siblings:
            with suppress(OSError, XmpError):  # It is reported in its own turn.
                read_record(Packet(data := read_sidecar(sidecar.path.with_name(name))))
                sources.append(Source(data, is_sidecar=True))
        needed = {file.name for file in sidecar.files if file.needs_sidecar}
        for name in sidecar.sharing:
            path = sidecar.path.with_name(name)
            if str(path) in self._options.in_cloud:
                if needed:
                    raise UnreadableError(str(path), IN_CLOUD)
                continue
            try:
                sources.append(Source.of(read_embedded(path)))
            except UnreadableError:
                # A broken clip is no reason to leave its Live Photo's still without tags.
                if name in needed:
                    raise
        return sources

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
        path, old, new = sidecar.path, sidecar.old, sidecar.merged.data
        sidecar.may_exist, sidecar.old = True, None
        sidecar.merged = replace(sidecar.merged, data=None)  # Frees the bytes.
        try:
            if not self._options.dry_run:
                storage.swap(path, old, new, sidecar.sources)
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

    def _written(self, file: TaggedFile, own: list[_Sidecar]) -> Written | None:
        if not file.keywords and not file.regions_of:
            return None
        key = extension(file.name)
        vanished = len({it for each in own for it in each.merged.vanished.get(key, ())})
        if self._options.mode == "count" and file.written:
            return file.written._replace(vanished=vanished)
        names = tuple(sidecar.path.name for sidecar in own)
        return Written(file.path, names, file.keywords, file.regions_of, vanished)
