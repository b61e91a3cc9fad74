"""Camera RAW, through its embedded preview where that will do."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import rawpy
from PIL import Image

from tagger.media.errors import FormatError
from tagger.media.formats.encoded import EncodedImage, digest_of
from tagger.media.formats.jpeg import read_jpeg
from tagger.media.formats.raw_metadata import raw_metadata
from tagger.media.limits import check_pixels
from tagger.media.pixels import ANALYSIS_SIDE, reduced

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # by LibRaw's `flip`


def read_raw(data: bytes, path: Path | None = None) -> EncodedImage | None:
    """None where LibRaw does not take it for a RAW file. Given a path, `data` is its start."""

    def opened() -> Any:
        return rawpy.imread(str(path) if path else io.BytesIO(data))

    try:
        raw = opened()
    except (rawpy.LibRawError, UnicodeError):
        return None
    with raw:
        sizes = raw.sizes
        size = sizes.crop_width or sizes.width, sizes.crop_height or sizes.height
        check_pixels(sizes.raw_width, sizes.raw_height)
        preview = _preview(raw)
        usable = preview if preview and _can_replace(preview, size) else None
        digest = usable.digest if usable else digest_of([raw.raw_image.tobytes()])

    def decode(long_side: int) -> Image.Image:
        if usable:
            return usable.decode(long_side)
        with opened() as raw:
            pixels = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
        return reduced(Image.fromarray(pixels.squeeze()), long_side)

    embedded, more_exif = raw_metadata(data)
    if preview and preview.embedded.exif:
        more_exif += (preview.embedded.exif,)
        if not embedded.exif:  # Fujifilm keeps all metadata in the preview
            embedded = preview.embedded
    memory = usable.memory if usable else 10 * sizes.raw_width * sizes.raw_height
    return EncodedImage(
        size, digest, decode, memory, embedded, _ORIENTATIONS[sizes.flip & 7], more_exif
    )


def _preview(raw: Any) -> EncodedImage | None:
    with suppress(rawpy.LibRawError, FormatError, SyntaxError, OSError):
        thumbnail = raw.extract_thumb()
        if thumbnail.format == rawpy.ThumbFormat.JPEG:
            return read_jpeg(thumbnail.data)
        image = Image.fromarray(thumbnail.data.squeeze())
        digest = digest_of([image.tobytes()])
        return EncodedImage(image.size, digest, lambda long_side: reduced(image, long_side), 0)
    return None


def _can_replace(preview: EncodedImage, size: tuple[int, int]) -> bool:
    """An editor's cropped or turned preview would put the boxes in the wrong place."""
    stretch = preview.size[0] / preview.size[1] / (size[0] / size[1])
    return max(preview.size) >= ANALYSIS_SIDE and abs(stretch - 1) < 0.03
