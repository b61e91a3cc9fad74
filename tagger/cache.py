"""Where tagger keeps what it can make again."""

import os
from pathlib import Path

import platformdirs

from tagger.paths import expanded


def cache_folder() -> Path:
    """Made if need be, and readable by its owner only."""
    folder = expanded(os.environ.get("TAGGER_CACHE") or platformdirs.user_cache_path("tagger"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
