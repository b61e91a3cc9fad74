"""A photo that has been read but not yet decoded."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from tagger.geometry import Box
from tagger.media.errors import FormatError, StalePreviewError, reading
from tagger.media.exif import read_exif
from tagger.media.formats.detect import read_encoded
from tagger.media.formats.encoded import EncodedImage, digest_of
from tagger.media.limits import (
    HUGE_DECODING_BYTES,
    HUGE_FILE_BYTES,
    MAX_DECODING_BYTES,
    MAX_PHOTO_BYTES,
    check_pixels,
    huge_picture_lock,
)
from tagger.media.metadata import Metadata
from tagger.media.orientation import photo_orientation
from tagger.media.partial_metadata import completed, from_legacy_fields, from_xmp
from tagger.media.pixels import ANALYSIS_SIDE, Pixels, Sharpen, turned_size, upright
from tagger.xmp.user_metadata import UserMetadata, embedded_metadata

Found = TypeVar("Found")


def _wait_quietly() -> None:
    pass


class Photo:
    def __init__(
        self, name: str, source: Path | bytes, file_size: int, sidecar: UserMetadata | None
    ) -> None:
        if file_size > MAX_PHOTO_BYTES:
            raise FormatError(
                f"{file_size // 10**6} MB is past the limit of "
                f"{MAX_PHOTO_BYTES // 10**6} MB for a photo"
            )
        self.name = name
        self._source = source
        huge_file = file_size > HUGE_FILE_BYTES
        with huge_picture_lock(_wait_quietly) if huge_file else nullcontext():
            encoded = read_encoded(source)
            _check_size(encoded, file_size)
            self.metadata = _metadata(name, encoded, sidecar)
        self._digest, self._profile = encoded.digest, encoded.embedded.icc or b""
        self._size, self._blank_digest = encoded.size, encoded.blank_digest
        self.setup = encoded.setup
        self.huge = huge_file or encoded.memory > HUGE_DECODING_BYTES
        # A huge file is read again once the lock is held, or every waiting worker would hold one.
        self._encoded = None if huge_file else encoded

    @property
    def identity(self) -> bytes:
        return self._identity(self._digest, self.metadata.orientation)

    def turned_identities(self) -> dict[int, bytes]:
        """What its identity would be in each orientation.

        Under 0 is that of an animation's blank first frame, which version 0.1 put verdicts on.
        """
        identities = {turn: self._identity(self._digest, turn) for turn in range(1, 9)}
        if self._blank_digest and self.metadata.orientation == 1:
            identities[0] = self._identity(self._blank_digest, 1)
        return identities

    def _identity(self, digest: bytes, orientation: int) -> bytes:
        return digest_of([digest, repr((self._size, orientation)).encode()])

    def ignore_thumbnail(self) -> None:
        self._encoded = self._encoded and replace(self._encoded, thumbnail=None)

    def turn(self, orientation: int) -> None:
        """To the orientation that a scan found, which may have come from a sidecar."""
        width, height = turned_size(*self._size, orientation)
        self.metadata = replace(self.metadata, width=width, height=height, orientation=orientation)

    def image(self, long_side: int, on_wait: Callable[[], None] = _wait_quietly) -> Image.Image:
        """Upright RGB from the cheapest decode with at least that long side. Never enlarged."""
        with huge_picture_lock(on_wait) if self.huge else nullcontext(), reading(self.name):
            # A copy is plain pixels. A decoder's own image keeps its state in `info`.
            image = upright(self._loaded().decode(long_side), self.metadata.orientation).copy()
        # Not applied, since that would slow scans. Whoever shows the picture can pass it on.
        image.info = {"icc_profile": self._profile} if self._profile[16:20] == b"RGB " else {}
        return image

    def pixels(
        self, long_side: int = ANALYSIS_SIDE, on_wait: Callable[[], None] = _wait_quietly
    ) -> Pixels:
        return np.asarray(self.image(long_side, on_wait))

    def look(
        self, analyse: Callable[[Pixels, Sharpen | None], Found], on_wait: Callable[[], None]
    ) -> Found:
        """Gives `analyse` the thumbnail and a way to its real pixels, or else just the picture."""
        if self._encoded and self._encoded.thumbnail:
            orientation = self.metadata.orientation
            with suppress(StalePreviewError):
                with reading(self.name):
                    image, sharpened = self._encoded.thumbnail()

                def sharpen(region: Box) -> Pixels:
                    with reading(self.name):
                        stored = sharpened(region.as_stored(orientation))
                    return np.asarray(upright(stored, orientation))

                return analyse(np.asarray(upright(image, orientation)), sharpen)
        return analyse(self.pixels(on_wait=on_wait), None)

    def _loaded(self) -> EncodedImage:
        encoded = self._encoded or read_encoded(self._source)
        if encoded.digest != self._digest:
            raise FormatError("the file changed while it was being read")
        return encoded


def _check_size(encoded: EncodedImage, file_size: int) -> None:
    check_pixels(*encoded.size)
    if (memory := encoded.memory + file_size) > MAX_DECODING_BYTES:
        raise FormatError(
            f"{encoded.size[0]} x {encoded.size[1]} pixels in this format would take "
            f"{memory / 1e9:.1f} GB to decode, past the limit of {MAX_DECODING_BYTES / 1e9} GB"
        )


def _metadata(name: str, encoded: EncodedImage, sidecar: UserMetadata | None) -> Metadata:
    embedded = encoded.embedded
    xmp = embedded_metadata(embedded.xmp)
    orientation = photo_orientation(encoded, xmp, sidecar)
    picture = Metadata("photo", *turned_size(*encoded.size, orientation), orientation)
    exif = read_exif(embedded.exif, *encoded.more_exif)
    return completed(picture, name, [exif, from_xmp(xmp, "xmp"), from_legacy_fields(embedded)])
