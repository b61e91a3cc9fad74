"""The log that AVCHD camcorders write into the picture stream, since MTS has no tags."""

import re
import struct

from tagger.media.dates import parse_date
from tagger.media.partial_metadata import PartialMetadata, camera_name, position

MESSAGE = re.compile(rb"\0\0\x01\x06.{2,4}\x17\xee\x8c\x60.{12}MDPM(.*?)(?=\0\0\x01|\Z)", re.DOTALL)

_DATE, _LATITUDE, _LONGITUDE, _MAKE, _MODEL = 0x18, 0xB1, 0xB5, 0xE0, 0xE4
_MAKES = {b"\x01\x03": "Panasonic", b"\x01\x08": "Sony", b"\x10\x11": "Canon", b"\x11\x04": "JVC"}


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


def _degrees(records: bytes) -> float:
    parts = enumerate(struct.iter_unpack(">HH", records[4:]))
    angle: float = sum(above / below / 60**place for place, (above, below) in parts if below)
    return -angle if records[:1] in b"SW" else angle
