"""The IPTC and EXIF fields that people fill in, under their XMP names."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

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
_RATING, _EXIF_DIRECTORY, _USER_COMMENT, _DATE_TAKEN = 0x4746, 0x8769, 0x9286, 0x9003
_WANTED = {*_EXIF, *_WINDOWS, _RATING, _EXIF_DIRECTORY, _USER_COMMENT, _DATE_TAKEN}
_WIDTHS = {3: 2, 4: 4, 13: 4}

_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.DOTALL)


def legacy_fields(iptc: bytes | None, exif: bytes | None) -> dict[str, list[str]]:
    """Keywords add up. Elsewhere IPTC wins, as in the Metadata Working Group's guidelines."""
    from_exif, from_iptc = _collect(_exif_fields(exif or b"")), _collect(_iptc_fields(iptc))
    fields = from_exif | from_iptc
    if "dc:subject" in from_exif and "dc:subject" in from_iptc:
        fields["dc:subject"] += from_exif["dc:subject"]
    return fields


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
    order, wide = ("<", "utf-16-le") if block[:2] == b"II" else (">", "utf-16-be")
    values = _directory(block, order, block[4:8])
    values |= _directory(block, order, values.get(_EXIF_DIRECTORY, b""))
    for tag, value in sorted(values.items()):
        if tag in _EXIF:
            yield _EXIF[tag], decode_text(value)
        elif tag in _WINDOWS:
            name, text = _WINDOWS[tag], value.decode("utf-16-le", "replace")
            parts = text.split(";") if name in ("dc:creator", "dc:subject") else [text]
            yield from ((name, part) for part in parts)
        elif tag == _RATING and len(value) == 2:
            yield "xmp:Rating", str(struct.unpack(order + "h", value)[0])
        elif tag == _USER_COMMENT:
            is_wide, comment = value.startswith(b"UNICODE"), value[8:]
            text = comment.decode(wide, "replace") if is_wide else decode_text(comment)
            yield "exif:UserComment", text
        elif tag == _DATE_TAKEN:
            yield "exif:DateTimeOriginal", decode_text(value).strip(" :0\0") and decode_text(value)


def _directory(block: bytes, order: str, pointer: bytes) -> dict[int, bytes]:
    """The raw values of the few tags wanted. Cheap enough to run on every photo."""
    values = {}
    try:
        (start,) = struct.unpack(order + "I", pointer)
        (count,) = struct.unpack_from(order + "H", block, start)
        for at in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind, length, offset = struct.unpack_from(order + "HHII", block, at)
            if tag in _WANTED:
                size = length * _WIDTHS.get(kind, 1)
                offset = at + 8 if size <= 4 else offset
                values[tag] = block[offset : offset + size]
    except struct.error:
        pass  # Damaged: what came before is still good.
    return values


def iptc_records(resources: bytes) -> bytes | None:
    """Unwraps them from the Photoshop resource blocks in which JPEG and PNG carry them."""
    if resources.startswith(b"\x1c"):
        return resources
    if not (found := _IPTC_RESOURCE.search(resources)):
        return None
    name_length = found[1][0]
    start = found.end() + (name_length | 1) + 4
    return resources[start : start + int.from_bytes(resources[start - 4 : start])]
