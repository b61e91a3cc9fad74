"""The page's addresses."""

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
from tagger.catalog.lookup import NotCataloguedError
from tagger.web.edits import Edits, Judgement, Teaching, Undoing
from tagger.web.guards import Guard, Keys
from tagger.web.pictures import Pictures
from tagger.web.views import Views

STATIC = Path(__file__).with_name("static")
# Spelt out, since Windows' registry may call a script plain text, which no browser runs.
STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MOST_BODY_BYTES = 1_000_000
STATUSES: dict[type, int] = {UsageError: 400, NotCataloguedError: 404}

Body = TypeVar("Body", bound=BaseModel)


def create_app(catalog: Catalog, keys: Keys, thumbnails: Path) -> ASGIApp:
    views, edits, pictures = Views(catalog), Edits(catalog), Pictures(catalog, thumbnails)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        edits.finish()

    routes = [
        *(_static(f"/{view}", STATIC / "index.html") for view in ("", "photos", "review")),
        *(_static(f"/static/{path.name}", path) for path in STATIC.iterdir()),
        Route("/api/actions", views.actions),
        Route("/api/home", views.home),
        Route("/api/tile", views.tile),
        Route("/api/shots", views.shots),
        Route("/api/count", views.count),
        Route("/api/review", views.review),
        Route("/api/files/{id:int}", views.file),
        Route("/api/verdicts", _posted(Judgement, edits.judge), methods=["POST"]),
        Route("/api/undo", _posted(Undoing, edits.undo), methods=["POST"]),
        Route("/api/teach", _posted(Teaching, edits.teach), methods=["POST"]),
        Route("/files/{id:int}/video", pictures.video),
        Route("/files/{id:int}/{size}", pictures.still),
    ]
    app = Starlette(
        routes=[Mount(f"/{keys.token}", routes=routes)],
        exception_handlers={TaggerError: _explain},
        lifespan=lifespan,
    )
    return Guard(app, keys)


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
