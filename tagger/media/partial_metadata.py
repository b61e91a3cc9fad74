"""What one source of metadata says of a file, and how several are combined."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from tagger.faces.face import Face
from tagger.media.dates import Date, Position, Source, best_date, date_in_name, parse_date
from tagger.media.iptc import iptc_dates, legacy_fields
from tagger.media.metadata import Embedded, Metadata
from tagger.xmp.marks import stars
from tagger.xmp.user_metadata import UserMetadata

# What cameras write where the description belongs.
_NO_DESCRIPTION = re.compile(r"DIGITAL CAMERA|^(SONY DSC|SAMSUNG|default)$|^(Exif_JPEG|DCIM\W)")


@dataclass(frozen=True, slots=True)
class PartialMetadata:
    dates: tuple[Date, ...] = ()
    camera: str | None = None
    position: Position | None = None
    keywords: Sequence[str] = ()
    rating: int | None = None
    labels: tuple[str, ...] | None = None
    description: str | None = None
    withheld: str | None = None
    faces: tuple[Face, ...] = ()


def combined(parts: Sequence[PartialMetadata]) -> PartialMetadata:
    """Dates, keywords and names add up. Otherwise the first part that has a value wins."""

    def first(name: str) -> Any:
        return next((value for it in parts if (value := getattr(it, name)) is not None), None)

    words = (" ".join(keyword.split()) for part in parts for keyword in part.keywords)
    boxed = next((it.faces for it in parts if any(face.name and face.box for face in it.faces)), ())
    return PartialMetadata(
        tuple(date for part in parts for date in part.dates),
        first("camera"),
        first("position"),
        tuple(dict.fromkeys(unicodedata.normalize("NFC", word) for word in words if word)),
        first("rating"),
        first("labels"),
        first("description"),
        first("withheld"),
        (*boxed, *(face for it in parts if it.faces != boxed for face in it.faces if not face.box)),
    )


def date_fields(date: Date | None) -> dict[str, Any]:
    """As `Metadata` and `SidecarMetadata` name them."""
    if not date:
        return {}
    return {"taken": date.time, "taken_source": date.source, "taken_precision": date.precision}


def completed(picture: Metadata, name: str, parts: Iterable[PartialMetadata]) -> Metadata:
    """`picture` with all that the parts and the file's name say."""
    found = combined([*parts, PartialMetadata(date_in_name(PurePath(name).name))])
    latitude, longitude = found.position or (None, None)
    return replace(
        picture,
        camera=found.camera,
        latitude=latitude,
        longitude=longitude,
        keywords=tuple(found.keywords),
        rating=found.rating,
        labels=found.labels or (),
        description=found.description,
        faces=found.faces,
        **date_fields(best_date(found.dates, found.position)),
    )


def from_xmp(xmp: UserMetadata, source: Source) -> PartialMetadata:
    dates = [date for text in xmp.taken for date in parse_date(text, source)]
    return PartialMetadata(
        (*dates, *parse_date(xmp.digitized, "digitized")),
        None,
        xmp.position and position(*xmp.position),
        xmp.keywords,
        xmp.rating,
        xmp.labels,
        _description(xmp.description),
        faces=xmp.faces,
    )


def from_legacy_fields(embedded: Embedded) -> PartialMetadata:
    """What people fill in in IPTC and EXIF."""
    fields = legacy_fields(embedded)
    taken, digitized = iptc_dates(embedded.iptc)
    return PartialMetadata(
        parse_date(taken, "iptc") + parse_date(digitized, "digitized"),
        keywords=fields.get("dc:subject", ()),
        rating=stars(fields.get("xmp:Rating", [""])[0]),
        description=_description(fields.get("dc:description", [""])[0]),
    )


def _description(text: str) -> str | None:
    return None if _NO_DESCRIPTION.search(text) else text or None


def camera_name(make: str, model: str) -> str | None:
    """Make and model, without saying the make twice as in `NIKON CORPORATION NIKON D3S`."""
    make, model = (" ".join(text.partition("\0")[0].split()) for text in (make, model))
    if make and model.casefold().startswith(make.split()[0].casefold()):
        return model
    return f"{make} {model}".strip() or None


def position(latitude: float, longitude: float) -> Position | None:
    """Receivers without a fix write 0, 0."""
    on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    return (latitude, longitude) if on_earth and (latitude or longitude) else None
