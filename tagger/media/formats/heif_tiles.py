"""Decodes a HEIF picture tile by tile with FFmpeg, shrinking each as it comes.

That is several times faster than libheif, and a 200-megapixel photo needs the memory of one tile.
"""

import struct

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from tagger.media.errors import DAMAGED, FormatError
from tagger.media.formats.heif_items import Item
from tagger.media.frames import frame_image
from tagger.media.pixels import reduction

_CODECS = {b"hvc1": ("hevc", b"hvcC"), b"av01": ("libdav1d", b"av1C")}


def decode_tiles(picture: Item, crop: tuple[int, int, int, int], long_side: int) -> Image.Image:
    left, top, right, bottom = crop
    factor = reduction((right - left, bottom - top), long_side)
    tiles = picture.sources or [picture]
    columns = picture.data[3] + 1 if picture.sources else 1
    tile_width, tile_height = tiles[0].size
    canvas = Image.new("RGB", (-(-(right - left) // factor), -(-(bottom - top) // factor)))
    colours = picture.properties.get(b"nclx") or tiles[0].properties.get(b"nclx")
    decoder, scaler = _TileDecoder(factor), VideoReformatter()
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        frame = decoder.decode(tile)
        if colours:
            frame.color_primaries, frame.color_trc, frame.colorspace, flags = struct.unpack_from(
                ">HHHB", colours
            )
            frame.color_range = 2 if flags & 0x80 else 1
        x, y = column * tile_width - left, row * tile_height - top
        size = (
            max(1, -(-(x + frame.width) // factor) - x // factor),
            max(1, -(-(y + frame.height) // factor) - y // factor),
        )
        canvas.paste(frame_image(frame, size, scaler), (x // factor, y // factor))
    return canvas


class _TileDecoder:
    def __init__(self, factor: int) -> None:
        # The in-loop filters smooth detail that shrinking removes anyway.
        self._options = {"err_detect": "explode"} | (
            {"skip_loop_filter": "all"} if factor > 2 else {}
        )
        self._codec: av.VideoCodecContext | None = None

    def decode(self, tile: Item) -> av.VideoFrame:
        name, setup = _CODECS[tile.kind]
        extradata = bytes(tile.properties[setup])
        if self._codec is None or self._codec.extradata != extradata:
            self._codec = av.CodecContext.create(name, "r")  # type: ignore[assignment]
            assert self._codec is not None
            self._codec.extradata = extradata
            self._codec.thread_count = 1
            self._codec.options = dict(self._options)
        frames = self._codec.decode(av.Packet(tile.data)) + self._codec.decode(None)
        self._codec.flush_buffers()
        if not frames or frames[0].is_corrupt:
            raise FormatError(DAMAGED)
        return frames[0]
