"""TIFF. Of several pages, the first."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from PIL import Image
from PIL import TiffImagePlugin as Tiff
from PIL.ExifTags import Base as Tag

from tagger.media.errors import CUT_OFF, DAMAGED, FormatError
from tagger.media.formats.encoded import EncodedImage, as_file, digest_of
from tagger.media.formats.raw_metadata import tiff_metadata
from tagger.media.pixels import reduced, reduced_in_bands

_RAW_MARKS = (b"CR\x02", b"IIII", b"MMMM")  # Canon and Phase One
_RGB, _CIE_LAB, _ICC_LAB = 2, 8, 9


class _TiffFile(Tiff.TiffImageFile):
    """Pillow opens only one kind of Lab. This opens all as RGB, with the channels unconverted."""

    def _setup(self) -> None:
        colours = self.tag_v2.get(Tag.PhotometricInterpretation)
        is_lab = colours in (_CIE_LAB, _ICC_LAB)
        if is_lab:
            self.tag_v2[Tag.PhotometricInterpretation] = _RGB
        super()._setup()
        if is_lab:
            self.tag_v2[Tag.PhotometricInterpretation] = colours


def is_plain_tiff(data: bytes) -> bool:
    """Most RAW files are TIFFs too, and LibRaw takes some true TIFFs for RAW."""
    with suppress(Exception):
        tags = _TiffFile(as_file(data)).tag_v2
        return not _is_thumbnail(data, tags) and Tag.SubIFDs not in tags
    return False


def _is_thumbnail(data: bytes, tags: Tiff.ImageFileDirectory_v2) -> bool:
    reduced_size = tags.get(Tag.NewSubfileType, 0) & 1
    return reduced_size or Tag.DNGVersion in tags or data.startswith(_RAW_MARKS, 8)


def read_tiff(data: bytes) -> EncodedImage:
    header = _TiffFile(as_file(data))
    tags = header.tag_v2
    if _is_thumbnail(data, tags):
        raise FormatError("this RAW file is cut off, damaged or of a kind that LibRaw cannot read")
    width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    starts = tags.get(Tag.StripOffsets) or tags[Tag.TileOffsets]
    lengths = (
        tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts) or [len(data) - starts[0]]
    )
    if not all(isinstance(number, int) for number in (*starts, *lengths)):
        raise FormatError(DAMAGED)
    strips = list(zip(starts, lengths, strict=False))
    if any(start + length > len(data) for start, length in strips):
        raise FormatError(CUT_OFF)

    row_bytes = _bytes_of_a_plain_row(header)

    def band(top: int, bottom: int) -> Image.Image:
        rows = data[starts[0] + top * row_bytes : starts[0] + bottom * row_bytes]
        return Image.frombytes("RGB", (width, bottom - top), rows, "raw", header.tile[0].args)

    def decode(long_side: int) -> Image.Image:
        if row_bytes:
            return reduced_in_bands((width, height), band, long_side)
        image = _TiffFile(as_file(data))
        _leave_as_stored(image)
        if (colours := tags.get(Tag.PhotometricInterpretation)) in (_CIE_LAB, _ICC_LAB):
            return reduced_in_bands((width, height), partial(_lab_band, image, colours), long_side)
        return reduced(image, long_side)

    coded = (memoryview(data)[start : start + length] for start, length in strips)
    colours = repr([tags.get(Tag.PhotometricInterpretation), tags.get(Tag.ColorMap)]).encode()
    memory = 0 if row_bytes else 4 * width * height
    if tags.get(Tag.Compression, 1) != 1:  # libtiff unpacks a whole strip at a time
        memory += width * height * sum(tags.get(Tag.BitsPerSample, [1])) // (8 * len(strips))
    return EncodedImage(
        (width, height),
        digest_of([colours, *coded]),
        decode,
        memory,
        replace(tiff_metadata(data), icc=tags.get(Tiff.ICCPROFILE)),
    )


def _lab_band(image: Image.Image, colours: int, top: int, bottom: int) -> Image.Image:
    lab = np.array(image.crop((0, top, image.width, bottom)))[..., :3]
    if colours == _ICC_LAB:  # its a and b count from 128, where CIE's are signed
        lab[..., 1:] ^= 128
    return Image.frombytes("LAB", (image.width, bottom - top), lab.tobytes())


def _bytes_of_a_plain_row(image: Tiff.TiffImageFile) -> int:
    """Zero unless it is uncompressed RGB in one run of rows, as scanners and stitchers write."""
    tags, strips = image.tag_v2, image.tile
    size: int = tags[Tag.ImageWidth] * sum(tags.get(Tag.BitsPerSample, [1])) // 8
    is_plain = (
        image.mode == "RGB"
        and tags.get(Tag.PhotometricInterpretation) == _RGB
        and strips[0].codec_name == "raw"
        and len(tags[Tag.BitsPerSample]) == tags.get(Tag.SamplesPerPixel)
        and tags.get(Tag.PlanarConfiguration, 1) == 1
        and Tag.StripOffsets in tags
        and all(b.offset - a.offset == size * tags[Tag.RowsPerStrip] for a, b in pairwise(strips))
    )
    return size if is_plain else 0


def _leave_as_stored(image: Tiff.TiffImageFile) -> None:
    """Pillow would turn the picture at full size, in a second copy."""
    image.getexif()[Tag.Orientation] = 1
    image._size = image.tag_v2[Tag.ImageWidth], image.tag_v2[Tag.ImageLength]
