"""The web application: its routes, request bodies and error responses."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import NotCataloguedError
from tagger.export.gallery import LABELS_SCRIPT
from tagger.web.media_api import DownloadRequest, MediaApi
from tagger.web.people_api import PeopleApi
from tagger.web.read_api import ReadApi, ShotsRequest
from tagger.web.security import AccessControl, Tokens
from tagger.web.wording import explanation
from tagger.web.write_api import (
    ActionRequest,
    ExampleRequest,
    RenameRequest,
    StepRequest,
    TeachRequest,
    VerdictRequest,
    WriteApi,
)

STATIC = Path(__file__).with_name("static")
# Spelt out, since Windows' registry may call a script plain text, which no browser runs.
STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MOST_BODY_BYTES = 1_000_000
STATUSES: dict[type, int] = {UsageError: 400, NotCataloguedError: 404}

Body = TypeVar("Body", bound=BaseModel)


def create_app(catalog: Catalog, tokens: Tokens, thumbnails: Path) -> ASGIApp:
    reads, writes, media = ReadApi(catalog), WriteApi(catalog), MediaApi(catalog, thumbnails)
    people = PeopleApi(catalog)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        writes.close()
        reads.close()

    static_files = [path for path in STATIC.rglob("*") if path.suffix in STATIC_TYPES]
    routes = [
        *(_static(f"/{view}", STATIC / "index.html") for view in ("", "photos", "review")),
        *(_static(f"/static/{it.relative_to(STATIC).as_posix()}", it) for it in static_files),
        _static("/static/labels.js", LABELS_SCRIPT),
        Route("/api/version", reads.version),
        Route("/api/library", reads.library),
        Route("/api/offline", reads.offline),
        Route("/api/folders", reads.folders),
        Route("/api/home", reads.home),
        Route("/api/tile", reads.tile),
        Route("/api/people", people.people),
        Route("/api/person", people.person),
        Route("/api/shots", reads.shots),
        Route("/api/shots/{id}", reads.shot),
        Route("/api/count", reads.count),
        Route("/api/review", reads.review),
        Route("/api/examples", reads.examples),
        _posted("/api/states", ShotsRequest, reads.states),
        _posted("/api/verdicts", VerdictRequest, writes.judge),
        _posted("/api/reach", StepRequest, writes.reach),
        _posted("/api/undo", StepRequest, writes.undo),
        _posted("/api/teach", TeachRequest, writes.teach),
        _posted("/api/rename", RenameRequest, writes.rename),
        _posted("/api/unteach", ActionRequest, writes.unteach),
        _posted("/api/remove-example", ExampleRequest, writes.remove_example),
        _posted("/api/downloads", DownloadRequest, media.prepare_download),
        Route("/downloads/{key}", media.download),
        Route("/media/{id}/example", media.example),
        Route("/media/{id}/video", media.video),
        Route("/media/{id}/{size}", media.still),
    ]
    app = Starlette(
        routes=[Mount(f"/{tokens.session}", routes=routes)],
        exception_handlers={TaggerError: _explain},
        lifespan=lifespan,
    )
    return AccessControl(app, tokens)


def _static(address: str, path: Path) -> Route:
    async def send(request: Request) -> Response:
        return FileResponse(path, media_type=STATIC_TYPES.get(path.suffix, "text/html"))

    return Route(address, send)


def _posted(address: str, shape: type[Body], act: Callable[[Body], Response]) -> Route:
    async def receive(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BODY_BYTES:
                raise HTTPException(413)
        try:
            asked = shape.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(": ".join([*map(str, first["loc"]), first["msg"]])) from None
        return await run_in_threadpool(act, asked)

    return Route(address, receive, methods=["POST"])


def _explain(request: Request, error: Exception) -> Response:
    status = STATUSES.get(type(error), 409)
    return Response(explanation(error).encode(errors="replace"), status, media_type="text/plain")
