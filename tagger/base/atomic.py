"""Writes a file whole or not at all: under a hidden name first, and then by one rename."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path, suffix: str = ".tmp") -> Iterator[Path]:
    """Yields a path to write. It becomes the target unless the block raises, and is removed if so.

    Checks that must pass before the target is replaced belong at the end of the block.
    """
    scratch = target.with_name(f".tagger-{os.urandom(8).hex()}{suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        # A full disk names no file, and the hidden name would mean nothing to the user.
        if not error.filename or Path(error.filename) == scratch:
            error.filename = str(target)
        raise
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()
