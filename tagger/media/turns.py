"""Makes huge pictures take turns, across all of a user's processes, so that memory suffices."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

_POLL_SECONDS = 0.5


@contextmanager
def turn(on_wait: Callable[[], None]) -> Iterator[None]:
    """A lock that the system releases when its holder is killed."""
    from filelock import FileLock, Timeout
    from platformdirs import user_cache_path

    with ExitStack() as held:
        with suppress(OSError):  # a read-only home is no reason to leave a photo out
            folder = user_cache_path("tagger")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(folder / "huge-picture.lock", timeout=_POLL_SECONDS)
            while not lock.is_locked:
                try:
                    held.enter_context(lock)
                except Timeout:
                    on_wait()
        yield
