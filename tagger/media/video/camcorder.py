"""The logs that camcorders write into the picture stream, since MTS and DV have no tags."""

import re
import struct

from tagger.media.dates import parse_date
from tagger.media.partial_metadata import PartialMetadata, camera_name, position

MESSAGE = re.compile(rb"\0\0\x01\x06.{2,4}\x17\xee\x8c\x60.{12}MDPM(.*?)(?=\0\0\x01|\Z)", re.DOTALL)

_DATE, _LATITUDE, _LONGITUDE, _MAKE, _MODEL = 0x18, 0xB1, 0xB5, 0xE0, 0xE4
_MAKES = {b"\x01\x03": "Panasonic", b"\x01\x08": "Sony", b"\x10\x11": "Canon", b"\x11\x04": "JVC"}
_DV_DATE, _DV_TIME = 0x62, 0x63
# A DV frame's fourth to sixth blocks of 80 bytes each hold a header and 15 packs of 5 bytes.
_DV_PACKS = [80 * block + 3 + 5 * pack for block in (3, 4, 5) for pack in range(15)]


def read_avchd_log(packet: bytes) -> PartialMetadata:
    if not (found := MESSAGE.search(packet)) or not found[1]:
        return PartialMetadata()
    log = found[1].replace(b"\0\0\x03", b"\0\0")
    records = {log[at]: log[at + 1 : at + 5] for at in range(1, len(log) - 4, 5)[: log[0]]}

    def joined(first: int, count: int) -> bytes:
        return b"".join(records.get(first + index, bytes(4)) for index in range(count))

    date = joined(_DATE, 2)[1:].hex()  # decimal digits, two to a byte
    make = _MAKES.get(joined(_MAKE, 1)[:2], "")
    return PartialMetadata(
        parse_date(f"{date[:8]} {date[8:]}", "video"),
        camera_name(make, joined(_MODEL, 3).decode("latin-1") if make == "Sony" else ""),
        position(_degrees(joined(_LATITUDE, 4)), _degrees(joined(_LONGITUDE, 4))),
    )


def read_dv_log(frame: bytes) -> PartialMetadata:
    packs = {frame[at]: frame[at + 2 : at + 5] for at in _DV_PACKS if at + 5 <= len(frame)}
    if not packs.keys() >= {_DV_DATE, _DV_TIME}:
        return PartialMetadata()
    masks = (0x3F, 0x1F, 0xFF, 0x7F, 0x7F, 0x3F)  # leave decimal digits, two to a byte
    fields = zip(packs[_DV_DATE] + packs[_DV_TIME], masks, strict=True)
    day, month, year, second, minute, hour = (f"{it & mask:02x}" for it, mask in fields)
    text = f"{19 if year >= '70' else 20}{year}{month}{day} {hour}{minute}{second}"
    is_set = text.replace(" ", "").isdigit() and year != "70"  # programs write 1970 for no date
    return PartialMetadata(parse_date(text, "video") if is_set else ())


def _degrees(records: bytes) -> float:
    parts = enumerate(struct.iter_unpack(">HH", records[4:]))
    angle: float = sum(above / below / 60**place for place, (above, below) in parts if below)
    return -angle if records[:1] in b"SW" else angle
