"""Upright JPEGs that tell nothing of the original but its colours, and so can be shared."""

import io

from PIL import Image

from tagger.media.opening import Media
from tagger.media.photo import Photo


def picture_of(media: Media, long_side: int, time: float | None = None) -> Image.Image:
    """Upright RGB that fits `long_side`. Of a video, the frame at `time`, or an early one."""
    image = media.image(long_side) if isinstance(media, Photo) else media.image(long_side, time)
    return fitted(image, long_side)


def fitted(image: Image.Image, long_side: int) -> Image.Image:
    if (scale := long_side / max(image.size)) >= 1:
        return image
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    # Lanczos would take longer than decoding the photo.
    return image.resize(size, Image.Resampling.HAMMING, reducing_gap=1)


def as_jpeg(image: Image.Image, long_side: int) -> bytes:
    """Keeps the colour profile, without which wide-gamut photos look dull, and nothing else."""
    profile, encoded = image.info.get("icc_profile"), io.BytesIO()
    fitted(image, long_side).save(encoded, "JPEG", quality=85, icc_profile=profile, comment=b"")
    return encoded.getvalue()
