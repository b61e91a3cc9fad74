"""Whether a watcher runs on a catalog. The system drops its lock however it ends."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tagger.base.atomic import PRIVATE
from tagger.base.errors import TaggerError

if TYPE_CHECKING:
    from filelock import FileLock

_LOCK_SECONDS = 0.5  # `status` holds the lock for an instant


@contextmanager
def sole_watcher(catalog: Path) -> Iterator[None]:
    lock = _lock(catalog)
    try:
        lock.acquire(_LOCK_SECONDS)
    except TimeoutError:
        raise TaggerError(
            f"a watcher is already running on {catalog} (process {_process_id(catalog)}). "
            "Stop it first, or use `tagger scan`, which works beside it."
        ) from None
    try:
        _id_file(catalog).touch(PRIVATE)
        _id_file(catalog).write_text(str(os.getpid()))
        yield
    finally:
        _id_file(catalog).unlink(missing_ok=True)
        lock.release()


def running_watcher(catalog: Path) -> int | None:
    """Its process id."""
    if process_id := _process_id(catalog):
        try:
            with _lock(catalog).acquire(0.1):
                pass  # nobody holds the lock, so the watcher was killed and left its id behind
        except TimeoutError:
            return process_id
        except OSError:  # A read-only copy has no watcher.
            pass
    return None


def _lock(catalog: Path) -> "FileLock":
    from filelock import FileLock  # It imports asyncio, which is slow to load.

    return FileLock(f"{catalog}.watcher.lock", mode=PRIVATE)


def _id_file(catalog: Path) -> Path:
    return Path(f"{catalog}.watcher")


def _process_id(catalog: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int(_id_file(catalog).read_text())
    return None
