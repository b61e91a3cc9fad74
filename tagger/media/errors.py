"""How a file that cannot be read is reported."""

from collections.abc import Iterator
from contextlib import contextmanager

from tagger.base.errors import TaggerError

CUT_OFF = "the file is cut off"
DAMAGED = "the file is damaged or cut off"


class UnreadableError(TaggerError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


class FormatError(Exception):
    """Raised with a reason by readers, which do not know the file's name."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Decoders raise nearly every type of exception on bad input. Callers get one."""
    try:
        yield
    except TaggerError:
        raise
    except FormatError as error:
        raise UnreadableError(name, str(error)) from None
    except ImportError as error:
        raise UnreadableError(name, f"its decoder cannot be loaded ({error})") from error
    except MemoryError as error:
        raise UnreadableError(name, "there is not enough memory to read it") from error
    except Exception as error:
        # Only the system's own errors are kept as the cause, since those may pass by themselves.
        from_ffmpeg = type(error).__module__.startswith("av.")
        if isinstance(error, OSError) and error.strerror and not from_ffmpeg:
            raise UnreadableError(name, error.strerror.lower()) from error
        raise UnreadableError(name, _reason(error)) from None


def _reason(error: Exception) -> str:
    if isinstance(error, LookupError):
        return DAMAGED
    detail = " ".join(str(getattr(error, "strerror", None) or error).split())
    if "truncated" in detail.lower():
        return CUT_OFF
    return f"{DAMAGED} ({detail or type(error).__name__})"
