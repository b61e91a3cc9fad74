"""The few EXIF fields that the catalog keeps. Damage costs the damaged fields and no more."""

import io
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import exifread

from tagger.media.dates import parse_date
from tagger.media.partial_metadata import PartialMetadata, camera_name, position

logging.getLogger("exifread").addHandler(logging.NullHandler())
logging.getLogger("exifread").propagate = False

Tags = Mapping[str, Any]


def read_exif(*blocks: bytes | None) -> PartialMetadata:
    """Earlier blocks win. Tags are matched by name, since RAW formats move them between IFDs."""
    tags: dict[str, Any] = {}
    for block in filter(None, blocks):
        with suppress(Exception):
            found = exifread.process_file(io.BytesIO(block), details=False, extract_thumbnail=False)
            for name, tag in found.items():
                tags.setdefault(name.rpartition(" ")[2], tag.values)
    taken, fraction = _text(tags, "DateTimeOriginal"), _text(tags, "SubSecTimeOriginal").strip()
    return PartialMetadata(
        parse_date(f"{taken.rstrip()}.{fraction}" if fraction else taken, "exif")
        + parse_date(_text(tags, "DateTimeDigitized"), "digitized"),
        camera_name(_text(tags, "Make"), _text(tags, "Model")),
        _position(tags),
    )


def _text(tags: Tags, name: str) -> str:
    value = tags.get(name)
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value if isinstance(value, str) else ""


def _position(tags: Tags) -> tuple[float, float] | None:
    try:
        return position(_degrees(tags, "GPSLatitude", "S"), _degrees(tags, "GPSLongitude", "W"))
    except (LookupError, ArithmeticError, TypeError, ValueError):
        return None


def _degrees(tags: Tags, name: str, negative: str) -> float:
    degrees, *fractions = tags[name]
    # Some receivers write unused seconds as 0/0.
    angle = float(degrees) + sum(
        float(part) / 60**place for place, part in enumerate(fractions[:2], 1) if part != 0
    )
    return -abs(angle) if _text(tags, name + "Ref").upper().startswith(negative) else angle
