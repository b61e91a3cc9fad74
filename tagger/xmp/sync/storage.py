"""Putting a sidecar's new bytes in place, unless another app got there first."""

import errno
import os
from pathlib import Path

from tagger.base.atomic import replacing
from tagger.xmp.read.packet import read_sidecar


class ChangedError(Exception):
    """Another program has changed the sidecar since we read it."""


def check_folder(folder: Path) -> None:
    if not _is_writable(folder):
        raise PermissionError(errno.EACCES, "the folder is read-only", str(folder))


def check_replaceable(sidecar: Path) -> None:
    """A rename would replace even a file that its owner has protected."""
    if not _is_writable(sidecar):
        raise PermissionError(errno.EACCES, "the sidecar is read-only")


def target_of(sidecar: Path) -> Path:
    """Where its bytes are. A link stays a link."""
    return sidecar.resolve() if sidecar.is_symlink() else sidecar


def current_bytes(path: Path) -> bytes | None:
    try:
        return read_sidecar(path)
    except FileNotFoundError:
        if path.is_symlink():
            raise
        return None


def swap(path: Path, old: bytes | None, new: bytes | None, photo: Path) -> None:
    """Raises `ChangedError`, and changes nothing, if the sidecar no longer holds `old`."""

    def check() -> None:
        if current_bytes(path) != old:
            raise ChangedError

    if new is None:
        check()
        path.unlink()
        return
    # A new sidecar repeats the photo's caption and position, so it is no more public.
    mode = photo.stat().st_mode & 0o666 if old is None else 0o666
    with replacing(target_of(path), mode=mode, check=check) as scratch:
        scratch.write_bytes(new)


def _is_writable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o222) and os.access(path, os.W_OK)
