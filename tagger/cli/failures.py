"""Turning a command's failure into a message and an exit code."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tagger.base.errors import TaggerError, UsageError
from tagger.cli.printing import say


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python would flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except (TaggerError, OSError, MemoryError) as error:
        for line in _explained(error):
            say(line)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _explained(error: Exception) -> list[str]:
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return [f"Error: {place}{error.strerror}"]
    return f"Error: {str(error) or 'out of memory'}".split("\n")
