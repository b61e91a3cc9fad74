"""Where TIFF and the RAW formats keep their EXIF, XMP and IPTC."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from tagger.media.directory import Directory
from tagger.media.formats.boxes import boxes
from tagger.media.metadata import Embedded

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_VARIANTS = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0")  # Olympus and Panasonic
_CANON_BOX = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_EXIF_DIRECTORY, _GPS_DIRECTORY, _XMP, _IPTC = 0x8769, 0x8825, 0x02BC, 0x83BB
_METADATA_TAGS = (_EXIF_DIRECTORY, _GPS_DIRECTORY, _XMP, _IPTC)
_HEAD_BYTES = 1 << 20


def read_head(file: BinaryIO) -> bytes:
    """As much of a RAW file as holds its metadata: the start, unless an editor has moved it."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    if head.startswith(TIFF_SIGNATURES + _TIFF_VARIANTS) and _reach(head) > _HEAD_BYTES // 2:
        return head + file.read()
    return head


def _reach(head: bytes) -> int:
    """How far into the file its first directory and the metadata that it points to lie."""
    order = "<" if head.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(order + "I", head, 4)
        (count,) = struct.unpack_from(order + "H", head, start)
        entries = struct.iter_unpack(order + "HHII", head[start + 2 : start + 2 + 12 * count])
        ends: list[int] = [at + size for tag, _, size, at in entries if tag in _METADATA_TAGS]
        return max([int(start), *ends])
    except struct.error:
        return _HEAD_BYTES


def raw_metadata(data: bytes) -> tuple[Embedded, tuple[bytes, ...]]:
    """The blocks, and any further EXIF."""
    if data.startswith(TIFF_SIGNATURES + _TIFF_VARIANTS):
        return tiff_metadata(_as_tiff(data)), ()
    found = dict(_canon_blocks(memoryview(data))) if data[4:8] == b"ftyp" else {}
    more = found.get(b"CMT2"), _as_gps_directory(found.get(b"CMT4", b""))
    return Embedded(found.get(b"CMT1"), found.get(b"xmp")), tuple(filter(None, more))


def _canon_blocks(data: memoryview) -> Iterator[tuple[bytes, bytes]]:
    """CR3 keeps each EXIF directory as a TIFF file of its own."""
    for kind, body in boxes(data):
        if kind == b"moov":
            yield from _canon_blocks(body)
        elif kind == b"uuid" and body[:16] == _XMP_BOX:
            yield b"xmp", bytes(body[16:])
        elif kind == b"uuid" and body[:16] == _CANON_BOX:
            yield from ((name, bytes(block)) for name, block in boxes(body[16:]))


def _as_gps_directory(block: bytes) -> bytes | None:
    """Appends a first directory that points to the block's own as the GPS one."""
    if not block.startswith(b"II*\0"):
        return None
    pointer = struct.pack("<HHHI4sI", 1, _GPS_DIRECTORY, 4, 1, block[4:8], 0)
    return block[:4] + struct.pack("<I", len(block)) + block[8:] + pointer


def tiff_metadata(data: bytes) -> Embedded:
    tags = Directory(data)
    return Embedded(data, tags.raw(_XMP) or None, tags.raw(_IPTC) or None)


def _as_tiff(data: bytes) -> bytes:
    if data.startswith(TIFF_SIGNATURES):
        return data
    return (b"II*\0" if data.startswith(b"II") else b"MM\0*") + data[4:]
