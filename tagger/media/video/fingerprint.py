"""A cheap digest of a video's pictures and sound, which ignores its metadata where it can."""

import os
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from tagger.media.formats.boxes import boxes_in_file
from tagger.media.formats.encoded import digest_of

_SAMPLES = 16
_SAMPLE_BYTES = 1 << 15
_MAX_BOXES = 64


@dataclass(frozen=True, slots=True)
class Fingerprint:
    digest: bytes
    cut_off: bool
    """As far as the file's structure shows."""
    has_index: bool = True


def read_fingerprint(file: BinaryIO, container_format: str) -> Fingerprint:
    size = file.seek(0, os.SEEK_END)
    if container_format != "mov":
        ragged = container_format == "mpegts" and bool(size % 188 and size % 192)
        return Fingerprint(_sampled(file, 0, size), ragged)
    # Metadata editors rewrite the other boxes, and move this one, but leave its content.
    start = end = 0
    kinds: list[bytes] = []
    for kind, body, stop in islice(boxes_in_file(file, 0, size), _MAX_BOXES):
        kinds.append(kind)
        if kind == b"mdat" and stop > body:
            start, end = start or body, stop
    if b"moof" in kinds or len(kinds) == _MAX_BOXES:  # written in fragments, up to the end
        return Fingerprint(_sampled(file, start, size), end > size)
    return Fingerprint(_sampled(file, start, min(end, size)), end > size, b"moov" in kinds)


def _sampled(file: BinaryIO, start: int, end: int) -> bytes:
    length = max(end - start, 0)
    sample = min(_SAMPLE_BYTES, length)
    pieces = [str(length).encode()]
    for index in range(_SAMPLES):
        file.seek(start + (length - sample) * index // (_SAMPLES - 1))
        pieces.append(file.read(sample))
    return digest_of(pieces)
