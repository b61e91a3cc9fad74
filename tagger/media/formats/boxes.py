"""The nested boxes that HEIF, AVIF, CR3, JPEG XL and MP4 are all made of."""

import struct
from collections.abc import Iterator
from typing import BinaryIO


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each box's type and body. The body of a box that is cut off comes short."""
    at = 0
    while header := _header(bytes(data[at : at + 16]), len(data) - at):
        kind, body, size = header
        yield kind, data[at + body : at + size]
        at += size


def boxes_in_file(file: BinaryIO, at: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type, and where its body starts and says that it ends. No body is read."""
    while at < end:
        file.seek(at)
        if not (header := _header(file.read(16), end - at)):
            return
        kind, body, size = header
        yield kind, at + body, at + size
        at += size


def _header(head: bytes, remaining: int) -> tuple[bytes, int, int] | None:
    """The type, the header's length and the whole length of the box that starts with `head`."""
    if len(head) < 8:
        return None
    size, kind = struct.unpack_from(">I4s", head)
    if size == 1:
        size = int.from_bytes(head[8:16])
        return (kind, 16, size) if size >= 16 else None
    return (kind, 8, size or remaining) if size == 0 or size >= 8 else None


class Fields:
    """Reads big-endian numbers one after another."""

    def __init__(self, data: memoryview) -> None:
        self.rest = data

    def number(self, size: int) -> int:
        if size > len(self.rest):
            raise EOFError("a box ends early")
        value = int.from_bytes(self.rest[:size])
        self.rest = self.rest[size:]
        return value

    def version_and_flags(self) -> tuple[int, int]:
        return self.number(1), self.number(3)
