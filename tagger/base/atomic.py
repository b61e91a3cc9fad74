"""Writes a file whole or not at all: under a hidden name first, and then by one rename."""

import os
import platform
import re
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

PRIVATE = 0o600
"""The `mode` of a file that only its owner may read."""

# The name says which process writes the file. Version 0.1 wrote only the random part.
_SCRATCH = re.compile(r"\.tagger-[0-9a-f]{16}(?:-(?P<machine>[0-9a-f]{8})-(?P<pid>\d{1,9}))?\.")
_ABANDONED_AFTER = 24 * 3600
_SECONDS_BETWEEN_CLEARINGS = 5


@contextmanager
def replacing(
    target: Path,
    suffix: str = ".tmp",
    *,
    mode: int = 0o666,
    durable: bool = False,
    check: Callable[[], object] | None = None,
) -> Iterator[Path]:
    """Yields an empty file to write. It becomes the target, unless the block or `check` raises.

    A new file gets `mode`, less the umask. A replacement keeps the old file's owner, attributes
    and permissions, but is never more public than `mode`. A link is replaced, not followed.

    A replacement reaches the disk before the old file goes, so that a power cut leaves one of
    the two. With `durable`, a new file and the rename itself reach the disk too.

    `check` runs last before the rename, to see that nobody has changed the target meanwhile.
    """
    _clear_now_and_then(target.parent, time.monotonic() // _SECONDS_BETWEEN_CLEARINGS)
    name = f".tagger-{os.urandom(8).hex()}-{_machine()}-{os.getpid()}{suffix or '.tmp'}"
    scratch = target.with_name(name)
    try:
        with naming_errors(target, scratch):
            replaces = target.is_file() and not target.is_symlink()
            scratch.touch(PRIVATE if replaces else mode | PRIVATE, exist_ok=False)
            if replaces:
                _inherit(target, scratch, mode)
            yield scratch
            if replaces or durable:
                _sync(scratch)
            if check:
                check()
            scratch.replace(target)
    except BaseException:
        with suppress(OSError):
            scratch.unlink()
        raise
    if durable:
        with suppress(OSError):  # Windows and some network drives cannot sync a folder.
            _sync(target.parent)


@contextmanager
def naming_errors(target: Path, scratch: Path | None = None) -> Iterator[None]:
    """Makes a failure to write name the target. A full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        written = (scratch or target).name
        if error.errno and (error.filename is None or written in str(error)):
            error.filename = str(target)
            del error.filename2
        raise


def clear_abandoned(folder: Path, *, is_sole_writer: bool = False) -> None:
    """Removes what killed writers left in a folder. `replacing` does so wherever it writes.

    A file stays while its process runs. One of another machine stays until it is a day old.
    A caller that has locked the folder knows that all of them are abandoned.
    """
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if match := _SCRATCH.match(entry.name):
                with suppress(OSError):
                    if is_sole_writer or _has_ended(match) or _age(entry) > _ABANDONED_AFTER:
                        Path(entry).unlink()


@lru_cache(maxsize=256)
def _clear_now_and_then(folder: Path, period: float) -> None:
    """Listing a folder for each file written to it would take quadratic time."""
    clear_abandoned(folder)


def _has_ended(writer: re.Match[str]) -> bool:
    import psutil  # Seldom needed, and every command imports this module.

    return writer["machine"] == _machine() and not psutil.pid_exists(int(writer["pid"]))


def _age(entry: os.DirEntry[str]) -> float:
    status = entry.stat(follow_symlinks=False)
    return time.time() - max(status.st_mtime, status.st_ctime)  # A copy has its source's mtime.


@cache
def _machine() -> str:
    """Names the set of processes whose ids we can look up. A container has a set of its own."""
    name = platform.node()
    with suppress(OSError):
        name += str(Path("/proc/self/ns/pid").readlink())
    return f"{zlib.crc32(os.fsencode(name)):08x}"


def copy_owner(status: os.stat_result, new: Path) -> None:
    """The group and then the user, each as far as we may set it."""
    if sys.platform != "win32":
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)


def _inherit(old: Path, new: Path, mode: int) -> None:
    """As far as the file system has these attributes, and lets us set them."""
    status = old.stat()
    copy_owner(status, new)
    if os.access(old, os.W_OK):  # Otherwise this could copy a flag that locks the file.
        with suppress(OSError):
            shutil.copystat(old, new)
            os.utime(new)
    with suppress(OSError):
        new.chmod(stat.S_IMODE(status.st_mode) & (mode | 0o111) | PRIVATE)


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
