"""When, where and with what a photo was taken, by its EXIF."""

import math

from tagger.media.dates import Position, parse_date
from tagger.media.directory import Directory
from tagger.media.iptc import EXIF_DIRECTORY, decode_text
from tagger.media.partial_metadata import PartialMetadata, camera_name, position

_MAKE, _MODEL, _GPS_DIRECTORY = 0x010F, 0x0110, 0x8825
_TAKEN, _DIGITIZED, _TAKEN_FRACTION = 0x9003, 0x9004, 0x9291
_LATITUDE, _LONGITUDE = 2, 4


def read_exif(*blocks: bytes | None) -> PartialMetadata:
    """Earlier blocks win. RAW formats move tags between the first directory and EXIF's own."""
    firsts = [Directory(block) for block in blocks if block]
    directories = [it for first in firsts for it in (first, first.inner(EXIF_DIRECTORY))]

    def text(tag: int) -> str:
        values = (it.raw(tag) for it in directories if tag in it)
        return decode_text(next(values, b"").partition(b"\0")[0]).strip()

    taken, fraction = text(_TAKEN), text(_TAKEN_FRACTION)
    places = (it.inner(_GPS_DIRECTORY) for it in directories if _GPS_DIRECTORY in it)
    return PartialMetadata(
        parse_date(f"{taken}.{fraction}" if fraction else taken, "exif")
        + parse_date(text(_DIGITIZED), "digitized"),
        camera_name(text(_MAKE), text(_MODEL)),
        next(filter(None, map(_position, places)), None),
    )


def _position(gps: Directory) -> Position | None:
    return position(_degrees(gps, _LATITUDE, b"S"), _degrees(gps, _LONGITUDE, b"W"))


def _degrees(gps: Directory, tag: int, negative: bytes) -> float:
    """NaN if there are none. The tag before this one holds the hemisphere's letter."""
    degrees, *parts = gps.numbers(tag)[:3] or [math.nan]
    # Some receivers write unused seconds as 0/0.
    angle = degrees + sum(it / 60.0**place for place, it in enumerate(parts, 1) if it > 0)
    return -abs(angle) if gps.raw(tag - 1).upper().startswith(negative) else angle
