"""`tagger browse`."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from tagger.catalog.database import open_catalog
from tagger.cli.printing import say
from tagger.web.server import PageServer
from tagger.web.thumbnails import thumbnail_folder


def browse(
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="By default 8742, or the next free one."),
    ] = None,
    no_open: Annotated[
        bool, typer.Option("--no-open", help="Only print the address, and start no browser.")
    ] = False,
) -> None:
    """Look through the library, correct tags and teach actions in a local web page."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), open_catalog() as catalog:
        page = PageServer(catalog, thumbnail_folder(), port)
        print(page.address, flush=True)
        say("Open that address on this machine. Ctrl-C stops the page.")
        if not no_open:
            page.open_in_browser()
        page.serve()
