"""Serves pictures, videos and downloads of catalogued files."""

import os
import secrets
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import NotCataloguedError, Original, originals_showing
from tagger.catalog.files.moves import find_after_moves
from tagger.catalog.query.filters import Query
from tagger.catalog.tags.taught import example_preview
from tagger.export.archive import zip_stream
from tagger.export.originals import open_scanned
from tagger.export.previews import as_jpeg
from tagger.media.errors import UnreadableError
from tagger.media.photo import Photo
from tagger.media.video.file import Video
from tagger.web.serializers import ShotIds, as_json, identity_of
from tagger.web.thumbnails import LONG_SIDES, ThumbnailCache

LONGEST_VIDEO_SECONDS = 10**7
# A picture's address names its content.
KEEP = {"Cache-Control": "private, max-age=86400, immutable"}
# Browsers refuse QuickTime and Matroska by name, yet play most of them as these relatives.
VIDEO_TYPES = {".webm": "video/webm", ".mkv": "video/webm"}


class DownloadRequest(BaseModel):
    shots: ShotIds
    files: list[int] = []
    """Of a shot's copies, those that the tiles showed."""


class MediaApi:
    def __init__(self, catalog: Catalog, cache: Path) -> None:
        self._catalog = catalog
        self._cache = ThumbnailCache(cache)
        self._decoders = threading.Semaphore(min(os.cpu_count() or 1, 4))
        self._downloads: dict[str, Iterator[bytes]] = {}

    def still(self, request: Request) -> Response:
        long_side = LONG_SIDES.get(request.path_params["size"])
        if long_side is None:
            raise HTTPException(404)
        copies = self._copies(request)
        time = _time(request.query_params.get("time"))

        def make() -> bytes:
            with self._decoders:
                _, media = _open_any(copies)
                if isinstance(media, Photo):
                    return as_jpeg(media.image(long_side), long_side)
                return as_jpeg(media.image(long_side, time), long_side)

        jpeg = self._cache.get(f"{copies[0].identity.hex()}-{long_side}-{time}", make)
        return Response(jpeg, media_type="image/jpeg", headers=KEEP)

    def example(self, request: Request) -> Response:
        """The catalog's own copy, since an example's file may be anywhere or gone."""
        with self._catalog.read() as connection:
            jpeg = example_preview(connection, identity_of(request.path_params["id"]))
        if not jpeg:
            raise HTTPException(404)
        return Response(jpeg, media_type="image/jpeg", headers=KEEP)

    def video(self, request: Request) -> Response:
        path, media = _open_any(self._copies(request))
        if not isinstance(media, Video):
            raise HTTPException(404)
        return FileResponse(path, media_type=VIDEO_TYPES.get(path.suffix.lower(), "video/mp4"))

    def prepare_download(self, asked: DownloadRequest) -> Response:
        """A browser saves to disk only what it fetches by address, and a selection fits in none."""
        find_after_moves(self._catalog, [identity_of(it) for it in asked.shots])
        shown = set(asked.files)
        found = {it: originals_showing(self._catalog, identity_of(it)) for it in asked.shots}
        ids = tuple(
            best_copy(sorted(copies, key=lambda it: it.id not in shown)).id
            for copies in filter(None, found.values())
        )
        key = secrets.token_hex(8)
        self._downloads[key] = zip_stream(self._catalog, Query(file_ids=ids, sort="path"))
        missing = [shot_id for shot_id, copies in found.items() if not copies]
        return as_json({"address": f"downloads/{key}", "missing": missing})

    def download(self, request: Request) -> Response:
        if not (stream := self._downloads.pop(request.path_params["key"], None)):
            raise HTTPException(404)
        headers = {"Content-Disposition": 'attachment; filename="photos.zip"'}
        return StreamingResponse(stream, media_type="application/zip", headers=headers)

    def _copies(self, request: Request) -> list[Original]:
        if not (copies := originals_showing(self._catalog, identity_of(request.path_params["id"]))):
            raise NotCataloguedError("This shot is no longer in the library.")
        return copies


def best_copy(copies: Sequence[Original]) -> Original:
    """The first that is at hand, or else the first."""
    return max(copies, key=lambda it: not it.placeholder and os.access(it.path, os.R_OK))


def _open_any(copies: Sequence[Original]) -> tuple[Path, Photo | Video]:
    """The first copy that can be read, and whose content is still what was scanned."""
    problems = []
    for copy in copies:
        try:
            if not copy.placeholder:
                return copy.path, open_scanned(copy.path, copy.identity)
            problems.append(f"{copy.path}: this file is only in the cloud")
        except UnreadableError as error:
            problems.append(str(error))
    raise TaggerError("\n".join(problems))


def _time(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        if 0 <= float(text) <= LONGEST_VIDEO_SECONDS:
            return float(text)
    except ValueError:
        pass
    raise UsageError(f"The time must be a number of seconds, not {text!r}")
