"""The catalog's files with their keywords, grouped by the sidecars that they may share."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tagger.base.atomic import clear_abandoned
from tagger.base.clutter import is_clutter
from tagger.catalog.files.exported import Written
from tagger.media.sidecar_names import bare_name, is_sidecar
from tagger.sidecars.merge.sources import Levels
from tagger.xmp.marks import NO_MARKS, Marks


class TaggedFile(NamedTuple):
    id: int
    path: str
    name: str
    keywords: tuple[Levels, ...]
    regions_of: int | None
    written: Written | None
    rejected: tuple[Levels, ...] = ()
    marks: Marks = NO_MARKS

    @property
    def needs_sidecar(self) -> bool:
        return bool(self.keywords or self.regions_of or self.marks)

    @property
    def is_stale(self) -> bool:
        if self.rejected:  # Another catalog may have written them.
            return True
        if not (written := self.written):
            return bool(self.keywords or self.regions_of)
        return self.has_new_boxes or (written.path, written.keywords) != (self.path, self.keywords)

    @property
    def has_new_boxes(self) -> bool:
        before = self.written and (self.written.path, self.written.regions_of)
        return self.regions_of is not None and before != (self.path, self.regions_of)

    def remembered(self, sidecar: str, existing: Collection[str]) -> tuple[Levels, ...]:
        """The keywords we wrote to this sidecar. Empty if the file moved or it is a new one."""
        written = self.written
        if not written or written.path != self.path:
            return ()
        is_deleted = not any(name in existing for name in (sidecar, *written.sidecars))
        return written.keywords if sidecar in written.sidecars or is_deleted else ()


class FileGroup(NamedTuple):
    """Files that may share a sidecar. No two groups do, so each can be written on its own."""

    folder: str
    names: list[str]
    """All that the folder holds under this name: photos, videos and sidecars."""
    files: list[TaggedFile]


def groups_of(
    files: Iterable[TaggedFile],
    problems: list[str],
    *,
    tidy: bool,
    sweep: Collection[str] | None = None,
) -> Iterator[FileGroup]:
    """`files` come in the order of their paths. Those that are not there become `problems`.

    `tidy` clears away the scratch files of killed exports. With `sweep`, every other sidecar in
    the files' folders, and at any depth in these, comes too, in a group without files.
    """
    folders = _by_folder(files)
    if sweep is not None:
        folders = _with_all_beneath(folders, sweep)
    for folder, inside in folders:
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except OSError as error:
            problems.append(f"{Path(folder)}: {error.strerror}")
            continue
        if tidy and any(name.startswith(".tagger-") for name in names):
            clear_abandoned(Path(folder))
        groups: dict[str, FileGroup] = defaultdict(lambda: FileGroup(folder, [], []))  # noqa: B023
        group_of = {name: groups[bare_name(name)] for name in names if not name.startswith("._")}
        for name, group in group_of.items():
            group.names.append(name)
        for file in inside:
            if file.name in group_of:
                group_of[file.name].files.append(file)
            elif file.keywords or file.marks or file.written:
                problems.append(f"{Path(folder)}: some files are offline or have moved")
        for group in groups.values():
            if group.files or (sweep is not None and any(map(is_sidecar, group.names))):
                yield group


def _with_all_beneath(
    folders: Iterable[tuple[str, list[TaggedFile]]], tops: Iterable[str]
) -> Iterator[tuple[str, list[TaggedFile]]]:
    """Adds the folders that a scan without excludes would enter, each once."""
    given = set()
    for folder, inside in folders:
        given.add(os.path.realpath(folder))
        yield folder, inside
    seen = set()
    for top in tops:
        real_top, waiting = Path(os.path.realpath(top)), [top]
        while waiting:
            real = os.path.realpath(folder := waiting.pop())
            if real in seen or Path(real) in real_top.parents:
                continue
            seen.add(real)
            if real not in given:
                yield folder, []
            _, subfolders, _ = next(os.walk(folder), ("", [], []))
            waiting += (str(Path(folder, name)) for name in subfolders if not is_clutter(name))


def _by_folder(files: Iterable[TaggedFile]) -> Iterator[tuple[str, list[TaggedFile]]]:
    """Each folder as soon as it is complete. Its subfolders' files may come among its own."""
    begun: dict[str, list[TaggedFile]] = defaultdict(list)
    for file in files:
        if (folder := file.path.removesuffix(file.name)) not in begun:
            yield from [(it, begun.pop(it)) for it in list(begun) if not folder.startswith(it)]
        begun[folder].append(file)
    yield from begun.items()
