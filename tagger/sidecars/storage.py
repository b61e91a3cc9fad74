"""Putting a sidecar's new bytes in place, unless another app got there first."""

import errno
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tagger.base.atomic import copy_owner, replacing
from tagger.xmp.packet import XmpError, read_sidecar


class ChangedError(Exception):
    """Another program has changed the sidecar since we read it."""


def check_folder(folder: Path) -> None:
    if not _is_writable(folder):
        raise PermissionError(errno.EACCES, "the folder is read-only", str(folder))


def check_replaceable(sidecar: Path, library: Iterable[str]) -> None:
    """A rename would replace even a file that its owner has protected."""
    if sidecar.is_symlink():
        target, folders = sidecar.resolve(), (str(sidecar.parent), *library)
        if not any(target.is_relative_to(os.path.realpath(it)) for it in folders):
            raise XmpError(f"it is a link to {target}, which is outside the scanned folders")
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


def is_too_public(sidecar: Path, sources: Sequence[Path]) -> bool:
    """Windows shows no such permissions: there a file inherits its folder's."""
    return bool(sidecar.stat().st_mode & 0o066 & ~_allowed_by(_statuses(sources)))


def swap(path: Path, old: bytes | None, new: bytes | None, sources: Sequence[Path]) -> None:
    """Raises `ChangedError`, and changes nothing, if the sidecar no longer holds `old`.

    It repeats the captions and positions of its `sources`, so it gets no more readers than they.
    """

    def check() -> None:
        if current_bytes(path) != old:
            raise ChangedError

    target, statuses = target_of(path), _statuses(sources)
    mode = _allowed_by(statuses)
    if new is None:
        check()
        target.unlink()
        path.unlink(missing_ok=True)  # The link, if it was one.
    elif new == old:
        target.chmod(stat.S_IMODE(target.stat().st_mode) & mode)
    else:
        for status in statuses if old is None else ():
            mode &= status.st_mode
        with replacing(target, mode=mode, check=check) as scratch:
            private = [it for it in statuses if not it.st_mode & stat.S_IROTH]
            if old is None and private:
                _give_owner_of(private[0], scratch)
            scratch.write_bytes(new)


def _statuses(paths: Iterable[Path]) -> list[os.stat_result]:
    statuses = []
    for path in paths:
        with suppress(FileNotFoundError):
            statuses.append(path.stat())
    return statuses


def _allowed_by(statuses: Sequence[os.stat_result]) -> int:
    """The widest mode that lets in nobody who may not read all these files."""
    private = [it for it in statuses if not it.st_mode & stat.S_IROTH]
    is_one_group = len({it.st_gid for it in private}) <= 1
    for_group = is_one_group and all(it.st_mode & stat.S_IRGRP for it in statuses)
    return 0o600 | (0o060 if for_group else 0) | (0 if private else 0o006)


def _give_owner_of(photo: os.stat_result, new: Path) -> None:
    """The same mode would otherwise admit our group in place of the photo's."""
    copy_owner(photo, new)
    if (status := new.stat()).st_gid != photo.st_gid:
        with suppress(OSError):  # Some file systems have one mode for all files.
            new.chmod(stat.S_IMODE(status.st_mode) & 0o700)


def _is_writable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o222) and os.access(path, os.W_OK)
