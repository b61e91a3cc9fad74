"""What is too large to read, and the lock that lets only one huge picture be read at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from tagger.base.paths import cache_folder
from tagger.media.errors import FormatError

MAX_PIXELS = 500_000_000
MAX_PHOTO_BYTES = 750_000_000
MAX_DECODING_BYTES = 1_250_000_000
"""The file and its decoder together. A scan with two workers then stays under 2 GB."""
MAX_FRAME_PIXELS = 70_000_000

HUGE_FILE_BYTES = 120_000_000
HUGE_DECODING_BYTES = 200_000_000
"""Photos past either of these are read one at a time, so that memory suffices."""

_POLL_SECONDS = 0.5


def check_pixels(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width < 1 or height < 1:
        raise FormatError("the file is damaged: its picture has no size")
    if width * height > limit:
        raise FormatError(
            f"{width} x {height} pixels is past the limit of {limit // 10**6} megapixels"
        )


@contextmanager
def huge_picture_lock(on_wait: Callable[[], None]) -> Iterator[None]:
    """Shared by all processes with one cache folder. The system frees it if its holder dies."""
    with ExitStack() as held:
        with suppress(OSError):  # a read-only home is no reason to leave a photo out
            lock = FileLock(cache_folder() / "huge-picture.lock", timeout=_POLL_SECONDS)
            while not lock.is_locked:
                try:
                    held.enter_context(lock)
                except Timeout:
                    on_wait()
        yield
