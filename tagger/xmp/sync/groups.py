"""The catalog's files with their keywords, grouped by the sidecars that they may share."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tagger.catalog.files.exported import Written
from tagger.xmp.merge.sources import Levels
from tagger.xmp.naming import bare_name


class TaggedFile(NamedTuple):
    id: int
    path: str
    name: str
    keywords: tuple[Levels, ...]
    regions_of: int | None
    written: Written | None

    @property
    def is_stale(self) -> bool:
        if not (written := self.written):
            return bool(self.keywords or self.regions_of)
        return self.has_new_boxes or (written.path, written.keywords) != (self.path, self.keywords)

    @property
    def has_new_boxes(self) -> bool:
        before = self.written and (self.written.path, self.written.regions_of)
        return self.regions_of is not None and before != (self.path, self.regions_of)

    def remembered(self, sidecar: str, exists: bool) -> tuple[Levels, ...]:
        """A file that has moved starts afresh, and so does a sidecar that an app has added."""
        written = self.written
        known = (
            written and written.path == self.path and (sidecar in written.sidecars or not exists)
        )
        return written.keywords if written and known else ()


class FileGroup(NamedTuple):
    """Files that may share a sidecar. No two groups do, so each can be written on its own."""

    folder: str
    """Ends with a separator."""
    names: list[str]
    """All that the folder holds under this name: photos, videos and sidecars."""
    files: list[TaggedFile]


def groups_of(files: Iterable[TaggedFile], problems: list[str]) -> Iterator[FileGroup]:
    """`files` come in the order of their paths. Those that are not there become `problems`."""
    for folder, inside in _by_folder(files):
        groups: dict[str, FileGroup] = {}
        group_of = {}
        try:
            for name in os.listdir(folder):  # noqa: PTH208
                if (bare := bare_name(name)) not in groups:
                    groups[bare] = FileGroup(folder, [], [])
                group_of[name] = groups[bare]
                groups[bare].names.append(name)
        except OSError as error:
            problems.append(f"{Path(folder)}: {error.strerror}")
            continue
        for file in inside:
            if file.name in group_of:
                group_of[file.name].files.append(file)
            elif file.keywords or file.written:
                problems.append(f"{Path(folder)}: some files are offline or have moved")
        yield from (group for group in groups.values() if group.files)


def _by_folder(files: Iterable[TaggedFile]) -> Iterator[tuple[str, list[TaggedFile]]]:
    """Each folder as soon as it is complete. Its subfolders' files may come among its own."""
    begun: dict[str, list[TaggedFile]] = defaultdict(list)
    for file in files:
        if (folder := file.path.removesuffix(file.name)) not in begun:
            yield from [(it, begun.pop(it)) for it in list(begun) if not folder.startswith(it)]
        begun[folder].append(file)
    yield from begun.items()
