"""WebP."""

import io
import struct

from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from tagger.media.errors import CUT_OFF, FormatError
from tagger.media.formats.animation import past_blank_start
from tagger.media.formats.encoded import EncodedImage, digest_of, exif_block, refuse_zero_padding
from tagger.media.metadata import Embedded
from tagger.media.pixels import reduced

_PICTURE_CHUNKS = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF")


def read_webp(data: bytes) -> EncodedImage:
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise FormatError(CUT_OFF)
    picture: list[memoryview] = []
    blocks: dict[bytes, bytes] = {}
    at = 12
    while at + 8 <= end:
        kind, length = struct.unpack_from("<4sI", data, at)
        body = memoryview(data)[at + 8 : at + 8 + length]
        if kind == b"VP8 ":
            refuse_zero_padding(body)
        if kind in _PICTURE_CHUNKS:
            picture.append(body)
        else:
            blocks[kind] = bytes(body)
        at += 8 + length + length % 2
    width, height = WebPImageFile(io.BytesIO(data)).size

    def decode(long_side: int) -> Image.Image:
        return reduced(WebPImageFile(io.BytesIO(data)), long_side)

    embedded = Embedded(
        exif_block(blocks.get(b"EXIF", b"")), blocks.get(b"XMP "), icc=blocks.get(b"ICCP")
    )
    first = EncodedImage((width, height), digest_of(picture), decode, 16 * width * height, embedded)
    return past_blank_start(first, lambda: WebPImageFile(io.BytesIO(data)))
