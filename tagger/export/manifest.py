"""The hidden list of the files that an export made. Later exports and scans both go by it."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Literal, NamedTuple, get_args

from tagger.export.marks import IGNORE_MARKER
from tagger.media.kinds import kind_of

ExportKind = Literal["links", "clips", "gallery", "coco"]

FLAT_MANIFEST = ".tagger-links.jsonl"
"""The one manifest that may list files of its own folder."""

MARKER_TEXT = b"Scans skip the files that `tagger export` put in this folder.\n"


class ExportedFile(NamedTuple):
    """One line of a manifest. It holds no path of an original, since the folder may be shared."""

    key: str
    version: str
    group: str
    picture: str
    folder: str
    """A subfolder's name, or empty for the manifest's own folder."""
    name: str
    stamp: str
    """A file's `size/mtime`, or a hash of where a link points."""
    digest: str = ""
    """Of a file's content. Version 0.1 recorded neither this nor the shot."""
    shot: str = ""

    @property
    def is_link(self) -> bool:
        return "/" not in self.stamp

    def line(self) -> bytes:
        return f"{json.dumps(self)}\n".encode()


def manifest_path(root: Path, kind: ExportKind) -> Path:
    return root / f".tagger-{kind}.jsonl"


def read_manifest(path: Path) -> Iterator[ExportedFile]:
    """In the order written. A run that was killed leaves several lines for one key."""
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # The last line of a killed run.
                entry = ExportedFile(*map(str, json.loads(line)))
                inside = entry.name and _is_name(entry.name) and _is_name(entry.folder)
                if inside and re.fullmatch("([0-9a-f]{2})+", entry.picture):
                    yield entry


def skipped_names(folder: Path) -> set[str] | None:
    """The files that a scan passes by in this folder, or None if it skips the whole folder.

    The user's marker hides everything. An export's marker hides only what the export made, so
    that photos which the user keeps beside those stay in the library.
    """
    flat = _listed(folder, "") if os.path.lexists(folder / FLAT_MANIFEST) else set()
    if not os.path.lexists(folder / IGNORE_MARKER):
        return flat
    with suppress(OSError):
        if (names := _listed(folder.parent, folder.name)) and _export_marked(folder, names):
            return names | flat
    return None


def _export_marked(folder: Path, exported: set[str]) -> bool:
    if text := (folder / IGNORE_MARKER).read_bytes():
        return text == MARKER_TEXT
    # Version 0.1 wrote empty markers, as users do, but only into folders without photos or
    # subfolders. If one of those was here before the export's files, the marker is the user's.
    ours, theirs = [], []
    for path in folder.iterdir():
        if path.name in exported:
            ours.append(path.lstat().st_ctime_ns)
        elif not path.name.startswith(".") and (kind_of(path) or path.is_dir()):
            theirs.append(path.lstat().st_ctime_ns)
    return not theirs or (bool(ours) and min(theirs) > min(ours))


def _listed(root: Path, folder: str) -> set[str]:
    names: set[str] = set()
    for kind in get_args(ExportKind):
        with suppress(OSError):
            status = (path := manifest_path(root, kind)).stat()
            names.update(_names_by_folder(path, status.st_size, status.st_mtime_ns).get(folder, ()))
    return names


@lru_cache(maxsize=8)
def _names_by_folder(manifest: Path, size: int, mtime_ns: int) -> dict[str, list[str]]:
    """Cached, since a scan asks once for each subfolder."""
    names = defaultdict(list)
    for entry in read_manifest(manifest):
        names[entry.folder].append(entry.name)
    return names


def _is_name(text: str) -> bool:
    return text != ".." and PurePath(text).name == text
