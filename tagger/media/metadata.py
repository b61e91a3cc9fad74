"""A file's metadata, parsed and unparsed."""

from dataclasses import dataclass
from datetime import datetime

from tagger.media.kinds import Kind


@dataclass(frozen=True, slots=True)
class Metadata:
    kind: Kind
    width: int
    height: int
    """Upright and full size."""
    orientation: int = 1
    """How the stored pixels are turned upright, numbered as in EXIF."""
    taken: datetime | None = None
    """On the camera's clock, with no time zone."""
    camera: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    duration: float | None = None
    keywords: tuple[str, ...] = ()
    rating: int | None = None


@dataclass(frozen=True, slots=True)
class Embedded:
    """The blocks of metadata in a file, unparsed."""

    exif: bytes | None = None
    """In TIFF layout. For a TIFF or a RAW built on it, this is the file or its start."""
    xmp: bytes | None = None
    iptc: bytes | None = None
    """IIM records."""
    icc: bytes | None = None
