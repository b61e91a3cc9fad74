"""The keywords, rating, date and position that the user gave a photo, in it or beside it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from pathlib import Path

from tagger.xmp.read.packet import (
    FLAT,
    MISSPELLED,
    SEPARATORS,
    Packet,
    XmpError,
    embedded_packet,
    qualified,
    read_sidecar,
    text_of,
)
from tagger.xmp.read.record import (
    SidecarRecord,
    levels_of,
    read_record,
    unedited_copies,
    users_items,
)

_DATE = re.compile(r"(\d{4})(?:[-:](\d\d)(?:[-:](\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?)?)?")
_DEGREES = re.compile(r"[-+]?\d{1,20}(?:[./]\d{1,20})?")
_FACE_NAME = qualified("mwg-rs:Name")


@dataclass(frozen=True, slots=True)
class UserMetadata:
    keywords: tuple[str, ...] = ()
    """Flat ones, each level of hierarchical ones, and the names of people. None of ours."""
    rating: int | None = None
    """Stars, or -1 for a rejected photo."""
    taken: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None


def embedded_metadata(xmp: bytes | None, legacy: Mapping[str, list[str]]) -> UserMetadata:
    """`legacy` has the file's IPTC and EXIF fields, under their XMP names."""
    rating = _rating(legacy.get("xmp:Rating", [""])[0])
    known = UserMetadata(_unique(legacy.get("dc:subject", ())), rating)
    packet = embedded_packet(xmp)
    # darktable copies our record into the pictures it exports. All in a photo is the user's.
    return _overlaid(known, packet, SidecarRecord()) if packet else known


def with_sidecars(embedded: UserMetadata, sidecars: Iterable[Path]) -> UserMetadata:
    """Keywords add up, and otherwise the last sidecar wins. Unreadable ones say nothing."""
    known = embedded
    for path in sidecars:
        with suppress(OSError, XmpError):
            packet = Packet(read_sidecar(path))
            known = _overlaid(known, packet, read_record(packet))
    return known


def _overlaid(known: UserMetadata, packet: Packet, record: SidecarRecord) -> UserMetadata:
    copies = unedited_copies(packet, record)

    def own(name: str) -> str:
        return "" if qualified(name) in copies else packet.text(qualified(name))

    keywords = [
        level
        for name in (FLAT, *SEPARATORS)
        if name not in copies
        for key in users_items(packet, record, name)
        for level in levels_of(name, key)
    ]
    keywords += (level for key in packet.texts(MISSPELLED) for level in key.split("|"))
    if qualified("Iptc4xmpExt:PersonInImage") not in copies:
        keywords += packet.texts(qualified("Iptc4xmpExt:PersonInImage"))
    faces = packet.find(qualified("mwg-rs:Regions"))
    if faces is not None and faces.tag not in copies:
        for face in faces.iter("*"):
            keywords.append(text_of(face) if face.tag == _FACE_NAME else face.get(_FACE_NAME, ""))

    taken = _date(own("exif:DateTimeOriginal"), known.taken)
    taken = taken or _date(own("photoshop:DateCreated"), known.taken)
    # CreateDate is when a print was scanned or an edit begun, so it corrects nothing.
    taken = taken or known.taken or _date(own("xmp:CreateDate"), None)
    rating = _rating(own("xmp:Rating"))
    known = replace(
        known,
        keywords=_unique((*known.keywords, *keywords)),
        rating=known.rating if rating is None else rating,
        taken=taken,
    )

    axes = ("exif:GPSLatitude", "exif:GPSLongitude")
    if any(map(own, axes)):
        latitude, longitude = (
            _degrees(packet.text(qualified(axis)), packet.text(qualified(f"{axis}Ref")))
            for axis in axes
        )
        is_set = latitude is not None and longitude is not None and (latitude or longitude)
        if is_set and abs(latitude or 0) <= 90 and abs(longitude or 0) <= 180:
            known = replace(known, latitude=latitude, longitude=longitude)
    return known


def _unique(keywords: Iterable[str]) -> tuple[str, ...]:
    words = (unicodedata.normalize("NFC", " ".join(keyword.split())) for keyword in keywords)
    return tuple(dict.fromkeys(filter(None, words)))


def _rating(text: str) -> int | None:
    return int(float(text)) if re.fullmatch(r"(-1|[0-5])(\.\d+)?", text) else None


def _date(text: str, known: datetime | None) -> datetime | None:
    """The clock time, whatever its zone. A bare year or day that agrees corrects nothing."""
    if not (match := _DATE.match(text)):
        return None
    numbers = tuple(int(number) for number in match.groups() if number)
    if known and known.timetuple()[: len(numbers)] == numbers:
        return known
    year, month, day, hour, minute, second = numbers + (1, 1, 1, 0, 0, 0)[len(numbers) :]
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None


def _degrees(text: str, reference: str) -> float | None:
    """`52,27.5N` as the standard has it, or Apple's `52.458` with the letter apart."""
    try:
        numbers = [Fraction(number) for number in _DEGREES.findall(text)[:3]]
    except ZeroDivisionError:
        return None
    if not numbers:
        return None
    degrees = float(sum(abs(number) / 60**place for place, number in enumerate(numbers)))
    letters = {text[-1].upper(), reference[:1].upper()}
    return -degrees if text.startswith("-") or letters & {"S", "W"} else degrees
