"""HEIC and AVIF. Of several pictures, the primary one."""

import io
import struct

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from tagger.geometry import Box
from tagger.media.errors import StalePreviewError
from tagger.media.formats.encoded import EncodedImage, digest_of, exif_block, refuse_zero_padding
from tagger.media.formats.heif_items import Item, primary_item
from tagger.media.formats.previews import Thumbnail, has_shape
from tagger.media.metadata import Embedded
from tagger.media.pixels import ANALYSIS_SIDE, as_stored, orientation_of, reduced

_TILE_KINDS = (b"hvc1", b"av01")
_ALPHA_TYPES = (b"auxiliary:alpha", b"hevc:2015:auxid:1")
_THUMBNAIL_SIDE = 224
"""The least that a thumbnail's shorter side may be: the size at which SigLIP sees a picture."""
_LOST_BYTES = 64
"""A run of this many bytes of 00 or FF is what a lost sector leaves, and no encoder writes."""
_CHECKED = [
    Box(x, y, x + 1e-6, y + 1e-6)
    for x, y in ((0.2, 0.43), (0.32, 0.76), (0.45, 0.26), (0.57, 0.6), (0.7, 0.09), (0.83, 0.93))
]
"""Spots whose tiles are always compared with the thumbnail. They cross most rows and columns."""


def read_heif(data: bytes) -> EncodedImage:
    picture = primary_item(data)
    crop, (width, height) = _crop(picture), _size(picture)
    orientation = _orientation(picture)
    tiles = picture.sources or [picture]
    tiled = _is_plain(picture)
    for tile in tiles:
        refuse_zero_padding(tile.extents[-1])

    is_worth_it = tiled and len(tiles) > 2 * len(_CHECKED) and all(map(_seems_intact, tiles))
    small = _smallest_thumbnail(picture) if is_worth_it else None

    def thumbnail() -> Thumbnail:
        from tagger.media.formats.heif_tiles import Canvas

        assert small
        try:
            image = Canvas(small, _crop(small), ANALYSIS_SIDE).draw()
        except Exception as error:  # The picture itself may be sound.
            raise StalePreviewError from error
        canvas = Canvas(picture, crop, ANALYSIS_SIDE, image)
        canvas.draw_least_likely()
        for spot in _CHECKED:
            canvas.draw(spot)
        return Thumbnail(image, canvas.draw)

    def decode(long_side: int) -> Image.Image:
        if not tiled:
            return _decode_whole(data, long_side, orientation or 1)
        from tagger.media.formats.heif_tiles import Canvas  # PyAV is slow to import

        return Canvas(picture, crop, long_side).draw()

    # A grid may be derived from further grids, or a rotated copy from a grid.
    coded = [picture, *picture.sources, *(inner for tile in tiles for inner in tile.sources)]
    digest = digest_of([repr(crop).encode(), *(part for item in coded for part in item.extents)])
    held = max(tile.size[0] * tile.size[1] for tile in tiles) if tiled else width * height
    memory = (6 if tiled else 12) * held
    return EncodedImage(
        (width, height),
        digest,
        decode,
        memory,
        _embedded(picture),
        orientation,
        thumbnail=thumbnail if small else None,
        setup=_setup(coded),
    )


def _setup(items: list[Item]) -> int:
    names = (b"hvcC", b"av1C", b"ispe", b"nclx")
    parts = [part for it in items for part in (it.kind, *map(it.properties.get, names)) if part]
    return int.from_bytes(digest_of(parts)[:7])


def _is_plain(picture: Item) -> bool:
    """Whether it is one opaque coded picture or a grid of them, as all cameras write."""
    tiles = picture.sources if picture.kind == b"grid" else [picture]
    maps = [bytes(item.properties.get(b"auxC", b"")) for item in picture.attachments(b"auxl")]
    transparent = any(alpha in kind for kind in maps for alpha in _ALPHA_TYPES)
    return not transparent and all(tile.kind in _TILE_KINDS for tile in tiles)


def _seems_intact(tile: Item) -> bool:
    """A sound thumbnail must not hide a lost tile. HEVC's units must add up to its length."""
    at, coded = 0, tile.data
    while at < len(coded) and (length := int.from_bytes(coded[at : at + 4])):
        at += 4 + length
    is_lost = any(fill * _LOST_BYTES in coded for fill in (b"\0", b"\xff"))
    return not is_lost and (at == len(coded) or tile.kind != b"hvc1")


def _smallest_thumbnail(picture: Item) -> Item | None:
    """Of those that are large enough for SigLIP."""
    usable = (
        thumbnail
        for thumbnail in picture.attachments(b"thmb")
        if _is_plain(thumbnail)
        and b"ispe" in thumbnail.properties
        and _orientation(thumbnail) == _orientation(picture)
        and min(_size(thumbnail)) >= _THUMBNAIL_SIDE
        and has_shape(_size(thumbnail), _size(picture))
    )
    return min(usable, key=_size, default=None)


def _size(picture: Item) -> tuple[int, int]:
    left, top, right, bottom = _crop(picture)
    return right - left, bottom - top


def _decode_whole(data: bytes, long_side: int, orientation: int) -> Image.Image:
    if b"avif" in data[8:32] or data[8:12] == b"avis":
        return reduced(AvifImageFile(io.BytesIO(data)), long_side)
    import pillow_heif  # loads 26 MB of libraries, which few files need

    pillow_heif.options.DECODE_THREADS = 1
    decoded = pillow_heif.open_heif(io.BytesIO(data))
    image = Image.frombytes(
        decoded.mode, decoded.size, decoded.data, "raw", decoded.mode, decoded.stride
    )
    return as_stored(reduced(image, long_side), orientation)


def _crop(picture: Item) -> tuple[int, int, int, int]:
    full_width, full_height = picture.size
    if b"clap" not in picture.properties:
        return 0, 0, full_width, full_height
    numbers = struct.unpack_from(">IIIIiIiI", picture.properties[b"clap"])
    width, height, right, down = (numbers[at] / numbers[at + 1] for at in (0, 2, 4, 6))
    left = max(0, int((full_width - width) / 2 + right))
    top = max(0, int((full_height - height) / 2 + down))
    return left, top, min(left + round(width), full_width), min(top + round(height), full_height)


def _orientation(picture: Item) -> int | None:
    turns, mirrored = 0, False
    steps = [step for step in picture.properties.items() if step[0] in (b"irot", b"imir")]
    for kind, value in steps:
        if kind == b"irot":
            turns += -value[0] if mirrored else value[0]
        else:  # swapping top and bottom is a half turn and a mirroring
            turns += 0 if value[0] & 1 else 2
            mirrored = not mirrored
    return orientation_of(turns, then_mirrored=mirrored) if steps else None


def _embedded(picture: Item) -> Embedded:
    blocks = {item.kind: item.data for item in picture.attachments(b"cdsc")}
    profile = picture.properties.get(b"prof") or picture.properties.get(b"rICC") or b""
    return Embedded(
        exif_block(blocks.get(b"Exif", b"")), blocks.get(b"mime"), icc=bytes(profile) or None
    )
