"""Who may see the page: whoever is on this machine and holds the address printed at start."""

import re
import secrets
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel's near end need not match its far end.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _secret() -> str:
    return secrets.token_urlsafe(16)


@dataclass(frozen=True, slots=True)
class Tokens:
    session: str = field(default_factory=_secret)
    """The first part of every path. A cookie would be sent to other local servers too."""
    one_time: str = field(default_factory=_secret)
    """Redirects once to the session token, which must not stand in the browser's command line."""


class AccessControl:
    """Refuses other hosts, other origins and wrong tokens before any route sees them."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens
        self._one_time_used = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SAFE_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._intercept(scope)
        await (answer or self._app)(scope, receive, send_safely)

    def _intercept(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return PlainTextResponse("This page answers only to 127.0.0.1 and localhost.", 403)
        own_origin = f"http://{host}"
        reads_only = scope["method"] in ("GET", "HEAD")
        if headers.get("origin", own_origin if reads_only else None) != own_origin:
            return PlainTextResponse("This page takes requests only from itself.", 403)

        offered = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if secrets.compare_digest(offered, self._tokens.session.encode()):
            return None
        if not self._one_time_used and secrets.compare_digest(
            offered, self._tokens.one_time.encode()
        ):
            self._one_time_used = True
            return RedirectResponse(f"/{self._tokens.session}/", 303)
        return PlainTextResponse(
            "This address works no longer. Open the one that tagger printed at its last start.", 403
        )
