"""A JPEG's segments before its coded pixels: tables and metadata."""

import re
from dataclasses import dataclass

from tagger.media.formats.encoded import exif_block
from tagger.media.iptc import iptc_records
from tagger.media.metadata import Embedded
from tagger.xmp.packet import with_extension

SIGNATURE = b"\xff\xd8\xff"
START_OF_SCAN = 0xDA
_APP0, _ADOBE = 0xE0, 0xEE
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")
_EXIF = b"Exif\0"
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_ICC = b"ICC_PROFILE\0"
_PHOTOSHOP = b"Photoshop 3.0\0"


@dataclass(frozen=True, slots=True)
class JpegHeader:
    tables: bytes
    """The segments that decoding needs."""
    embedded: Embedded
    scan: int
    """Where the coded pixels start."""


def read_header(data: bytes) -> JpegHeader | None:
    """None where the data ends first."""
    tables: list[bytes] = []
    segments: list[bytes] = []
    at = 2
    while found := _MARKER.search(data, at):
        marker, body = found[1][0], found.end() + 2
        if marker == START_OF_SCAN:
            return JpegHeader(b"".join(tables), _embedded(segments), found.start())
        at = max(body, found.end() + int.from_bytes(data[found.end() : body]))
        if marker < _APP0 or marker == _ADOBE:
            tables.append(data[found.start() : at])
        else:
            segments.append(data[body:at])
    return None


@dataclass(frozen=True, slots=True)
class JpegParts:
    """Together they hold every byte of a file."""

    xmp: bytes | None
    segments: frozenset[bytes]
    """The others before the coded pixels."""
    rest: bytes


def split_jpeg(data: bytes) -> JpegParts:
    at, xmp, segments = 2, None, set()
    while (found := _MARKER.match(data, at)) and found[1][0] != START_OF_SCAN:
        body = found.end() + 2
        end = max(body, found.end() + int.from_bytes(data[found.end() : body]))
        if xmp is None and data.startswith(_XMP, body):
            xmp = data[body + len(_XMP) : end]
        else:
            segments.add(data[at:end])
        at = end
    return JpegParts(xmp, frozenset(segments), data[at:])


def _embedded(segments: list[bytes]) -> Embedded:
    def starting(prefix: bytes) -> list[bytes]:
        return [it[len(prefix) :] for it in segments if it.startswith(prefix)]

    xmp = next(iter(starting(_XMP)), None)
    if xmp and (pieces := starting(_MORE_XMP)):
        xmp = with_extension(xmp, pieces)
    return Embedded(
        exif=exif_block(b"".join(part[1:] for part in starting(_EXIF))),
        xmp=xmp,
        iptc=iptc_records(b"".join(starting(_PHOTOSHOP))),
        icc=b"".join(part[2:] for part in sorted(starting(_ICC))) or None,
    )
