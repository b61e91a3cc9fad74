"""Proof that a copy holds nothing that the library's file lacks, so that it may go.

A picture's identity is no proof: it covers only a RAW's preview, or samples of a video.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import xxhash

from tagger.media.formats.jpeg_header import SIGNATURE, split_jpeg
from tagger.media.limits import HUGE_FILE_BYTES
from tagger.media.sidecar_names import is_sidecar
from tagger.xmp.comparison import holds_more
from tagger.xmp.packet import Packet, XmpError, read_sidecar


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def is_same_content(one: Path, other: Path) -> bool:
    return one.stat().st_size == other.stat().st_size and file_digest(one) == file_digest(other)


def is_held_by(copy: Path, original: Path) -> bool:
    """Every byte must be the same, but for XMP in a sidecar or a JPEG, which is compared as XMP."""
    with suppress(OSError, XmpError):
        if is_same_content(copy, original):
            return True
        if is_sidecar(copy.name):
            return not holds_more(Packet(read_sidecar(copy)), Packet(read_sidecar(original)))
        if _is_jpeg(copy) and _is_jpeg(original):
            old, new = split_jpeg(copy.read_bytes()), split_jpeg(original.read_bytes())
            if old.rest == new.rest and old.segments <= new.segments:
                return old.xmp == new.xmp or not holds_more(_packet(old.xmp), _packet(new.xmp))
    return False


def _is_jpeg(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE and path.stat().st_size <= HUGE_FILE_BYTES


def _packet(xmp: bytes | None) -> Packet:
    return Packet(xmp) if xmp else Packet()
