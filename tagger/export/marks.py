"""How exports make themselves known, so that scans pass them by."""

import os
from pathlib import Path

IGNORE_MARKER = ".tagger-ignore"
"""A file that keeps its folder out of scans. See `manifest.skipped_names` for an export's own."""

DRAWING_MARK = b"Drawn by tagger"
"""Within the first kilobyte of each drawing."""

REEL_MARK, SEAL_BYTES = b"\0\0\0\x36freeReel by tagger", 32
"""Starts the last box of a reel, of a kind that players skip. Its seal fills the rest."""


def reel_seal(path: Path) -> bytes | None:
    """None unless the file ends as a reel does."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(REEL_MARK) - SEAL_BYTES, 0))
        tail = file.read()
    return tail.removeprefix(REEL_MARK) if tail.startswith(REEL_MARK) else None
