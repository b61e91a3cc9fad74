"""Paths as users type them, and the folders that tagger itself uses."""

import os
from importlib.resources import files
from pathlib import Path

import platformdirs

MODELS = Path(str(files("tagger.models")))
"""The weights and tables that ship with the package."""
SETTINGS_VARIABLE = "TAGGER_SETTINGS"


def expanded(path: Path | str) -> Path:
    """With `~` as the home. Unlike in pathlib, a `~name` that is no user's stays a plain name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_folder() -> Path:
    """Where tagger keeps what it can make again. Made if need be, and private to its owner."""
    folder = expanded(os.environ.get("TAGGER_CACHE") or platformdirs.user_cache_path("tagger"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def settings_path() -> Path:
    if given := os.environ.get(SETTINGS_VARIABLE):
        return expanded(given)
    return usual_settings_path()


def usual_settings_path() -> Path:
    return platformdirs.user_config_path("tagger", appauthor=False) / "settings.toml"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def topmost(folders: set[str]) -> tuple[str, ...]:
    return tuple(sorted(it for it in folders if folders.isdisjoint(map(str, Path(it).parents))))
