"""The web application: its routes, request bodies and error responses."""

from collections.abc import AsyncIterator, Awaitable, Callable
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
from tagger.web.media_api import MediaApi
from tagger.web.read_api import ReadApi
from tagger.web.security import AccessControl, Tokens
from tagger.web.write_api import TeachRequest, UndoRequest, VerdictRequest, WriteApi

STATIC = Path(__file__).with_name("static")
# Spelt out, since Windows' registry may call a script plain text, which no browser runs.
STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MOST_BODY_BYTES = 1_000_000
STATUSES: dict[type, int] = {UsageError: 400, NotCataloguedError: 404}

Body = TypeVar("Body", bound=BaseModel)


def create_app(catalog: Catalog, tokens: Tokens, thumbnails: Path) -> ASGIApp:
    reads, writes, media = ReadApi(catalog), WriteApi(catalog), MediaApi(catalog, thumbnails)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        writes.finish()

    routes = [
        *(_static(f"/{view}", STATIC / "index.html") for view in ("", "photos", "review")),
        *(_static(f"/static/{path.name}", path) for path in STATIC.iterdir()),
        Route("/api/actions", reads.actions),
        Route("/api/home", reads.home),
        Route("/api/tile", reads.tile),
        Route("/api/shots", reads.shots),
        Route("/api/count", reads.count),
        Route("/api/review", reads.review),
        Route("/api/files/{id:int}", reads.file),
        Route("/api/verdicts", _posted(VerdictRequest, writes.judge), methods=["POST"]),
        Route("/api/undo", _posted(UndoRequest, writes.undo), methods=["POST"]),
        Route("/api/teach", _posted(TeachRequest, writes.teach), methods=["POST"]),
        Route("/files/{id:int}/video", media.video),
        Route("/files/{id:int}/{size}", media.still),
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


def _posted(
    shape: type[Body], act: Callable[[Body], Response]
) -> Callable[[Request], Awaitable[Response]]:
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

    return receive


def _explain(request: Request, error: Exception) -> Response:
    status = STATUSES.get(type(error), 409)
    return Response(str(error).encode(errors="replace"), status, media_type="text/plain")
