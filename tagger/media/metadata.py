"""A file's metadata, parsed and unparsed."""

from dataclasses import dataclass, field
from datetime import datetime

from tagger.faces.face import Face
from tagger.media.dates import Date, Position, Precision, Source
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
    """Local time, with no time zone. Of a partial date, its first moment."""
    camera: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    duration: float | None = None
    keywords: tuple[str, ...] = ()
    rating: int | None = None
    labels: tuple[str, ...] = ()
    """Colour labels, in lower case."""
    description: str | None = None
    taken_source: Source | None = None
    taken_precision: Precision | None = None
    faces: tuple[Face, ...] = ()

    @property
    def date(self) -> Date | None:
        source, precision = self.taken_source or "exif", self.taken_precision or "second"
        return Date(self.taken, source, precision) if self.taken else None

    @property
    def position(self) -> Position | None:
        known = self.latitude is not None and self.longitude is not None
        return (self.latitude or 0, self.longitude or 0) if known else None


@dataclass(frozen=True, slots=True)
class SidecarMetadata:
    """Keywords and faces add to the file's own. The rest, where it is not None, replaces it."""

    keywords: tuple[str, ...] = ()
    rating: int | None = None
    labels: tuple[str, ...] | None = None
    description: str | None = None
    taken: datetime | None = None
    taken_source: Source | None = None
    taken_precision: Precision | None = None
    latitude: float | None = None
    longitude: float | None = None
    orientation: int | None = None
    faces: tuple[Face, ...] = ()
    withheld: str | None = None
    """Why it stays out: the user had deleted or hidden it in the service that it came from."""
    problems: dict[str, str] = field(default_factory=dict, compare=False)
    """By name, why each sidecar that is left out could not be read."""
    only_in_tags: dict[str, list[str]] = field(default_factory=dict, compare=False)
    """The keywords that stand only in `digiKam:TagsList`, each with the paths that hold it."""
    copies: "SidecarMetadata | None" = field(default=None, compare=False)
    """What tagger copied from the file into its sidecars. It counts where the file has lost it."""


@dataclass(frozen=True, slots=True)
class Embedded:
    """The blocks of metadata in a file, unparsed."""

    exif: bytes | None = None
    """In TIFF layout. For a TIFF or a RAW built on it, this is the file or its start."""
    xmp: bytes | None = None
    iptc: bytes | None = None
    """IIM records."""
    icc: bytes | None = None
