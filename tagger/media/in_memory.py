"""Turns a script's array or PIL image into a file's bytes, so that it is read like any photo."""

import io

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from tagger.base.errors import UsageError
from tagger.media.errors import reading
from tagger.media.limits import check_pixels

NAME = "<image>"

_KEPT_MODES = ("L", "RGB", "RGBA", "CMYK", "I;16", "I", "F")


def as_file(picture: Image.Image | ArrayLike) -> bytes:
    """An uncompressed TIFF: it is quick to write, and loses nothing."""
    image = picture if isinstance(picture, Image.Image) else _from_array(picture)
    with reading(NAME):
        check_pixels(*image.size)
        image = ImageOps.exif_transpose(image)
        if image.mode not in _KEPT_MODES:
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.save(out := io.BytesIO(), "TIFF", compression="raw")
    return out.getvalue()


def _from_array(picture: ArrayLike) -> Image.Image:
    if not hasattr(picture, "__array__"):
        raise UsageError(f"Give a path, a PIL image or an array, not {type(picture).__name__}")
    array = np.asarray(picture)
    if array.shape[2:] not in ((), (1,), (3,), (4,)) or array.ndim < 2 or not array.size:
        raise UsageError(f"An array must be height x width (x 1, 3 or 4), not {array.shape}")
    if array.dtype == np.uint16:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = np.rint(array * 255).astype(np.uint8)
    elif array.dtype != np.uint8:
        raise UsageError(
            "An array must hold uint8, uint16, or floats from 0 to 1, "
            f"not {array.dtype} from {array.min()} to {array.max()}"
        )
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
