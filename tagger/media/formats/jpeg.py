"""JPEG, and the files that start with one: MPO, Motion Photos and Ultra HDR."""

import io

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from tagger.media.formats.jpeg_header import read_header
from tagger.media.formats.still import Still, check_filled, digest_of
from tagger.media.limits import CUT_OFF, FormatError
from tagger.media.pixels import reduced, reduction

_SEARCH_BYTES = 1 << 18
_FILLS = (128, (128, 128, 128))


def read_jpeg(data: bytes) -> Still:
    if not (header := read_header(data)):
        raise FormatError(CUT_OFF)
    end = _end_of_image(data, header.scan)
    if end is None:
        check_filled(data)
    # The decoder sees no metadata, so none can trip it.
    bare = b"".join([b"\xff\xd8", header.tables, memoryview(data)[header.scan : end]])
    opened = JpegImageFile(io.BytesIO(bare))

    def decode(long_side: int) -> Image.Image:
        image = JpegImageFile(io.BytesIO(bare))
        image.decodermaxblock = len(bare)  # near the end of each block, libjpeg takes a slow path
        factor = min(reduction(image.size, long_side), *image.size)
        image.draft(None, (image.width // factor, image.height // factor))
        # Where the data stops at a marker, libjpeg fills the rest with grey and carries on.
        if image.getpixel((image.width - 1, image.height - 1)) in _FILLS and not _is_whole(bare):
            raise FormatError(CUT_OFF)
        return reduced(image, long_side)

    return Still(opened.size, digest_of([bare]), decode, _memory(opened), header.embedded)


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
    import av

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
