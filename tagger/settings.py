"""Lasting settings, from one optional TOML file."""

import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from tagger.actions.manifest import SHIPPED_MODELS
from tagger.actions.vocabulary import canonical_name
from tagger.base.errors import TaggerError
from tagger.base.paths import SETTINGS_VARIABLE, settings_path, usual_settings_path
from tagger.faces.face import clean_name


def _must_be(expected: str) -> WrapValidator:
    """Puts these words in place of pydantic's, which speak of Python's types."""

    def check(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"must be {expected}, not {value!r}") from None

    return WrapValidator(check)


def _renamed(table: Any, standard: Callable[[str], str]) -> dict[str, Any]:
    """The table with each key in its standard spelling."""
    if not isinstance(table, dict):
        raise ValueError(f"must be a table, not {table!r}")
    names = list(map(standard, table))
    if len(set(names)) < len(names):
        raise ValueError(f"{max(names, key=names.count)} is set twice")
    return dict(zip(names, table.values(), strict=True))


def _path(text: str, info: ValidationInfo) -> Path:
    """A relative one starts at the settings file, whose folder is the context."""
    try:
        return Path(str(info.context), Path(text).expanduser())
    except RuntimeError as error:
        raise ValueError(f"{text} is in no user's home. Did you mean ~/{text[1:]}?") from error


def _server(text: object) -> str:
    """Immich always lies at the top of its host. No error quotes the text, which may be the key."""
    with suppress(ValueError):
        parts = urlsplit(str(text).strip())
        is_plain = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc) and parts.port != 0
        if parts.scheme in ("http", "https") and is_plain and parts.hostname:
            return f"{parts.scheme}://{parts.netloc}"
    raise ValueError("must be an address such as http://nas:2283 or https://photos.example.org")


# No control characters: one comes from a backslash in double quotes, as in "D:\travel".
_Text = Annotated[str, Field(pattern=r"^ *[^\x00-\x20][^\x00-\x1f]*$")]
_Switch = Annotated[bool, Field(strict=True), _must_be("true or false")]
_Keyword = Annotated[
    str,
    Field(pattern=r"^ *[^\x00-\x20|/][^\x00-\x1f|/]*$"),
    _must_be("text without | or /"),
    AfterValidator(lambda text: unicodedata.normalize("NFC", text.strip())),
]
_Positive = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]


class _Table:
    __slots__ = ()

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls: Any, table: Any) -> dict[str, Any]:
        values = _renamed(table, lambda name: name.lower().replace("-", "_"))
        known = [setting.name for setting in fields(cls)]
        for name in values:
            if name not in known:
                raise ValueError(f"there is no setting {name}. {_hint(name, known)}")
        return values


@dataclass(frozen=True, slots=True)
class ActionSettings(_Table):
    enabled: _Switch = True
    threshold: (
        Annotated[_Positive, Field(le=1), _must_be("a number above 0 and at most 1")] | None
    ) = None
    keyword: _Keyword | None = None


_UNSET = ActionSettings()


@dataclass(frozen=True, slots=True)
class XmpSettings(_Table):
    enabled: _Switch = False
    naming: Annotated[
        Literal["full", "stem"],
        BeforeValidator(lambda value: str(value).lower()),
        _must_be('"full" or "stem"'),
    ] = "full"
    regions: _Switch = False


@dataclass(frozen=True, slots=True)
class ImmichSettings(_Table):
    url: Annotated[str, BeforeValidator(_server)] = ""
    watch: _Switch | None = None
    tags: _Switch = True
    albums: Annotated[
        Mapping[_Text, _Text | Annotated[dict[str, Any], Field(min_length=1)]],
        BeforeValidator(lambda it: _renamed(it, clean_name)),
        _must_be('a table of names with their searches, such as Skiing = "skiing"'),
    ] = field(default_factory=dict)
    paths: Annotated[
        Mapping[str, Path],
        GetPydanticSchema(lambda _, schema_of: schema_of(dict[_Text, _Text])),
        _must_be("a table of Immich's folders with yours, such as '/mnt/media' = '~/Photos'"),
        AfterValidator(lambda it, info: {key: _path(it[key], info) for key in it}),
    ] = field(default_factory=dict)

    @property
    def is_watched(self) -> bool:
        return bool(self.albums) if self.watch is None else self.watch


@dataclass(frozen=True, slots=True)
class Settings(_Table):
    folders: Annotated[
        tuple[Path, ...],
        GetPydanticSchema(lambda _, schema_of: schema_of(tuple[_Text, ...])),
        _must_be(r"a list of paths, such as ['~/Photos', 'D:\travel']"),
        AfterValidator(lambda texts, info: tuple(_path(text, info) for text in texts)),
    ] = ()
    excludes: Annotated[
        tuple[_Text, ...] | None, _must_be("a list of patterns, such as ['Screenshots', '*.gif']")
    ] = None
    """`None` where the file does not list them, which removes none that the catalog remembers."""
    workers: Annotated[int, Field(strict=True, gt=0), _must_be("a whole number from 1")] | None = (
        None
    )
    rescan_interval: Annotated[_Positive, _must_be("a number of seconds")] = 900.0
    model: Annotated[
        _Text,
        _must_be("a model's name or folder"),
        AfterValidator(lambda it, info: it if it in SHIPPED_MODELS else str(_path(it, info))),
    ] = "default"
    keyword_root: _Keyword = "Actions"
    xmp: XmpSettings = field(default_factory=XmpSettings)
    immich: ImmichSettings = field(default_factory=ImmichSettings)
    actions: Annotated[
        Mapping[str, ActionSettings], BeforeValidator(lambda it: _renamed(it, canonical_name))
    ] = field(default_factory=dict)

    def action(self, name: str) -> ActionSettings:
        return self.actions.get(name, _UNSET)

    def keyword(self, action: str) -> str:
        return self.action(action).keyword or action.replace("_", " ")


def load_settings(path: Path | None = None, must_exist: bool = False) -> Settings:
    path = path or settings_path()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _validator().validate_python(document, context=path.absolute().parent)
    except FileNotFoundError:
        if must_exist:
            raise TaggerError(f"{path}: the settings file has gone") from None
        _refuse_typo(path)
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
    except ValidationError as error:
        first = error.errors()[0]
        setting, cause = ".".join(map(str, first["loc"])), str(first["ctx"]["error"])
        joint = " " if cause.startswith("must be") else ": "
        raise TaggerError(f"{path}: {setting and setting + joint}{cause}") from None


def _refuse_typo(missing: Path) -> None:
    """The file is optional, but defaults must not silently replace the one that was meant."""
    # A service's unit names even the usual file, whose folder need not exist.
    if os.environ.get(SETTINGS_VARIABLE) and missing != usual_settings_path():
        if not missing.parent.is_dir():
            raise TaggerError(f"{missing}: {SETTINGS_VARIABLE} names a folder that is not there")
        names = {it.name for it in missing.parent.glob("*.toml")} - {missing.name}
        if meant := difflib.get_close_matches(missing.name, names, n=1, cutoff=0.75):
            raise TaggerError(
                f"{missing}: {SETTINGS_VARIABLE} names no file. Did you mean {meant[0]}?"
            )


@cache
def _validator() -> TypeAdapter[Settings]:
    return TypeAdapter(Settings)


def _hint(name: str, known: list[str]) -> str:
    if any(name == setting.name for setting in fields(Settings)):
        return f"Move {name} above the first [table]."
    if name in ("key", "api_key", "apikey"):
        return "Put Immich's key in a file of its own, immich.key, beside this one."
    nearest = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"There are {', '.join(known)}."
