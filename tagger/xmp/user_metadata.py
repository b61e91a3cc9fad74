"""What the user and their apps have said of a photo in one XMP packet, in it or beside it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

from tagger.faces.face import Face
from tagger.xmp.marks import read_labels, read_rating
from tagger.xmp.packet import (
    FLAT,
    MISSPELLED,
    SEPARATORS,
    TAGS_LIST,
    Element,
    Packet,
    embedded_packet,
    items,
    qualified,
    read_sidecar,
    text_of,
)
from tagger.xmp.record import (
    SidecarRecord,
    held_marks,
    levels_of,
    read_record,
    unedited_copies,
    users_items,
)
from tagger.xmp.regions import read_regions

_DEGREES = re.compile(r"[-+]?\d{1,20}(?:[./]\d{1,20})?")


@dataclass(frozen=True, slots=True)
class UserMetadata:
    keywords: tuple[str, ...] = ()
    """Flat ones, each level of hierarchical ones, and the names of people. None of ours."""
    faces: tuple[Face, ...] = ()
    rating: int | None = None
    """Stars, or -1 for a rejected photo."""
    labels: tuple[str, ...] | None = None
    """Empty where the packet says that there is none."""
    description: str = ""
    taken: tuple[str, ...] = ()
    """As written, the most trusted first."""
    digitized: str = ""
    """When a print was scanned or an edit begun."""
    position: tuple[float, float] | None = None
    orientation: int | None = None
    is_portrait: bool | None = None
    """The shape of the stored pixels to which `orientation` applies."""
    for_extension: str = ""
    """Of the file that a sidecar is meant for, where it says."""
    tags_list: tuple[str, ...] = field(default=(), compare=False)
    """The whole paths in `digiKam:TagsList`, the one list that Immich writes."""
    with_copies: UserMetadata | None = field(default=None, compare=False)
    """Of a sidecar: the same, with what tagger copied into it from the photo."""


def embedded_metadata(xmp: bytes | None) -> UserMetadata:
    packet = embedded_packet(xmp)
    # darktable copies our record into the pictures it exports. All in a photo is the user's.
    return _read(packet, SidecarRecord()) if packet else UserMetadata()


def sidecar_metadata(path: Path) -> UserMetadata:
    """Without what tagger added or copied. Raises `OSError` or `XmpError`."""
    packet = Packet(read_sidecar(path))
    own = _read(packet, record := read_record(packet))
    if not record.copies:
        return own
    return replace(own, with_copies=_read(packet, replace(record, copies={})))


def _read(packet: Packet, record: SidecarRecord) -> UserMetadata:
    copies = unedited_copies(packet, record)

    def find(name: str) -> Element | None:
        name = name if name.startswith("{") else qualified(name)
        return None if name in copies else packet.find(name)

    def own(*names: str) -> str:
        return next((text_of(item) for name in names for item in items(find(name))), "")

    keywords = [
        level
        for name in (FLAT, *SEPARATORS)
        if name not in copies
        for key in users_items(packet, record, name)
        for level in levels_of(name, key)
    ]
    keywords += (level for key in packet.texts(MISSPELLED) for level in key.split("|"))
    faces, pets = read_regions(find)
    faces[:0] = (Face(text_of(item)) for item in items(find("Iptc4xmpExt:PersonInImage")))
    keywords += [face.name for face in faces] + pets
    rating, labels, ours = read_rating(find), read_labels(find), held_marks(packet, record)
    if "label" in ours:
        labels = tuple(it for it in labels or () if it != ours["label"].value) or None
    orientation = own("tiff:Orientation")
    return UserMetadata(
        keywords=tuple(filter(None, keywords)),
        tags_list=() if TAGS_LIST in copies else tuple(users_items(packet, record, TAGS_LIST)),
        faces=tuple(faces),
        rating=None if "rating" in ours else rating,
        labels=labels,
        description=own("dc:description"),
        taken=(own("exif:DateTimeOriginal"), own("photoshop:DateCreated")),
        digitized=own("xmp:CreateDate", "exif:DateTimeDigitized"),
        position=_position(packet) if own("exif:GPSLatitude", "exif:GPSLongitude") else None,
        orientation=int(orientation) if re.fullmatch("[1-8]", orientation) else None,
        is_portrait=_is_portrait(
            own("tiff:ImageWidth", "exif:PixelXDimension"),
            own("tiff:ImageLength", "exif:PixelYDimension"),
        ),
        for_extension=own("photoshop:SidecarForExtension")
        or own("crs:RawFileName").rpartition(".")[2],
    )


def _is_portrait(width: str, height: str) -> bool | None:
    is_known = width != height and all(re.fullmatch(r"\d{1,9}", it) for it in (width, height))
    return int(width) < int(height) if is_known else None


def _position(packet: Packet) -> tuple[float, float] | None:
    latitude, longitude = (
        _degrees(packet.text(qualified(axis)), packet.text(qualified(f"{axis}Ref")))
        for axis in ("exif:GPSLatitude", "exif:GPSLongitude")
    )
    return None if latitude is None or longitude is None else (latitude, longitude)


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
