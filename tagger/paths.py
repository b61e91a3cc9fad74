"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: Path | str) -> Path:
    """With `~` as the home. Unlike in pathlib, a `~name` that is no user's stays a plain name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
