"""The API keys, one for each account. They lie apart from the settings, which errors quote."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from tagger.base.atomic import PRIVATE, replacing
from tagger.base.errors import TaggerError
from tagger.base.paths import settings_path

KEY_VARIABLE = "TAGGER_IMMICH_KEY"


class NoKeyError(TaggerError):
    pass


@dataclass(frozen=True, slots=True)
class Key:
    secret: str = field(repr=False)
    source: str
    """What messages call it."""


def key_path() -> Path:
    return settings_path().with_name("immich.key")


def read_keys() -> list[Key]:
    if given := os.environ.get(KEY_VARIABLE, "").strip():
        return _parse(given, KEY_VARIABLE)
    path = key_path()
    # Keys are ASCII, so this reads UTF-8 and UTF-16 alike, with or without a byte order mark.
    text = path.read_text("ascii", "ignore").replace("\0", "") if path.exists() else ""
    if keys := _parse(text, str(path)):
        return keys
    raise NoKeyError(
        f"there is no key for Immich. Put one in {path}, or run `tagger export immich --check` "
        "in a terminal, which asks for it."
    )


def save_key(key: Key) -> None:
    key_path().parent.mkdir(parents=True, exist_ok=True)
    with replacing(key_path(), mode=PRIVATE, durable=True) as draft:
        draft.write_text(f"{key.secret}\n")


def parse_key(text: str, source: str) -> Key:
    if not re.fullmatch(r"[\w+/=-]+", secret := text.strip().strip("'\""), re.ASCII):
        raise TaggerError(f"{source}: this is no API key. Give the key alone, as Immich showed it")
    return Key(secret, source)


def _parse(text: str, place: str) -> list[Key]:
    """One key a line. A `#` starts a comment."""
    lines = [line.partition("#")[0] for line in text.splitlines()]
    keys = [
        parse_key(line, f"{place}, line {number}" if len(lines) > 1 else place)
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]
    return list({key.secret: key for key in keys}.values())
