"""The browse page, served for real, over files that exist."""

import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx
from PIL import Image

from tagger.catalog.database import open_catalog
from tagger.media.opening import open_media
from tagger.web.server import PageServer
from tests.support.catalogs import make_catalog


def on_disk(folder, *entries):
    """Catalogues the entries as the files of those names are. A lacking one is made."""
    folder.mkdir(exist_ok=True)
    for number, entry in enumerate(entries):
        path = folder / entry.name
        if not path.exists():
            Image.new("RGB", (80 + number, 60), "teal").save(path, "JPEG")
        media, given = open_media(path), entry.analysis.metadata
        metadata = replace(media.metadata, taken=given.taken, camera=given.camera)
        entry.analysis = replace(entry.analysis, identity=media.identity, metadata=metadata)
    return make_catalog(*entries, folder=folder)


@contextmanager
def serving(thumbnails):
    with open_catalog() as catalog:
        page = PageServer(catalog, thumbnails, port=0)
        thread = threading.Thread(target=page.serve)
        thread.start()
        try:
            yield page
        finally:
            page.stop()
            thread.join()


def client_of(address):
    """Asks as the page's own scripts do."""
    origin = str(httpx.URL(address).join("/")).rstrip("/")
    options = {"timeout": 60, "trust_env": False, "verify": False}
    return httpx.Client(base_url=address, headers={"Origin": origin}, **options)


def ids_by_name(client, **filters):
    shots = client.get("api/shots", params=filters).json()["shots"]
    return {shot["name"]: shot["id"] for shot in shots}
