"""A file's metadata blocks alone. Of the common formats, only the start of the file is read."""

from pathlib import Path

from tagger.media.formats.jpeg_header import SIGNATURE, read_header
from tagger.media.limits import MAX_PHOTO_BYTES, FormatError, reading
from tagger.media.metadata import Embedded

_JPEG_HEAD_BYTES = 1 << 14


def read_embedded(source: Path | str) -> Embedded:
    with reading(str(source)), open(source, "rb", _JPEG_HEAD_BYTES) as file:  # noqa: PTH123
        data = file.read(_JPEG_HEAD_BYTES)
        while data.startswith(SIGNATURE):
            if header := read_header(data):
                return header.embedded
            if not (more := file.read(3 * len(data))):
                break
            data += more

        from tagger.media.formats.detect import read_still, video_container

        path = Path(source)
        if container := video_container(data):
            from tagger.media.video.file import Video

            return Video(str(path), path, container).embedded
        from tagger.media.formats.raw_blocks import raw_blocks, read_head

        if path.stat().st_size > MAX_PHOTO_BYTES:
            raise FormatError("it is past the limit for a photo")
        blocks, _ = raw_blocks(read_head(file))
        return blocks if blocks.exif else read_still(path).embedded
