"""Runs the page on the loopback interface."""

import errno
import os
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.web.app import create_app
from tagger.web.security import Tokens

HOST = "127.0.0.1"
USUAL_PORTS = range(8742, 8752)
"""A browser keeps unsaved verdicts by port, so a restart should find the same one."""


class PageServer:
    """Listens from the start, so its address can be opened before `serve` is called."""

    def __init__(self, catalog: Catalog, thumbnails: Path, port: int | None = None) -> None:
        tokens = Tokens()
        self._socket = _listen_anywhere() if port is None else _listen(port)
        origin = f"http://{HOST}:{self._socket.getsockname()[1]}"
        self.address = f"{origin}/{tokens.session}/"
        self._one_time_address = f"{origin}/{tokens.one_time}"
        config = uvicorn.Config(
            create_app(catalog, tokens, thumbnails),
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def open_in_browser(self) -> None:
        # With no display, the browser would be a text one that takes over the terminal.
        if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
            address = [self._one_time_address]
            threading.Thread(target=webbrowser.open, args=address, daemon=True).start()

    def serve(self) -> None:
        """Until a signal or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen_anywhere() -> socket.socket:
    for port in USUAL_PORTS:
        with suppress(TaggerError):
            return _listen(port)
    return _listen(0)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise TaggerError(f"Cannot listen on port {port}: {cause}. Try another --port.") from error
    # Without this, a kept-alive connection waits 40 ms between each answer's headers and body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
