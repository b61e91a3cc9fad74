"""What tells an excluded file or folder from all others, under any name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import xxhash

from tagger.base.clutter import is_clutter
from tagger.base.excludes import KeptOut
from tagger.media.kinds import kind_of

_MOST_MARKS = _MOST_FOLDERS = 32


def look_at(path: str) -> KeptOut | None:
    with suppress(OSError):
        info, is_folder = Path(path).stat(), Path(path).is_dir()
        marks = _marks_in(path) if is_folder else iter([mark(0, info.st_size, info.st_mtime_ns)])
        return KeptOut(path, f"{info.st_dev}:{info.st_ino}", frozenset(islice(marks, _MOST_MARKS)))
    return None


def _marks_in(top: str) -> Iterator[bytes]:
    """Of its photos and videos, in the order of their names."""
    for folder, inner, names in islice(os.walk(top), _MOST_FOLDERS):
        inner[:] = sorted(name for name in inner if not is_clutter(name))
        depth = 1 + folder.count(os.sep) - top.count(os.sep)
        for name in filter(kind_of, sorted(names)):
            with suppress(OSError):
                info = Path(folder, name).stat()
                yield mark(depth, info.st_size, info.st_mtime_ns)


def mark(depth: int, size: int, mtime_ns: int) -> bytes:
    """A hash, so that the catalog says nothing of an excluded folder's files."""
    return xxhash.xxh3_64_digest(b"%d %d %d" % (depth, size, mtime_ns // 10**9))
