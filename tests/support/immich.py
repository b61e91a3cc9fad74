"""A user of Immich, with photos on disk and in the catalog. The server is real or a fake."""

import itertools
import os
import time
import uuid
from dataclasses import replace

import httpx
import numpy as np
from PIL import Image
from sqlalchemy import update

from tagger.catalog.storage.tables import files
from tagger.immich.account import OPTIONAL_PERMISSIONS, PERMISSIONS
from tagger.immich.keys import key_path
from tagger.media.opening import open_media
from tests.support.catalogs import make_catalog
from tests.support.cli import tagger, write_settings
from tests.support.fake_immich import xmp

NEEDED = [*itertools.chain(*PERMISSIONS.values())]
USEFUL = [*NEEDED, *OPTIONAL_PERMISSIONS]


def request(url, headers, method, path, body=None, **more):
    response = _HTTP.request(method, f"{url}/api{path}", json=body, headers=headers, **more)
    _HTTP.cookies.clear()  # A login leaves one, which would outrank the next request's key.
    assert response.is_success, response.text
    return response.json() if response.content else None


_HTTP = httpx.Client(trust_env=False, timeout=120)


class RealImmich:
    """A server for tests alone, on this machine. It gets new users, and reads their folders."""

    def __init__(self, url, admin_key):
        self.url, self._admin, self._sessions = url, {"x-api-key": admin_key}, {}

    def add_user(self, name):
        login = {"email": f"{uuid.uuid4()}@example.com", "password": str(uuid.uuid4())}
        id = request(self.url, self._admin, "POST", "/admin/users", login | {"name": name})["id"]
        token = request(self.url, {}, "POST", "/auth/login", login)["accessToken"]
        self._sessions[id] = {"authorization": f"Bearer {token}"}
        return id

    def add_key(self, user, permissions):
        body = {"name": "test", "permissions": list(permissions)}
        return request(self.url, self._sessions[user], "POST", "/api-keys", body)["secret"]

    def share(self, owner, partner):
        request(self.url, self._sessions[owner], "POST", "/partners", {"sharedWithId": partner})
        shown = {"inTimeline": True}
        request(self.url, self._sessions[partner], "PUT", f"/partners/{owner}", shown)

    def upload(self, user, file):
        dates = dict.fromkeys(("fileCreatedAt", "fileModifiedAt"), "2024-05-01T10:00:00.000Z")
        form = {"data": dates, "files": {"assetData": (file.name, file.read_bytes())}}
        return request(self.url, self._sessions[user], "POST", "/assets", **form)["id"]

    def add_library(self, user, folder):
        """The server sees it under another path."""
        (link := folder.with_name(f"mounted-{folder.name}")).symlink_to(folder)
        body = {"ownerId": user, "importPaths": [str(link)]}
        id = request(self.url, self._admin, "POST", "/libraries", body)["id"]
        request(self.url, self._admin, "POST", f"/libraries/{id}/scan")

    def read_sidecars(self):
        request(self.url, self._admin, "PUT", "/jobs/sidecar", {"command": "start", "force": False})

    def wait_until_idle(self):
        quiet = 0
        while quiet < 3:  # One job queues the next a moment after it ends.
            time.sleep(0.1)
            queues = request(self.url, self._admin, "GET", "/queues")
            is_busy = any(
                it["statistics"]["active"] or it["statistics"]["waiting"] for it in queues
            )
            quiet = 0 if is_busy else quiet + 1


class User:
    def __init__(self, server, home, name="Anna"):
        self.server, self.home = server, home
        self.id = server.add_user(name)
        self.key = server.add_key(self.id, USEFUL)
        self.assets = {}  # by the file's name
        self._app = {"x-api-key": server.add_key(self.id, ["all"])}

    def set_up_tagger(self, settings="", keys=()):
        write_settings(f'[immich]\nurl = "{self.server.url}"\n{settings}')
        key_path().write_text("\n".join(keys or [self.key]))

    def call(self, method, path, body=None):
        """As the user, in Immich's own app."""
        return request(self.server.url, self._app, method, path, body)

    def scanned(self, folder, *entries, keywords=()):
        """Writes photos, and catalogs them with the entries' scores."""
        paths = [self.home / folder / entry.name for entry in entries]
        for entry, path in zip(entries, paths, strict=True):
            draw(path, keywords)
            entry.analysis = replace(entry.analysis, identity=open_media(path).identity)
        with make_catalog(*entries, folder=self.home / folder) as catalog, catalog.write() as db:
            for path in paths:
                seen = {"size": path.stat().st_size, "mtime_ns": path.stat().st_mtime_ns}
                db.execute(update(files).where(files.c.path == path).values(seen))
        return paths

    def upload(self, *entries, keywords=()):
        paths = self.scanned("uploads", *entries, keywords=keywords)
        self.assets |= {path.name: self.server.upload(self.id, path) for path in paths}
        self.server.wait_until_idle()
        return paths

    def add_library(self, folder):
        self.server.add_library(self.id, self.home / folder)
        self.server.wait_until_idle()
        external = (it for it in self._search() if it["libraryId"])
        self.assets |= {it["originalPath"].rpartition("/")[2]: it["id"] for it in external}

    def tags(self):
        """Of each asset that has any, once the server has come to rest."""
        self.server.wait_until_idle()
        found = {
            name: self.call("GET", f"/assets/{id}")["tags"] for name, id in self.assets.items()
        }
        return {name: {it["value"] for it in tags} for name, tags in found.items() if tags}

    def set_tag(self, name, tag, method="PUT"):
        id = self.call("PUT", "/tags", {"tags": [tag]})[0]["id"]
        assert self.call(method, f"/tags/{id}/assets", {"ids": [self.assets[name]]})[0]["success"]
        self.server.wait_until_idle()

    def albums(self):
        names = {id: name for name, id in self.assets.items()}
        return {
            it["albumName"]: {names[asset["id"]] for asset in self._search(albumIds=[it["id"]])}
            for it in self.call("GET", "/albums")
        }

    def album_path(self, album):
        (id,) = (it["id"] for it in self.call("GET", "/albums") if it["albumName"] == album)
        return f"/albums/{id}"

    def set_in_album(self, name, album, method="PUT"):
        body = {"ids": [self.assets[name]]}
        assert self.call(method, f"{self.album_path(album)}/assets", body)[0]["success"]

    def add_person(self, name):
        return self.call("POST", "/people", {"name": name})["id"]

    def add_face(self, name, person, x, y=30, width=40, height=30):
        """In pixels of a photo from `draw`."""
        face = {"assetId": self.assets[name], "personId": person, "imageWidth": 400}
        face |= {"imageHeight": 300, "x": x, "y": y, "width": width, "height": height}
        self.call("POST", "/faces", face)

    def _search(self, **filters):
        return self.call("POST", "/search/metadata", filters)["assets"]["items"]


def draw(path, keywords=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    colours = np.random.default_rng([*os.fsencode(path.name)]).integers(0, 255, (3, 4, 3), np.uint8)
    Image.fromarray(colours).resize((400, 300)).save(path, xmp=xmp(keywords) if keywords else b"")


def export(*arguments, exit_code=0):
    result = tagger("export", "immich", *arguments)
    assert result.exit_code == exit_code, result.stderr
    return result
