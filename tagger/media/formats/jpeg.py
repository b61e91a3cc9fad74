"""JPEG, and the files that start with one: MPO, Motion Photos and Ultra HDR."""

import re

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from tagger.media.errors import CUT_OFF, FormatError
from tagger.media.formats.encoded import EncodedImage, as_file, digest_of, refuse_zero_padding
from tagger.media.formats.jpeg_header import START_OF_SCAN, read_header
from tagger.media.pixels import reduced, reduction

_SEARCH_BYTES = 1 << 18
_FILLS = (128, (128, 128, 128))
_ANY_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")  # but those that lie within a scan


def read_jpeg(data: bytes) -> EncodedImage:
    if not (header := read_header(data)):
        raise FormatError(CUT_OFF)
    end = _end_of_image(data, header.scan)
    # The decoder sees no metadata, so none can trip it.
    bare = b"".join([b"\xff\xd8", header.tables, memoryview(data)[header.scan : end]])
    opened = JpegImageFile(as_file(bare))
    first_scan = 2 + len(header.tables)
    if end is None and _end_of_scans(bare, first_scan, opened) is None:
        refuse_zero_padding(data)

    def decode(long_side: int) -> Image.Image:
        try:
            return _decode(bare, long_side)
        except OSError:
            # Some phones leave out the end marker, and the decoder then trips over their trailer.
            stop = _end_of_scans(bare, first_scan, opened)
            if stop is None or not _is_whole(closed := bare[:stop] + b"\xff\xd9"):
                raise
            return _decode(closed, long_side)

    return EncodedImage(opened.size, digest_of([bare]), decode, _memory(opened), header.embedded)


def _decode(jpeg: bytes, long_side: int) -> Image.Image:
    image = JpegImageFile(as_file(jpeg))
    image.decodermaxblock = len(jpeg)  # near the end of each block, libjpeg takes a slow path
    factor = min(reduction(image.size, long_side), *image.size)
    image.draft(None, (image.width // factor, image.height // factor))
    # Where the data stops at a marker, libjpeg fills the rest with grey and carries on.
    if image.getpixel((image.width - 1, image.height - 1)) in _FILLS and not _is_whole(jpeg):
        raise FormatError(CUT_OFF)
    return reduced(image, long_side)


def _end_of_scans(jpeg: bytes, at: int, image: JpegImageFile) -> int | None:
    """Where the first marker after the last scan is. None if the data stops before one."""
    lacking = 64 * len(image.layer)  # coefficients that no scan has given in full yet
    while found := _ANY_MARKER.search(jpeg, at):
        if lacking <= 0:
            return found.start()
        at = found.end() + int.from_bytes(jpeg[found.end() : found.end() + 2])
        if found[0][1] == START_OF_SCAN and found.end() + 6 < at <= len(jpeg):
            first, last, bits = jpeg[at - 3 : at] if image.info.get("progressive") else (0, 63, 0)
            lacking -= 0 if bits & 15 else jpeg[found.end() + 2] * (last - first + 1)
    return None


def _end_of_image(data: bytes, start: int) -> int | None:
    """Just past the first FF D9. NumPy finds it ten times faster than `bytes.find`."""
    octets = np.frombuffer(data, np.uint8)
    for at in range(start, len(data) - 1, _SEARCH_BYTES):
        block = octets[at : at + _SEARCH_BYTES + 1]
        ends = block[:-1] == 0xFF
        ends &= block[1:] == 0xD9  # in place, which takes half the time
        if ends[first := int(ends.argmax())]:
            return at + first + 2
    return None


def _is_whole(jpeg: bytes) -> bool:
    import av  # slow to import, and seldom needed

    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode", "lowres": "3"}
    try:
        decoder.decode(av.Packet(jpeg))
    except av.FFmpegError as error:  # any other error says only that FFmpeg lacks some feature
        return not isinstance(error, av.InvalidDataError)
    return True


def _memory(image: JpegImageFile) -> int:
    pixels = image.width * image.height
    if not image.info.get("progressive"):
        return pixels // 16
    # A progressive decoder holds every coefficient, whatever scale it is asked for.
    samples = [across * down for _, across, down, _ in image.layer]
    return pixels // 16 + 2 * pixels * sum(samples) // max(samples)
