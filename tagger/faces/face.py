"""A name that a file carries, with or without a place in the picture."""

import unicodedata
from typing import NamedTuple

from tagger.geometry import Box


class Face(NamedTuple):
    name: str
    box: Box | None = None
    """As its source gives it, which may be before or after the turn that sets a photo upright."""
    aspect: float | None = None
    """Width over height of the picture that the box was drawn on, where the source says."""


def clean_name(text: str) -> str:
    """On one line, in one Unicode spelling, and fit to be stored."""
    return unicodedata.normalize("NFC", " ".join(text.encode(errors="replace").decode().split()))
