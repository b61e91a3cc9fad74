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
class Keys:
    token: str = field(default_factory=_secret)
    """Leads every path. A cookie would go to every other server on this machine as well."""
    ticket: str = field(default_factory=_secret)
    """Buys the token once. It starts the browser, whose command line other users can read."""


class Guard:
    """Refuses other hosts, other origins and wrong tokens before any route sees them."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys
        self._ticket_spent = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SAFE_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._answer_at_the_door(scope)
        await (answer or self._app)(scope, receive, send_safely)

    def _answer_at_the_door(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return PlainTextResponse("This page answers only to 127.0.0.1 and localhost.", 403)
        own_origin = f"http://{host}"
        reads_only = scope["method"] in ("GET", "HEAD")
        if headers.get("origin", own_origin if reads_only else None) != own_origin:
            return PlainTextResponse("This page takes requests only from itself.", 403)

        offered = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if secrets.compare_digest(offered, self._keys.token.encode()):
            return None
        if not self._ticket_spent and secrets.compare_digest(offered, self._keys.ticket.encode()):
            self._ticket_spent = True
            return RedirectResponse(f"/{self._keys.token}/", 303)
        return PlainTextResponse(
            "Open the address that `tagger browse` printed. It changes at each start.", 403
        )
