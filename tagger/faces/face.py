"""A name that a file carries, with or without a place in the picture."""

import re
import unicodedata
from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

from tagger.geometry import Box

Source = Literal["immich", "sidecar", "file"]
SOURCES: tuple[Source, ...] = get_args(Source)
"""Where two give one face different names, the earlier wins. Immich's boxes are upright."""


class Face(NamedTuple):
    name: str
    """Empty for a face that an app has found and nobody has named."""
    box: Box | None = None
    """As its source gives it, which may be before or after the turn that sets a photo upright."""
    aspect: float | None = None
    """Width over height of the picture that the box was drawn on, where the source says."""


def clean_name(text: str) -> str:
    """On one line, in one Unicode spelling, and fit to be stored."""
    return unicodedata.normalize("NFC", " ".join(text.encode(errors="replace").decode().split()))


def meant_names(text: str, known: Collection[str]) -> list[str]:
    """The names that are the text, in any case. If there is none, those that have all its words."""
    wanted = name_words(text)
    same = [name for name in known if name_words(name) == wanted]
    return sorted(same or (it for it in known if wanted and {*wanted} <= {*name_words(it)}))


def is_one_name(one: str, other: str) -> bool:
    """As `Emma` in one app and `Emma Smith` in another, where both are given to one face."""
    words, others = (set(name_words(name)) for name in (one, other))
    return words <= others or others <= words


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\s,()]+", unicodedata.normalize("NFKC", name).casefold())
