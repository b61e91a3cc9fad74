"""A photo whose header has been read but not its pixels: what every format's reader returns."""

import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import BinaryIO

import xxhash
from PIL import Image

from tagger.media.errors import CUT_OFF, FormatError
from tagger.media.formats.previews import Thumbnail
from tagger.media.metadata import Embedded

_UNFILLED = bytes(256)
_TIFF_HEADER = re.compile(rb"II\*\0|MM\0\*")


@dataclass(frozen=True, slots=True)
class EncodedImage:
    size: tuple[int, int]
    """As stored."""
    digest: bytes
    """Of the coded picture alone, so that editing metadata leaves it as it is."""
    decode: Callable[[int], Image.Image]
    """The picture as stored, in RGB, with at least the given long side if it has that."""
    memory: int
    """About how many bytes decoding takes."""
    embedded: Embedded = field(default_factory=Embedded)
    orientation: int | None = None
    """Where the format has its own, which outranks that of EXIF."""
    more_exif: tuple[bytes, ...] = ()
    thumbnail: Callable[[], Thumbnail] | None = None
    """It, and what it gives, may raise `StalePreviewError`."""
    setup: int = 0
    """A hash of what else the decoder needs, where `digest` leaves that out."""
    blank_digest: bytes | None = None
    """Of an animation's blank first frame, where `digest` is of a later one."""


def as_file(data: bytes) -> BinaryIO:
    """Given a bare `BytesIO`, Pillow 13.1 copies the whole of it to learn its length."""
    return io.BufferedReader(io.BytesIO(data))


def refuse_zero_padding(coded: bytes | memoryview) -> None:
    """An unfinished copy of a preallocated file ends in zeros, which some decoders accept."""
    if coded[-len(_UNFILLED) :] == _UNFILLED:
        raise FormatError(CUT_OFF)


def exif_block(wrapped: bytes) -> bytes | None:
    """Without the offset or the label that some writers put before it."""
    found = _TIFF_HEADER.search(wrapped)
    return wrapped[found.start() :] if found else None


def digest_of(pieces: Iterable[bytes | memoryview]) -> bytes:
    digest = xxhash.xxh3_128()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
