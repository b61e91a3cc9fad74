"""A photo that has been read but not yet decoded."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from PIL import Image

from tagger.media.capture import described
from tagger.media.exif import read_exif, read_orientation
from tagger.media.formats.detect import read_still
from tagger.media.formats.still import Still, digest_of
from tagger.media.limits import (
    HUGE_DECODING_BYTES,
    HUGE_FILE_BYTES,
    MAX_DECODING_BYTES,
    MAX_PHOTO_BYTES,
    FormatError,
    check_pixels,
    reading,
)
from tagger.media.metadata import Metadata
from tagger.media.pixels import ANALYSIS_SIDE, Pixels, turned_size, upright
from tagger.media.turns import turn


def _wait_quietly() -> None:
    pass


class Photo:
    def __init__(self, name: str, source: Path | bytes, file_size: int) -> None:
        if file_size > MAX_PHOTO_BYTES:
            raise FormatError(
                f"{file_size // 10**6} MB is past the limit of "
                f"{MAX_PHOTO_BYTES // 10**6} MB for a photo"
            )
        self.name = name
        self._source = source
        huge_file = file_size > HUGE_FILE_BYTES
        with turn(_wait_quietly) if huge_file else nullcontext():
            still = read_still(source)
            _check_size(still, file_size)
            self.metadata = _metadata(still)
        self._digest, self._profile = still.digest, still.embedded.icc or b""
        self.identity = digest_of(
            [still.digest, repr((still.size, self.metadata.orientation)).encode()]
        )
        self.huge = huge_file or still.memory > HUGE_DECODING_BYTES
        # A huge file is read again at its turn, or every waiting worker would hold one.
        self._still = None if huge_file else still

    def image(self, long_side: int, on_wait: Callable[[], None] = _wait_quietly) -> Image.Image:
        """Upright RGB from the cheapest decode with at least that long side. Never enlarged."""
        with turn(on_wait) if self.huge else nullcontext(), reading(self.name):
            image = upright(self._loaded().decode(long_side), self.metadata.orientation)
        # Not applied, since that would slow scans. Whoever shows the picture can pass it on.
        image.info = {"icc_profile": self._profile} if self._profile[16:20] == b"RGB " else {}
        return image

    def pixels(
        self, long_side: int = ANALYSIS_SIDE, on_wait: Callable[[], None] = _wait_quietly
    ) -> Pixels:
        return np.asarray(self.image(long_side, on_wait))

    def _loaded(self) -> Still:
        still = self._still or read_still(self._source)
        if still.digest != self._digest:
            raise FormatError("the file changed while it was being read")
        return still


def _check_size(still: Still, file_size: int) -> None:
    check_pixels(*still.size)
    if (memory := still.memory + file_size) > MAX_DECODING_BYTES:
        raise FormatError(
            f"{still.size[0]} x {still.size[1]} pixels in this format would take "
            f"{memory / 1e9:.1f} GB to decode, past the limit of {MAX_DECODING_BYTES / 1e9} GB"
        )


def _metadata(still: Still) -> Metadata:
    orientation = still.orientation or read_orientation(still.embedded.exif)
    picture = Metadata("photo", *turned_size(*still.size, orientation), orientation)
    return described(picture, read_exif(still.embedded.exif, *still.more_exif), still.embedded)
