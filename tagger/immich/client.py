"""Requests to one server. The key goes nowhere else: no redirect is followed, and no proxy used."""

import ssl
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from tagger.base.errors import TaggerError
from tagger.immich import answers
from tagger.immich.keys import Key

Answer = TypeVar("Answer")

ASSETS_PER_WRITE = 500
"""Immich goes through them one by one before it answers."""
TIMEOUT = httpx.Timeout(120, connect=10)
_OLDEST_MAJOR = 2

_reader: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class ImmichError(TaggerError):
    """The server refuses, or is not Immich."""


class AwayError(ImmichError):
    """The server is down, starting or overloaded."""


class GoneError(ImmichError):
    """The asset, tag or album has been deleted meanwhile."""


class Client:
    def __init__(self, url: str, key: Key | None = None) -> None:
        self.url, self._key = url, key
        self.key_source = key.source if key else ""
        self._http = httpx.Client(
            base_url=f"{url}/api",
            headers={"x-api-key": key.secret} if key else {},
            timeout=TIMEOUT,
            verify=url.startswith("https:") and ssl.create_default_context(),  # the system's trust
            trust_env=False,
        )

    def call(self, method: str, path: str, kind: type[Answer], body: object = None) -> Answer:
        try:
            response = self._http.request(method, path, json=body)
        except httpx.RequestError as error:
            cause = "it took too long" if isinstance(error, httpx.TimeoutException) else str(error)
            raise AwayError(f"{self.url}: no answer from Immich: {self._hidden(cause)}") from None
        if not response.is_success:
            raise self._failure(response)
        try:
            answer: Answer = _reader(kind).validate_json(response.content or b"null")
        except ValidationError:
            raise ImmichError(
                f"{self.url}: the answer to {method} /api{path} is not Immich's. "
                "Check the address, and that no login page stands before it"
            ) from None
        return answer

    def close(self) -> None:
        self._http.close()

    def _failure(self, response: httpx.Response) -> ImmichError:
        status, said = response.status_code, self._hidden(_message(response))[:300]
        if response.is_redirect:
            target = self._hidden(response.headers.get("location", "")).partition("?")[0]
            return ImmichError(
                f"{self.url}: this redirects to {target}, and tagger follows no redirect. "
                "Put Immich's final address in the settings"
            )
        if status >= 500 or status in (408, 429):
            return AwayError(f"{self.url}: Immich is not ready: {status} {said}")
        if status in (401, 403) and self._key:
            return ImmichError(f"{self.key_source}: {self.url} refuses this key: {said}")
        kind = GoneError if status == 400 and "not found" in said.lower() else ImmichError
        request = f"{response.request.method} {response.request.url.path}"
        return kind(f"{self.url}: {request} was refused: {status} {said}")

    def _hidden(self, text: str) -> str:
        """A proxy's error may quote the request's headers."""
        return text.replace(self._key.secret, "(the key)") if self._key else text


def server_version(url: str) -> str:
    """Asked without a key, so that none reaches a mistyped address where no Immich runs."""
    client = Client(url)
    try:
        it = client.call("GET", "/server/version", answers.Version)
    finally:
        client.close()
    version = f"{it['major']}.{it['minor']}.{it['patch']}"
    if it["major"] < _OLDEST_MAJOR:
        raise ImmichError(f"{url}: this is Immich {version}, and tagger needs {_OLDEST_MAJOR}.0")
    return version


def _message(response: httpx.Response) -> str:
    try:
        document: Any = response.json()
        return str(document["message"])
    except (ValueError, LookupError, TypeError):
        return response.reason_phrase
