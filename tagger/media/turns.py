"""Makes huge pictures take turns, across all processes with one cache, so that memory suffices."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

_POLL_SECONDS = 0.5


@contextmanager
def turn(on_wait: Callable[[], None]) -> Iterator[None]:
    """A lock that the system releases when its holder is killed."""
    from filelock import FileLock, Timeout

    from tagger.base.paths import cache_folder

    with ExitStack() as held:
        with suppress(OSError):  # a read-only home is no reason to leave a photo out
            lock = FileLock(cache_folder() / "huge-picture.lock", timeout=_POLL_SECONDS)
            while not lock.is_locked:
                try:
                    held.enter_context(lock)
                except Timeout:
                    on_wait()
        yield
