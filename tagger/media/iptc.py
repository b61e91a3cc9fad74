"""The IPTC and EXIF fields that people fill in, under their XMP names."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from tagger.media.directory import Directory
from tagger.media.metadata import Embedded
from tagger.xmp.user_metadata import embedded_metadata

_IPTC = {
    5: "dc:title",
    10: "photoshop:Urgency",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    25: "dc:subject",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_DATES = ((55, 60), (62, 63))
_EXIF = {0x010E: "dc:description", 0x013B: "dc:creator", 0x8298: "dc:rights"}
_WINDOWS = {
    0x9C9B: "dc:title",
    0x9C9C: "dc:description",
    0x9C9D: "dc:creator",
    0x9C9E: "dc:subject",
}
EXIF_DIRECTORY = 0x8769
_RATING, _USER_COMMENT = 0x4746, 0x9286

_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.DOTALL)


def legacy_fields(embedded: Embedded) -> dict[str, list[str]]:
    """Keywords add up. Elsewhere IPTC wins, as in the Metadata Working Group's guidelines."""
    from_exif = _collect(_exif_fields(embedded.exif or b""))
    from_iptc = _collect(_iptc_fields(embedded.iptc))
    keywords, in_exif = from_iptc.get("dc:subject", []), from_exif.get("dc:subject", [])
    if any("," in it for it in in_exif):
        known = {*keywords, *embedded_metadata(embedded.xmp).keywords}
        in_exif = [word for text in in_exif for word in _split_at_commas(text, known)]
    return from_exif | from_iptc | ({"dc:subject": keywords + in_exif} if in_exif else {})


def _split_at_commas(text: str, known: set[str]) -> list[str]:
    """Windows joins keywords with semicolons, and other programs with commas.

    `Smith, John` is one keyword, unless the photo's other lists have both of its parts.
    """
    parts = [*filter(None, map(str.strip, text.split(",")))]
    is_list = known.issuperset(parts) or not re.search(r",[\s\d]", text)
    return parts if is_list and text not in known else [text]


def _collect(fields: Iterator[tuple[str, str]]) -> dict[str, list[str]]:
    collected: dict[str, dict[str, None]] = {}
    for name, text in fields:
        if text := text.partition("\0")[0].strip():
            collected.setdefault(name, {})[text] = None
    return {name: list(texts) for name, texts in collected.items()}


def decode_text(value: bytes) -> str:
    """Metadata seldom says which of its two usual encodings it is in."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", "replace")


def iptc_dates(block: bytes | None) -> tuple[str, str]:
    """When it was taken and when it was digitized, as written."""
    found = dict(_datasets(block))
    taken, digitized = (f"{found.get(day, '')} {found.get(time, '')}" for day, time in _DATES)
    return taken, digitized


def _iptc_fields(block: bytes | None) -> Iterator[tuple[str, str]]:
    return ((_IPTC[number], text) for number, text in _datasets(block) if number in _IPTC)


def _datasets(block: bytes | None) -> Iterator[tuple[int, str]]:
    from PIL.IptcImagePlugin import IptcImageFile  # an unchanged rescan does without Pillow

    # Pillow's `getiptcinfo` needs a whole picture, and drops every field if one is damaged.
    reader = IptcImageFile.__new__(IptcImageFile)
    reader.fp = stream = io.BytesIO(block or b"")
    with suppress(SyntaxError, OSError, IndexError, struct.error):
        for tag, size in iter(reader.field, (None, 0)):
            value = stream.read(size)
            if tag and tag[0] == 2:
                yield tag[1], decode_text(value)


def _exif_fields(block: bytes) -> Iterator[tuple[str, str]]:
    first = Directory(block)
    for tags in (first, first.inner(EXIF_DIRECTORY)):
        yield from ((name, decode_text(tags.raw(tag))) for tag, name in _EXIF.items())
        for tag, name in _WINDOWS.items():
            text = tags.raw(tag).decode("utf-16-le", "replace")
            parts = text.split(";") if name in ("dc:creator", "dc:subject") else [text]
            yield from ((name, part) for part in parts)
        if len(rating := tags.raw(_RATING)) == 2:
            yield "xmp:Rating", str(struct.unpack(tags.order + "h", rating)[0])
        comment, wide = tags.raw(_USER_COMMENT), "utf-16-le" if tags.order == "<" else "utf-16-be"
        is_wide, comment = comment.startswith(b"UNICODE"), comment[8:]
        text = comment.decode(wide, "replace") if is_wide else decode_text(comment)
        yield "exif:UserComment", text


def iptc_records(resources: bytes) -> bytes | None:
    """Unwraps them from the Photoshop resource blocks in which JPEG and PNG carry them."""
    if resources.startswith(b"\x1c"):
        return resources
    if not (found := _IPTC_RESOURCE.search(resources)):
        return None
    name_length = found[1][0]
    start = found.end() + (name_length | 1) + 4
    return resources[start : start + int.from_bytes(resources[start - 4 : start])]
