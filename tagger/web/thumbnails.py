"""Upright JPEGs of catalogued files, in a cache of bounded size."""

import os
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from tagger.base.atomic import PRIVATE, replacing
from tagger.base.paths import cache_folder

# Just under an eighth, a quarter and a half of a 12 MP photo, which JPEG decodes cheaply.
LONG_SIDES = {"tile": 500, "cover": 1000, "large": 2000}
CACHE_BYTES = 500_000_000
# Trimming lists the whole cache, so it makes room for many more at once.
TRIMMED_SHARE = 0.8


def thumbnail_folder() -> Path:
    return cache_folder() / "thumbnails"


def remove_thumbnails(identities: Collection[bytes]) -> None:
    """Each key starts with its picture's identity."""
    starts = {identity.hex() for identity in identities}
    for path in thumbnail_folder().glob("*.jpg") if starts else ():
        if path.name.partition("-")[0] in starts:
            path.unlink(missing_ok=True)


class ThumbnailCache:
    """Drops what was used longest ago. A cache that cannot be written only costs time."""

    def __init__(self, folder: Path, most_bytes: int = CACHE_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        self._bytes: int | None = None
        self._counting = threading.Lock()

    def get(self, key: str, make: Callable[[], bytes]) -> bytes:
        path = self._folder / f"{key}.jpg"
        with suppress(OSError):
            os.utime(path)
            return path.read_bytes()
        jpeg = make()
        with suppress(OSError), self._counting:
            self._store(path, jpeg)
        return jpeg

    def _store(self, path: Path, jpeg: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._bytes is None or self._bytes + len(jpeg) > self._most_bytes:
            self._bytes = self._trim(self._most_bytes * TRIMMED_SHARE - len(jpeg))
        self._bytes += len(jpeg)
        with replacing(path, mode=PRIVATE) as scratch:
            scratch.write_bytes(jpeg)

    def _trim(self, most_bytes: float) -> int:
        stats = {path: path.stat() for path in self._folder.iterdir()}
        total = sum(stat.st_size for stat in stats.values())
        for path in sorted(stats, key=lambda path: stats[path].st_mtime_ns):
            if total <= most_bytes:
                break
            path.unlink(missing_ok=True)
            total -= stats[path].st_size
        return total
