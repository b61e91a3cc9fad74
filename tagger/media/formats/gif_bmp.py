"""GIF and BMP."""

import re

from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile

from tagger.media.formats.animation import past_blank_start
from tagger.media.formats.encoded import EncodedImage, as_file, digest_of
from tagger.media.metadata import Embedded
from tagger.media.pixels import reduced

_GIF_XMP = re.compile(rb"\x21\xff\x0bXMP DataXMP([^\x01]*)\x01")


def read_gif(data: bytes) -> EncodedImage:
    header = GifImageFile(as_file(data))
    start = end = header.tile[0].offset
    while end < len(data) and data[end]:
        end += data[end] + 1
    palette = bytes(header.palette.palette) if header.palette else b""
    xmp = _GIF_XMP.search(data)
    first = EncodedImage(
        header.size,
        digest_of([palette, data[start:end]]),
        lambda long_side: reduced(GifImageFile(as_file(data)), long_side),
        2 * header.width * header.height,
        Embedded(xmp=xmp[1] if xmp else None),
    )
    return past_blank_start(first, lambda: GifImageFile(as_file(data)))


def read_bmp(data: bytes) -> EncodedImage:
    width, height = BmpImageFile(as_file(data)).size
    return EncodedImage(
        (width, height),
        digest_of([data]),
        lambda long_side: reduced(BmpImageFile(as_file(data)), long_side),
        4 * width * height,
    )
