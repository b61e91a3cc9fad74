"""Serves pictures and videos of catalogued files, by id."""

import os
import threading
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Original, original_of
from tagger.export.previews import as_jpeg
from tagger.media.opening import open_media
from tagger.media.photo import Photo
from tagger.media.video.file import Video
from tagger.web.thumbnails import LONG_SIDES, ThumbnailCache

LONGEST_VIDEO_SECONDS = 10**7
# A picture's address names its content.
KEEP = {"Cache-Control": "private, max-age=86400, immutable"}
# Browsers refuse QuickTime and Matroska by name, yet play most of them as these relatives.
VIDEO_TYPES = {".webm": "video/webm", ".mkv": "video/webm"}


class MediaApi:
    def __init__(self, catalog: Catalog, cache: Path) -> None:
        self._catalog = catalog
        self._cache = ThumbnailCache(cache)
        self._decoders = threading.Semaphore(min(os.cpu_count() or 1, 4))

    def still(self, request: Request) -> Response:
        long_side = LONG_SIDES.get(request.path_params["size"])
        if long_side is None:
            raise HTTPException(404)
        original = original_of(self._catalog, request.path_params["id"])
        time = _time(request.query_params.get("time"))

        def make() -> bytes:
            with self._decoders:
                media = _opened(original)
                if isinstance(media, Photo):
                    return as_jpeg(media.image(long_side), long_side)
                return as_jpeg(media.image(long_side, time), long_side)

        jpeg = self._cache.get(f"{original.identity.hex()}-{long_side}-{time}", make)
        return Response(jpeg, media_type="image/jpeg", headers=KEEP)

    def video(self, request: Request) -> Response:
        original = original_of(self._catalog, request.path_params["id"])
        if not isinstance(_opened(original), Video):
            raise HTTPException(404)
        media_type = VIDEO_TYPES.get(original.path.suffix.lower(), "video/mp4")
        return FileResponse(original.path, media_type=media_type)


def _opened(original: Original) -> Photo | Video:
    """Refuses a file whose content is no longer what was scanned."""
    if original.placeholder:
        raise TaggerError(f"{original.path}: this file is only in the cloud")
    media = open_media(original.path)
    if media.identity != original.identity:
        raise TaggerError(f"{original.path}: this file has changed since it was scanned")
    return media


def _time(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        if 0 <= float(text) <= LONGEST_VIDEO_SECONDS:
            return float(text)
    except ValueError:
        pass
    raise UsageError(f"The time must be a number of seconds, not {text!r}")
