"""What every format's reader returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import xxhash
from PIL import Image

from tagger.media.limits import CUT_OFF, FormatError
from tagger.media.metadata import Embedded

_UNFILLED = bytes(256)


@dataclass(frozen=True, slots=True)
class Still:
    size: tuple[int, int]
    """As stored."""
    digest: bytes
    """Of the coded picture alone, so that editing metadata leaves it as it is."""
    decode: Callable[[int], Image.Image]
    """The picture as stored, in RGB, with at least the given long side if it has that."""
    memory: int
    """About how many bytes decoding takes."""
    embedded: Embedded = field(default_factory=Embedded)
    orientation: int | None = None
    """Where the format has its own, which outranks that of EXIF."""
    more_exif: tuple[bytes, ...] = ()


def check_filled(coded: bytes | memoryview) -> None:
    """A copy that sets its space aside first ends in zeros, which some decoders make a picture of."""
    if coded[-len(_UNFILLED) :] == _UNFILLED:
        raise FormatError(CUT_OFF)


def digest_of(pieces: Iterable[bytes | memoryview]) -> bytes:
    digest = xxhash.xxh3_128()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
