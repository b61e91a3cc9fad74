"""Putting a sidecar's new bytes in place, unless another app got there first."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from tagger.export.output import scratch_beside
from tagger.media.sidecars import Sidecars
from tagger.media.xmp import read_sidecar

_BUFFER = 8192
"""Given, so that Python does not ask whether each file is a terminal."""


class Folder(Sidecars):
    """One folder as it was listed, with the sidecars that are about to be added."""

    def __init__(self, path: Path, listed: set[str]) -> None:
        super().__init__(listed)
        self.path, self.listed = path, listed
        self.path_of = (path / "_").with_name  # Twice as fast as joining.

    def check_writable(self, sidecar: Path, exists: bool) -> None:
        """A rename would replace even a file that its owner has protected."""
        if exists and not _is_writable(sidecar):
            raise PermissionError(errno.EACCES, "the sidecar is read-only")
        folder = sidecar.resolve().parent if exists and sidecar.is_symlink() else None
        if not (_is_writable(folder) if folder else self._is_writable):
            raise PermissionError(errno.EACCES, "the folder is read-only", str(folder or self.path))

    @cached_property
    def _is_writable(self) -> bool:
        return _is_writable(self.path)


def current_bytes(path: Path) -> bytes | None:
    return read_sidecar(path) if os.path.lexists(path) else None


def swap(path: Path, old: bytes | None, new: bytes | None, photo: str) -> bool:
    """False, with nothing changed, if the sidecar no longer holds `old`."""
    if new is None:
        if unchanged := current_bytes(path) == old:
            path.unlink()
        return unchanged
    target = path.resolve() if old is not None and path.is_symlink() else path
    with scratch_beside(target) as scratch:
        # A new sidecar repeats the photo's caption and position, so it is no more public.
        mode = os.stat(photo).st_mode & 0o666 | 0o600 if old is None else 0o600  # noqa: PTH116
        with open(scratch, "xb", _BUFFER, opener=partial(os.open, mode=mode)) as file:
            file.write(new)
            if old is not None:
                file.flush()
                _copy_attributes(target, scratch)
                os.fsync(file.fileno())
        if unchanged := current_bytes(path) == old:
            os.replace(scratch, target)  # noqa: PTH105  (pathlib's would parse it again)
    return unchanged


def _is_writable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o222) and os.access(path, os.W_OK)


def _copy_attributes(source: Path, target: Path) -> None:
    """Owner, group, mode and extended attributes, as far as the file system has and allows them."""
    if sys.platform != "win32":
        status = source.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
    with suppress(OSError):
        shutil.copystat(source, target)
        os.utime(target)
