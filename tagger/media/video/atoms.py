"""The user data of an MP4 or QuickTime file that FFmpeg leaves unread."""

import os
import struct
from collections import defaultdict
from contextlib import suppress
from typing import BinaryIO

from tagger.media.formats.boxes import boxes, boxes_in_file
from tagger.media.iptc import decode_text

_MAX_BYTES = 8_000_000
_UTF_16, _NUMBER = 8, 19


def read_user_data(file: BinaryIO) -> dict[bytes, bytes]:
    """The body of each atom, by its type."""
    atoms: dict[bytes, bytes] = {}
    for kind, start, end in boxes_in_file(file, 0, file.seek(0, os.SEEK_END)):
        if kind == b"moov":
            for inner, at, stop in boxes_in_file(file, start, end):
                if inner == b"udta":
                    file.seek(at)
                    data = memoryview(file.read(min(stop - at, _MAX_BYTES)))
                    atoms |= {name: bytes(body) for name, body in boxes(data)}
            break
    return atoms


def windows_properties(xtra: bytes) -> dict[str, list[str]]:
    """What Explorer and Photo Gallery write in the `Xtra` atom. Damage costs what follows it."""
    properties = defaultdict(list)
    with suppress(struct.error):
        while xtra:
            size, name_length = struct.unpack_from(">II", xtra)
            name, values = xtra[8 : 8 + name_length], xtra[12 + name_length : size]
            while values:
                length, kind = struct.unpack_from(">IH", values)
                value, values = values[6:length], values[max(length, 6) :]
                if kind == _UTF_16:
                    properties[name].append(value.decode("utf-16-le", "replace").rstrip("\0"))
                elif kind == _NUMBER:
                    properties[name].append(str(int.from_bytes(value[:8], "little")))
            xtra = xtra[max(size, 8) :]
    return {decode_text(name): values for name, values in properties.items()}


def keywords_of_3gp(atom: bytes) -> list[str]:
    """After a header, texts that each follow their length. iPhones write one plain text."""
    if not atom.startswith(b"\0"):
        return decode_text(atom).replace("\0", ",").split(",")
    keywords: list[str] = []
    rest = atom[7:]
    while rest and len(keywords) < atom[6]:
        text, rest = rest[1 : 1 + rest[0]], rest[1 + rest[0] :]
        is_wide = text.startswith(b"\xfe\xff")
        keywords.append(text.decode("utf-16", "replace") if is_wide else decode_text(text))
    return [keyword.rstrip("\0") for keyword in keywords]
