"""PNG."""

import struct
import zlib
from contextlib import suppress

from PIL.PngImagePlugin import PngImageFile

from tagger.media.errors import CUT_OFF, DAMAGED, FormatError
from tagger.media.formats.animation import past_blank_start
from tagger.media.formats.encoded import EncodedImage, as_file, digest_of, exif_block
from tagger.media.iptc import iptc_records
from tagger.media.metadata import Embedded
from tagger.media.pixels import reduced

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_ANIMATION_CHUNKS = (b"acTL", b"fcTL", b"fdAT")
_MAX_TEXT_BYTES = 16_000_000
_XMP = b"XML:com.adobe.xmp"
_PROFILE = b"Raw profile type "  # ImageMagick's and ExifTool's way to carry other blocks


def read_png(data: bytes) -> EncodedImage:
    picture: list[bytes | memoryview] = [SIGNATURE]
    animation = picture.copy()
    blocks: dict[bytes, bytes] = {}
    at, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        if at + 12 > len(data):
            raise FormatError(CUT_OFF)
        length, kind = struct.unpack_from(">I4s", data, at)
        if not kind.isalpha():
            raise FormatError(DAMAGED)
        chunk = memoryview(data)[at : at + length + 12]
        if kind in _PICTURE_CHUNKS:
            picture.append(chunk)
            animation.append(chunk)
        elif kind in _ANIMATION_CHUNKS:
            animation.append(chunk)
        elif kind == b"eXIf":
            blocks[b"exif"] = bytes(chunk[8:-4])
        elif kind in (b"tEXt", b"zTXt", b"iTXt", b"iCCP"):
            with suppress(ValueError, IndexError, zlib.error):
                blocks = _text_block(kind, bytes(chunk[8:-4])) | blocks
        at += len(chunk)
    bare = b"".join(picture)
    width, height = PngImageFile(as_file(bare)).size
    exif = blocks.get(b"exif") or blocks.get(b"APP1", b"")
    first = EncodedImage(
        (width, height),
        digest_of([bare]),
        lambda long_side: reduced(PngImageFile(as_file(bare)), long_side),
        4 * width * height,
        Embedded(
            exif_block(exif),
            blocks.get(b"xmp"),
            iptc_records(blocks.get(b"iptc") or blocks.get(b"8bim", b"")),
            blocks.get(b"icc"),
        ),
    )
    if len(animation) == len(picture):
        return first
    return past_blank_start(first, lambda: PngImageFile(as_file(b"".join(animation))))


def _text_block(kind: bytes, body: bytes) -> dict[bytes, bytes]:
    keyword, _, text = body.partition(b"\0")
    if kind == b"iCCP":
        return {b"icc": zlib.decompressobj().decompress(text[1:], _MAX_TEXT_BYTES)}
    if keyword != _XMP and not keyword.startswith(_PROFILE):
        return {}
    compressed = kind == b"zTXt" or (kind == b"iTXt" and text[0] == 1)
    if kind != b"tEXt":
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[2]
    if compressed:
        text = zlib.decompressobj().decompress(text, _MAX_TEXT_BYTES)
    if keyword == _XMP:
        return {b"xmp": text}
    _, _, digits = text.split(None, 2)
    return {keyword.removeprefix(_PROFILE): bytes.fromhex(digits.decode())}
