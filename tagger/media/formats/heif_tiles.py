"""Decodes a HEIF picture tile by tile with FFmpeg, shrinking each as it comes.

That is several times faster than libheif, and a 200-megapixel photo needs the memory of one tile.
"""

import struct

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from tagger.geometry import WHOLE, Box
from tagger.media.errors import DAMAGED, FormatError, StalePreviewError
from tagger.media.formats.heif_items import Item
from tagger.media.formats.previews import looks_alike
from tagger.media.frames import frame_image
from tagger.media.pixels import reduction

_CODECS = {b"hvc1": ("hevc", b"hvcC"), b"av01": ("libdav1d", b"av1C")}


class Canvas:
    """A picture, shrunk. A tile is decoded when it is first asked for."""

    def __init__(
        self,
        picture: Item,
        crop: tuple[int, int, int, int],
        long_side: int,
        thumbnail: Image.Image | None = None,
    ) -> None:
        """thumbnail: it shows where no tile has been decoded, and each must look like it."""
        left, top, right, bottom = crop
        self._factor = reduction((right - left, bottom - top), long_side)
        size = -(-(right - left) // self._factor), -(-(bottom - top) // self._factor)
        self._is_checked = thumbnail is not None
        self._image = thumbnail.resize(size) if thumbnail else Image.new("RGB", size)
        tiles = picture.sources or [picture]
        columns = picture.data[3] + 1 if picture.sources else 1
        width, height = self._tile_size = tiles[0].size
        self._waiting = {
            (index % columns * width - left, index // columns * height - top): tile
            for index, tile in enumerate(tiles)
        }
        self._colours = picture.properties.get(b"nclx") or tiles[0].properties.get(b"nclx")
        self._decoder, self._scaler = _TileDecoder(self._factor), VideoReformatter()

    def draw(self, region: Box = WHOLE) -> Image.Image:
        """The whole picture, once the tiles in this region of it have been decoded."""
        width, height = (side * self._factor for side in self._image.size)
        across, down = self._tile_size
        for x, y in list(self._waiting):
            if region.overlap(
                Box(x / width, y / height, (x + across) / width, (y + down) / height)
            ):
                self._paste(self._waiting.pop((x, y)), x, y)
        return self._image

    def draw_least_likely(self) -> None:
        """Decodes the tile with the fewest bytes for the detail that the thumbnail shows there.

        A tile that was blacked out has next to none.
        """
        edges = np.abs(np.diff(np.asarray(self._image.convert("L"), np.int16)))
        across, down = self._tile_size

        def detail_per_byte(place: tuple[int, int]) -> float:
            x, y = place
            left, top, right, bottom = (
                max(it, 0) // self._factor for it in (x, y, x + across, y + down)
            )
            coded = sum(map(len, self._waiting[place].extents))
            return float(edges[top:bottom, left:right].sum()) / max(coded, 1)

        if place := max(self._waiting, key=detail_per_byte, default=None):
            self._paste(self._waiting.pop(place), *place)

    def _paste(self, tile: Item, x: int, y: int) -> None:
        frame, factor = self._decoder.decode(tile), self._factor
        if self._colours:
            frame.color_primaries, frame.color_trc, frame.colorspace, flags = struct.unpack_from(
                ">HHHB", self._colours
            )
            frame.color_range = 2 if flags & 0x80 else 1
        left, top = x // factor, y // factor
        right, bottom = -(-(x + frame.width) // factor), -(-(y + frame.height) // factor)
        width, height = self._image.size
        shown = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
        before = self._image.crop(shown)
        self._image.paste(
            frame_image(frame, (right - left, bottom - top), self._scaler), (left, top)
        )
        if self._is_checked and not looks_alike(before, self._image.crop(shown)):
            raise StalePreviewError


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
