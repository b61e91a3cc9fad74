"""The way in: a file or its bytes becomes a photo or a video, whatever its name says."""

from __future__ import annotations

import stat
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from tagger.media.formats.detect import HEAD_BYTES, video_container
from tagger.media.limits import FormatError, reading
from tagger.media.photo import Photo

if TYPE_CHECKING:
    from tagger.media.video.file import Video


def open_media(source: Path | bytes, name: str | None = None) -> Photo | Video:
    """Reads identity and metadata. Raises `UnreadableError`, and nothing else, on a bad file."""
    name = name or (str(source) if isinstance(source, Path) else "the picture")
    with reading(name):
        size, head = _size_and_head(source)
        if not size:
            raise FormatError("the file is empty")
        if container := video_container(head):
            from tagger.media.video.file import Video

            return Video(name, source, container)
        return Photo(name, source, size)


def read_picture(source: Path | bytes, long_side: int, time: float | None = None) -> Image.Image:
    """Upright RGB that fits `long_side`. Of a video, the frame at `time`, or an early one."""
    media = open_media(source)
    image = media.image(long_side) if isinstance(media, Photo) else media.image(long_side, time)
    image.thumbnail((long_side, long_side), Image.Resampling.LANCZOS)
    return image


def _size_and_head(source: Path | bytes) -> tuple[int, bytes]:
    if isinstance(source, bytes):
        return len(source), source[:HEAD_BYTES]
    status = source.stat()
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise FormatError("it is not a regular file")
    with source.open("rb", buffering=0) as file:
        return status.st_size, file.read(HEAD_BYTES)
