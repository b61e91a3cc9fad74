"""Tells a file's format from its first bytes, and calls that format's reader."""

from pathlib import Path

from tagger.media.errors import FormatError
from tagger.media.formats.encoded import EncodedImage
from tagger.media.formats.gif_bmp import read_bmp, read_gif
from tagger.media.formats.heif import read_heif
from tagger.media.formats.jpeg import read_jpeg
from tagger.media.formats.jxl import read_jxl
from tagger.media.formats.png import read_png
from tagger.media.formats.raw import read_raw
from tagger.media.formats.raw_metadata import TIFF_SIGNATURES, read_head
from tagger.media.formats.tiff import is_plain_tiff, read_tiff
from tagger.media.formats.webp import read_webp
from tagger.media.kinds import RAW_EXTENSIONS

HEAD_BYTES = 400

_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1", b"mif2", b"msf1", b"avif", b"avis")
_CANON_RAW_BRAND = b"crx "
_QUICKTIME_BOXES = (b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot", b"styp")
_VIDEO_SIGNATURES = {
    b"\x1aE\xdf\xa3": "matroska",
    b"\0\0\x01\xba": "mpeg",
    b"0&\xb2u\x8ef\xcf\x11": "asf",
    b"FLV\x01": "flv",
    b"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02": "mxf",
    b"\x1f\x07\0\x3f": "dv",  # NTSC
    b"\x1f\x07\0\xbf": "dv",  # PAL
}


def video_container(head: bytes) -> str | None:
    """FFmpeg's name for it. Left to guess, FFmpeg would also follow playlists to other files."""
    if head[4:8] == b"ftyp":
        return None if head[8:12] in (*_HEIF_BRANDS, _CANON_RAW_BRAND) else "mov"
    if head[4:8] in _QUICKTIME_BOXES:
        return "mov"
    if head[:4] == b"RIFF" and head[8:11] == b"AVI":
        return "avi"
    if b"GGG" in (head[0:377:188], head[4:389:192]) and not head.startswith(b"GIF8"):
        return "mpegts"
    return next((name for start, name in _VIDEO_SIGNATURES.items() if head.startswith(start)), None)


def read_encoded(source: Path | bytes) -> EncodedImage:
    if isinstance(source, bytes):
        return _read_bytes(source)
    return _read_raw_in_place(source) or _read_bytes(source.read_bytes())


def _read_bytes(data: bytes) -> EncodedImage:
    if data.startswith(b"\xff\xd8\xff"):
        return read_jpeg(data)
    if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS:
        return read_heif(data)
    if data.startswith(b"\x89PNG"):
        return read_png(data)
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return read_webp(data)
    if data.startswith((b"GIF8", b"BM")):
        return read_gif(data) if data.startswith(b"GIF8") else read_bmp(data)
    if data.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL ")):
        return read_jxl(data)
    return _read_raw_or_tiff(data)


def _read_raw_in_place(path: Path) -> EncodedImage | None:
    """Of a file named as RAW, only the metadata and the preview need be read. None if it is not."""
    if path.suffix.lower() not in RAW_EXTENSIONS:
        return None
    with path.open("rb") as file:
        head = read_head(file)
    return None if head.startswith(b"\xff\xd8") or is_plain_tiff(head) else read_raw(head, path)


def _read_raw_or_tiff(data: bytes) -> EncodedImage:
    if not any(data[:HEAD_BYTES]):
        raise FormatError("the file starts with nothing but zeros")
    if not is_plain_tiff(data):
        if encoded := read_raw(data):
            return encoded
        if not data.startswith(TIFF_SIGNATURES):
            raise FormatError("the content is not a photo or video in a known format")
    return read_tiff(data)
