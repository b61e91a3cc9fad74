"""When, where and with what a picture was taken, without the placeholders that cameras write."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from tagger.media.iptc import legacy_fields
from tagger.media.metadata import Embedded, Metadata
from tagger.xmp.read.user_metadata import embedded_metadata

_DATE = re.compile(r"\s*(\d{4})[:/.-](\d\d?)[:/.-](\d\d?)(?:[ T]+(\d\d?):(\d\d)(?::(\d\d))?)?")
_FIRST_PHOTOGRAPH = 1826


@dataclass(frozen=True, slots=True)
class Capture:
    taken: datetime | None = None
    camera: str | None = None
    position: tuple[float, float] | None = None
    created: datetime | None = None
    """When it was scanned or the file was made: the last resort for a date."""


def with_capture(picture: Metadata, capture: Capture, embedded: Embedded) -> Metadata:
    """Adds what the camera recorded and, for the gaps, what the user's programs embedded."""
    notes = embedded_metadata(embedded.xmp, legacy_fields(embedded.iptc, embedded.exif))
    latitude, longitude = capture.position or (notes.latitude, notes.longitude)
    return replace(
        picture,
        taken=capture.taken or notes.taken or capture.created,
        camera=capture.camera,
        latitude=latitude,
        longitude=longitude,
        keywords=notes.keywords,
        rating=notes.rating,
    )


def clock_time(text: str) -> datetime | None:
    """The time as written, whatever zone follows it."""
    if not (found := _DATE.match(text)):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
    try:
        moment = datetime(year, month, day, hour % 24, minute, second)
    except ValueError:
        return None
    return moment if year >= _FIRST_PHOTOGRAPH else None


def camera_name(make: str, model: str) -> str | None:
    """Make and model, without saying the make twice as in `NIKON CORPORATION NIKON D3S`."""
    make, model = (" ".join(text.partition("\0")[0].split()) for text in (make, model))
    if make and model.casefold().startswith(make.split()[0].casefold()):
        return model
    return f"{make} {model}".strip() or None


def position(latitude: float, longitude: float) -> tuple[float, float] | None:
    """Receivers without a fix write 0, 0."""
    on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    return (latitude, longitude) if on_earth and (latitude or longitude) else None
