"""Putting a sidecar's new bytes in place, unless another app got there first."""

# Making a Path takes longer than most of these calls.
# ruff: noqa: PTH105, PTH108, PTH114, PTH116

import errno
import os
import shutil
import sys
from contextlib import suppress

from tagger.export.output import scratch_name
from tagger.xmp.read.packet import read_sidecar

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def check_folder(path: str) -> None:
    if not _is_writable(path):
        raise PermissionError(errno.EACCES, "the folder is read-only", os.path.normpath(path))


def check_replaceable(sidecar: str) -> None:
    """A rename would replace even a file that its owner has protected."""
    if not _is_writable(sidecar):
        raise PermissionError(errno.EACCES, "the sidecar is read-only")


def place_of(sidecar: str) -> str:
    """Where its bytes are. A link stays a link."""
    return os.path.realpath(sidecar) if os.path.islink(sidecar) else sidecar


def current_bytes(path: str) -> bytes | None:
    try:
        return read_sidecar(path)
    except FileNotFoundError:
        if os.path.islink(path):
            raise
        return None


def swap(path: str, old: bytes | None, new: bytes | None, photo: str) -> bool:
    """False, with nothing changed, if the sidecar no longer holds `old`."""
    if new is None:
        if unchanged := current_bytes(path) == old:
            os.unlink(path)
        return unchanged
    target = path if old is None else place_of(path)
    scratch = target[: target.rindex(os.sep) + 1] + scratch_name()
    # A new sidecar repeats the photo's caption and position, so it is no more public.
    mode = os.stat(photo).st_mode & 0o666 | 0o600 if old is None else 0o600
    replaced = False
    try:
        file = os.open(scratch, _CREATE, mode)
        try:
            while new:
                new = new[os.write(file, new) :]
            if old is not None:
                _copy_attributes(target, scratch)
                os.fsync(file)
        finally:
            os.close(file)
        if not os.path.lexists(path) if old is None else current_bytes(path) == old:
            os.replace(scratch, target)
            replaced = True
    except OSError as error:
        error.filename = path
        raise
    finally:
        if not replaced:
            with suppress(OSError):
                os.unlink(scratch)
    return replaced


def _is_writable(path: str) -> bool:
    return bool(os.stat(path).st_mode & 0o222) and os.access(path, os.W_OK)


def _copy_attributes(source: str, target: str) -> None:
    """Owner, group, mode and extended attributes, as far as the file system has and allows them."""
    if sys.platform != "win32":
        status = os.stat(source)
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
    with suppress(OSError):
        shutil.copystat(source, target)
        os.utime(target)
