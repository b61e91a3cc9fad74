"""Lasting settings, from one optional TOML file."""

import difflib
import math
import os
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from tagger.actions.manifest import SHIPPED_MODELS
from tagger.actions.vocabulary import canonical_name
from tagger.base.errors import TaggerError
from tagger.base.paths import expanded

SETTINGS_VARIABLE = "TAGGER_SETTINGS"


@dataclass(frozen=True, slots=True)
class ActionSettings:
    enabled: bool = True
    threshold: float | None = None
    keyword: str | None = None


_UNSET = ActionSettings()


@dataclass(frozen=True, slots=True)
class XmpSettings:
    enabled: bool = False
    naming: Literal["full", "stem"] = "full"
    regions: bool = False


@dataclass(frozen=True, slots=True)
class Settings:
    folders: tuple[Path, ...] = ()
    excludes: tuple[str, ...] = ()
    workers: int | None = None
    rescan_interval: float = 900.0
    """In seconds."""
    model: str = "default"
    keyword_root: str = "Actions"
    xmp: XmpSettings = XmpSettings()
    actions: Mapping[str, ActionSettings] = field(default_factory=dict)

    def action(self, name: str) -> ActionSettings:
        return self.actions.get(name, _UNSET)

    def keyword(self, action: str) -> str:
        return self.action(action).keyword or action.replace("_", " ")


def settings_path() -> Path:
    if given := os.environ.get(SETTINGS_VARIABLE):
        return expanded(given)
    import platformdirs

    return platformdirs.user_config_path("tagger", appauthor=False) / "settings.toml"


def load_settings(path: Path | None = None) -> Settings:
    path = path or settings_path()
    try:
        return _settings(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise TaggerError(f"{path}: cannot read the settings: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise TaggerError(f"{path}: the settings must be saved as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        hint = ""
        if "hex value" in str(error) or "Unescaped" in str(error):
            hint = r". Put Windows paths in single quotes: 'C:\Photos'"
        raise TaggerError(f"{path}: this is not valid TOML: {error}{hint}") from error
    except ValueError as error:
        raise TaggerError(f"{path}: {error}") from error


def _settings(document: dict[str, Any], base: Path) -> Settings:
    values = _checked(document, Settings, "")
    values["folders"] = tuple(_path(base, folder) for folder in values.get("folders", ()))
    if values.get("model", "default") not in SHIPPED_MODELS:
        values["model"] = str(_path(base, values["model"]))
    values["excludes"] = tuple(values.get("excludes", ()))
    values["xmp"] = XmpSettings(**_checked(values.get("xmp", {}), XmpSettings, "xmp."))
    actions: dict[str, ActionSettings] = {}
    for spelling, table in values.get("actions", {}).items():
        name = canonical_name(spelling)
        if name in actions:
            raise ValueError(f"the action {name} is set twice")
        if not isinstance(table, dict):
            raise ValueError(f"actions.{spelling} must be a table of enabled, threshold or keyword")
        actions[name] = ActionSettings(**_checked(table, ActionSettings, f"actions.{spelling}."))
    values["actions"] = actions
    return Settings(**values)


def _path(base: Path, text: str) -> Path:
    try:
        return base.absolute() / Path(text).expanduser()
    except RuntimeError as error:
        raise ValueError(f"{text} is in no user's home. Did you mean ~/{text[1:]}?") from error


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(_is_text(item) for item in value)


def _is_text(value: Any) -> bool:
    # A control character comes from a backslash in double quotes, as in "D:\travel".
    return isinstance(value, str) and bool(value.strip()) and min(value) >= " "


def _is_keyword(value: Any) -> bool:
    return _is_text(value) and not {"|", "/"} & set(value)


def _is_number(value: Any, most: float) -> bool:
    return type(value) in (int, float) and 0 < value <= most and math.isfinite(value)


_SWITCH = (lambda value: isinstance(value, bool), "true or false")
_TABLE = (lambda value: isinstance(value, dict), "a table")
_KEYWORD = (_is_keyword, "text without | or /")
_RULES: dict[str, tuple[Any, str]] = {
    "folders": (_is_texts, r"a list of paths, such as ['~/Photos', 'D:\travel']"),
    "excludes": (_is_texts, "a list of patterns, such as ['Screenshots', '*.gif']"),
    "workers": (lambda value: type(value) is int and value > 0, "a whole number from 1"),
    "rescan_interval": (lambda value: _is_number(value, math.inf), "a number of seconds"),
    "model": (_is_text, "a model's name or folder"),
    "naming": (lambda value: value in ("full", "stem"), '"full" or "stem"'),
    "threshold": (lambda value: _is_number(value, 1), "a number above 0 and at most 1"),
    "keyword_root": _KEYWORD,
    "keyword": _KEYWORD,
    "enabled": _SWITCH,
    "regions": _SWITCH,
    "xmp": _TABLE,
    "actions": _TABLE,
}


def _checked(table: dict[str, Any], shape: type, prefix: str) -> dict[str, Any]:
    known = [setting.name for setting in fields(shape)]
    values = {}
    for spelling, value in table.items():
        name = spelling.lower().replace("-", "_")
        if name not in known:
            raise ValueError(f"there is no setting {prefix}{spelling}. {_hint(name, known)}")
        if name in values:
            raise ValueError(f"{prefix}{name} is set twice")
        if name == "naming" and isinstance(value, str):
            value = value.lower()
        if name.startswith("keyword") and isinstance(value, str):
            value = unicodedata.normalize("NFC", value.strip())
        is_valid, expected = _RULES[name]
        if not is_valid(value):
            raise ValueError(f"{prefix}{spelling} must be {expected}, not {value!r}")
        values[name] = value
    return values


def _hint(name: str, known: Collection[str]) -> str:
    if any(name == setting.name for setting in fields(Settings)):
        return f"Move {name} above the first [table]."
    nearest = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"There are {', '.join(known)}."
