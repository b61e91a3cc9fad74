"""How exports read originals: only what a scan saw, and nothing that is only in the cloud."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tagger.base.atomic import PRIVATE
from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Original, originals_showing
from tagger.media.errors import IN_CLOUD, UnreadableError, reading
from tagger.media.opening import Media, open_media
from tagger.media.sidecar_names import Sidecars
from tagger.media.sidecars import usual_sidecars
from tagger.xmp.packet import Packet, XmpError, read_sidecar

_CHANGED = "it has changed since it was scanned. Run `tagger scan` on it first"


def open_scanned(path: Path, identity: bytes, copy: Path | None = None) -> Media:
    """Opens an original, or a copy of it. Raises unless it shows the picture that was scanned."""
    media = open_media(copy or path, str(path), usual_sidecars(path))
    if media.identity != identity:
        raise UnreadableError(str(path), _CHANGED)
    return media


def check_unchanged(original: Original) -> None:
    """The identity covers only the picture. A copy also needs the rest of the file to be whole."""
    if original.placeholder:
        raise UnreadableError(str(original.path), IN_CLOUD)
    with reading(str(original.path)):
        status = original.path.stat()
    # The catalog clamps a time that is past SQLite's integers.
    same_time = status.st_mtime_ns == original.mtime_ns or abs(status.st_mtime_ns) >= 2**63
    if status.st_size != original.size or not same_time:
        raise UnreadableError(str(original.path), _CHANGED)


def intact_originals(catalog: Catalog, identity: bytes) -> Iterator[Original]:
    """The library's files that can be read now, and still show this picture."""
    for original in originals_showing(catalog, identity):
        with suppress(TaggerError):
            check_unchanged(original)
            open_scanned(original.path, identity)
            yield original


def mode_for(original: Path) -> int:
    """The permissions for what is made from a file: who may not read it may not read that."""
    try:
        readers = original.stat().st_mode & 0o044
    except OSError:
        return 0o666  # Nothing new is made from it, and what is there keeps its permissions.
    return PRIVATE | readers | readers >> 1


class SidecarFinder:
    """Lists the folders themselves, since `export xmp` may have run after the last scan."""

    def __init__(self) -> None:
        self._listed = lru_cache(maxsize=4096)(self._list)

    def of(self, original: Path) -> list[Path]:
        return [original.with_name(it) for it in self._listed(original.parent).of(original.name)]

    @staticmethod
    def _list(folder: Path) -> Sidecars:
        return Sidecars(it.name for it in folder.iterdir())


def whole_sidecar(path: Path) -> bytes:
    """Raises if it is cut off or damaged, so that it replaces no good copy."""
    try:
        Packet(data := read_sidecar(path))
    except XmpError as error:
        raise UnreadableError(str(path), str(error)) from error
    return data
