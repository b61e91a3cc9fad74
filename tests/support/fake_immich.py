"""A stand-in for Immich on loopback. `tests/immich/test_fake.py` holds it to recorded answers.

Like the real one, it answers a change of tags at once, and a moment later replaces the asset's tags
with those of its sidecar. So it loses a second change before then, and any in a read-only folder.
"""

import base64
import hashlib
import json
import re
import secrets
import socket
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

JOB_SECONDS = 0.03
ROUTES = []


class RefusalError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def route(method, pattern, permission=None, status=200):
    def register(function):
        ROUTES.append((method, re.compile(f"/api{pattern}"), permission, status, function))
        return function

    return register


def timestamp(seconds=None):
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def xmp(tags):
    items = "".join(f"<rdf:li>{tag}</rdf:li>" for tag in tags)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:digiKam="http://www.digikam.org/ns/1.0/">'
        f"<digiKam:TagsList><rdf:Seq>{items}</rdf:Seq></digiKam:TagsList>"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def tags_in(data):
    found = re.search(rb"<digiKam:TagsList>(.*?)</digiKam:TagsList>", data, re.S)
    return {it.decode() for it in re.findall(rb"<rdf:li>(.*?)<", found[1])} if found else set()


class FakeImmich:
    def __init__(self):
        self.version = {"major": 3, "minor": 1, "patch": 0}
        self.users, self.keys, self.partners = {}, {}, set()
        self.assets, self.albums, self.people = {}, {}, {}
        self.tag_ids = {}  # by owner and value
        self.tags = defaultdict(set)  # by asset
        self.faces, self.edits = defaultdict(list), defaultdict(list)
        self.requests = []
        self.intercept = lambda method, path: None
        """Runs before each request. What it returns is the answer: status, body and headers."""
        self.is_paused = False
        """Its jobs wait."""
        self.changes_to_lose = 0
        self.drops_answers = False
        """It does as asked, and then hangs up."""
        self.drops_jobs = False
        """A change of tags shows but is never stored, as when Immich dies in a request."""
        self._jobs, self._embedded, self._sidecars, self._on_disk = {}, {}, {}, {}
        self._listing = None, []
        self._lock, self._port = threading.RLock(), 0
        self.start()

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.fake, self._server.connections = self, []
        self._port = self._server.server_port
        self.url = f"http://127.0.0.1:{self._port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in self._server.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @property
    def writes(self):
        return [it for it in self.requests if it[0] != "GET" and "/search/" not in it[1]]

    # What tests set up. `RealImmich` has the same methods.

    def add_user(self, name, id=None):
        self.users[id := id or str(uuid.uuid4())] = name
        return id

    def add_key(self, user, permissions):
        self.keys[key := secrets.token_hex(20)] = user, list(permissions)
        return key

    def share(self, owner, partner):
        self.partners.add((owner, partner))

    def upload(self, user, file):
        checksum = base64.b64encode(hashlib.sha1(file.read_bytes()).digest()).decode()
        return self._add_file(user, file, f"/data/upload/{uuid.uuid4()}.jpg", checksum=checksum)

    def add_library(self, user, folder):
        """The server sees it under another path."""
        library = str(uuid.uuid4())
        for file in sorted(folder.rglob("*.jpg")):
            path = f"/mnt/{library[:8]}/{file.relative_to(folder).as_posix()}"
            self._add_file(user, file, path, libraryId=library)

    def read_sidecars(self):
        for id in self._on_disk:
            self._find_sidecar(id)
            self._jobs[id] = 0, None

    def read_metadata(self):
        self._jobs |= dict.fromkeys(self.assets, (0, None))

    def wait_until_idle(self):
        while self._jobs and not self.is_paused:
            time.sleep(JOB_SECONDS / 3)
            self._work()

    def add_asset(self, user, path, size, modified=0.0, **fields):
        """One that has been read already."""
        now = timestamp()
        row = {"id": str(uuid.uuid4()), "ownerId": user, "libraryId": None, "type": "IMAGE"}
        row |= {"originalPath": path, "thumbhash": "HQgO", "createdAt": now, "updatedAt": now}
        row |= {"fileCreatedAt": now, "fileModifiedAt": timestamp(modified), "isEdited": False}
        row |= {
            "checksum": base64.b64encode(hashlib.sha1(f"path:{path}".encode()).digest()).decode()
        }
        row |= {"visibility": "timeline", "isTrashed": False}
        row |= {"exifInfo": {"fileSizeInByte": size, "modifyDate": now}} | fields
        with self._lock:
            self.assets[row["id"]], self._listing = row, (None, [])
        return row["id"]

    def _add_file(self, user, file, path, **fields):
        exif = {"fileSizeInByte": file.stat().st_size, "modifyDate": None}
        with self._lock:
            unread = {"thumbhash": None, "exifInfo": exif}
            id = self.add_asset(user, path, 0, file.stat().st_mtime, **unread, **fields)
            self._embedded[id] = tags_in(file.read_bytes())
            if "libraryId" in fields:
                self._on_disk[id] = file
                self._find_sidecar(id)
            self._jobs[id] = time.monotonic() + JOB_SECONDS, None
        return id

    def _find_sidecar(self, id):
        with suppress(FileNotFoundError):
            self._sidecars[id] = tags_in(Path(f"{self._on_disk[id]}.xmp").read_bytes())

    # Its jobs

    def _tags_changed(self, id):
        if self.drops_jobs:
            return
        due, listed = self._jobs.get(id, (time.monotonic() + JOB_SECONDS, None))
        if self.changes_to_lose:
            self.changes_to_lose -= 1
        elif listed is None or self.is_paused:
            listed = set(self.tags[id])
        self._jobs[id] = due, listed

    def _work(self):
        with self._lock:
            now = time.monotonic()
            jobs = {} if self.is_paused else self._jobs
            for id in [id for id, (due, _) in jobs.items() if due <= now]:
                listed, file, row = self._jobs.pop(id)[1], self._on_disk.get(id), self.assets[id]
                if listed is not None and (not file or file.parent.stat().st_mode & 0o200):
                    self._sidecars[id] = listed
                    if file:
                        Path(f"{file}.xmp").write_bytes(xmp(sorted(listed)))
                self.tags[id] = set(self._sidecars.get(id, self._embedded.get(id, ())))
                for value in self.tags[id]:
                    self._tag(row["ownerId"], value)
                row["exifInfo"]["modifyDate"] = row["fileModifiedAt"]
                row["thumbhash"] = row["thumbhash"] or "HQgO"
                self._touch(row)

    def _touch(self, row):
        row["updatedAt"], self._listing = timestamp(), (None, [])

    # Its API

    def answer(self, method, address, key, body):
        """The status and the document."""
        parts = urlsplit(address)
        with self._lock:
            self.requests.append((method, parts.path))
            self._work()
            if method != "GET" and "/search/" not in parts.path:
                self._listing = None, []
            try:
                for verb, pattern, permission, status, function in ROUTES:
                    if verb == method and (match := pattern.fullmatch(parts.path)):
                        user = (
                            None
                            if function is FakeImmich._version
                            else self._allow(key, permission)
                        )
                        given = {"key": key} | dict(parse_qsl(parts.query)) | (body or {})
                        return status, function(self, user, given, *match.groups())
                raise RefusalError(404, f"Cannot {method} {parts.path}")
            except RefusalError as error:
                return error.status, {"message": error.message}

    def _allow(self, key, permission):
        if key not in self.keys:
            raise RefusalError(401, "Invalid API key" if key else "Authentication required")
        user, granted = self.keys[key]
        if permission and not {"all", permission} & set(granted):
            raise RefusalError(403, f"Missing required permission: {permission}")
        return user

    def _owns(self, user, id):
        return id in self.assets and self.assets[id]["ownerId"] == user

    def _sees(self, user, id):
        owner = self.assets.get(id, {}).get("ownerId")
        return owner == user or (owner, user) in self.partners

    def _readable(self, user, id):
        if not re.fullmatch(r"[0-9a-f-]{36}", id):
            raise RefusalError(400, "Validation failed")
        if not self._sees(user, id):
            raise RefusalError(400, "Not found or no asset.read access")
        return self.assets[id]

    def _tag(self, user, value):
        if "/" in value:
            self._tag(user, value.rpartition("/")[0])
        return {"id": self.tag_ids.setdefault((user, value), str(uuid.uuid4())), "value": value}

    def _values(self, user):
        return {id: value for (owner, value), id in self.tag_ids.items() if owner == user}

    def _value(self, user, id):
        if not (value := self._values(user).get(id)):
            raise RefusalError(400, "Not found or no tag.asset access")
        return value

    def _album(self, user, id, message="Album not found"):
        if id not in self.albums or self.albums[id]["owner"] != user:
            raise RefusalError(400, message)
        return self.albums[id]

    def _each(self, user, ids, is_adding, has, change):
        for id in ids:
            if has(id) == is_adding:
                yield {"id": id, "success": False, "error": "duplicate" if has(id) else "not_found"}
            elif not self._sees(user, id):
                yield {"id": id, "success": False, "error": "no_permission"}
            else:
                change(id)
                yield {"id": id, "success": True}

    @route("GET", "/server/version")
    def _version(self, user, given):
        return self.version

    @route("GET", "/api-keys/me")
    def _own_key(self, user, given):
        return {"permissions": self.keys[given["key"]][1]}

    @route("GET", "/users/me", "user.read")
    def _user(self, user, given):
        return {"id": user, "name": self.users[user]}

    @route("POST", "/search/metadata", "asset.read")
    def _search(self, user, given):
        size, page = given.pop("size", 250), given.pop("page", 1)
        if not isinstance(page, int) or not 1 <= size <= 1000:
            raise RefusalError(400, "Validation failed")
        if given.get("visibility") == "locked":
            raise RefusalError(401, "Elevated permission is required")
        if self._listing[0] != given:
            self._listing = given, self._matching(user, given)
        found = self._listing[1]
        items = [self._listed(row, given) for row in found[(page - 1) * size : page * size]]
        following = str(page + 1) if len(found) > page * size else None
        return {"assets": {"total": len(items), "items": items, "nextPage": following}}

    def _matching(self, user, given):
        rows = [it for it in self.assets.values() if it["visibility"] != "locked"]
        for id in given.get("albumIds", ()):
            members = self._album(user, id, "Not found or no album.read access")["assets"]
            rows = [it for it in rows if it["id"] in members]
        if "albumIds" not in given:
            owners = {user, *(owner for owner, partner in self.partners if partner == user)}
            rows = [it for it in rows if it["ownerId"] in owners]
        for id in given.get("tagIds", ()):
            top = f"{self._values(user).get(id)}/"
            under = {it for it in self._values(user).values() if f"{it}/".startswith(top)}
            rows = [it for it in rows if not under.isdisjoint(self.tags.get(it["id"], ()))]
        for name in {"id", "type", "visibility", "checksum", "libraryId", "originalFileName"}:
            rows = [it for it in rows if it.get(name) == given[name]] if name in given else rows
        for name in ("updated", "created"):
            if after := given.get(f"{name}After"):
                start = timestamp(datetime.fromisoformat(after).timestamp())
                rows = [it for it in rows if it[f"{name}At"] >= start]
        rows = [it for it in rows if given.get("withDeleted") or not it["isTrashed"]]
        return sorted(rows, key=lambda it: (it["fileCreatedAt"], it["id"]), reverse=True)

    def _listed(self, row, given):
        faces = self.faces.get(row["id"], ()) if given.get("withPeople") else ()
        people = [self.people[id] for id in dict.fromkeys(it["personId"] for it in faces)]
        shown = {key: it for key, it in row.items() if key != "exifInfo" or given.get("withExif")}
        return shown | {"people": people}

    @route("GET", "/assets/([^/]+)", "asset.read")
    def _asset(self, user, given, id):
        row = self._readable(user, id)
        return row | {"tags": [self._tag(row["ownerId"], it) for it in sorted(self.tags[id])]}

    @route("PUT", "/assets", "asset.update", 204)
    def _update_assets(self, user, given):
        for id in given["ids"]:
            self._readable(user, id)["visibility"] = given["visibility"]
            self._touch(self.assets[id])

    @route("DELETE", "/assets", "asset.delete", 204)
    def _trash(self, user, given):
        for id in given["ids"]:
            self._readable(user, id)["isTrashed"] = True
            self._touch(self.assets[id])

    @route("GET", "/tags", "tag.read")
    def _list_tags(self, user, given):
        return [{"id": id, "value": value} for id, value in self._values(user).items()]

    @route("PUT", "/tags", "tag.create")
    def _make_tags(self, user, given):
        return [self._tag(user, value) for value in given["tags"]]

    @route("PUT", "/tags/assets", "tag.asset")
    def _tag_all(self, user, given):
        values, count = set(map(self._values(user).get, given["tagIds"])) - {None}, 0
        for id in given["assetIds"]:
            if self._owns(user, id) and (new := values - self.tags[id]):
                self.tags[id] |= new
                self._tags_changed(id)
                count += len(new)
        return {"count": count}

    @route("PUT", "/tags/([^/]+)/assets", "tag.asset")
    def _tag_each(self, user, given, tag, is_adding=True):
        value = self._value(user, tag)

        def toggle(id):
            self.tags[id] ^= {value}
            self._tags_changed(id)

        return [
            *self._each(user, given["ids"], is_adding, lambda id: value in self.tags[id], toggle)
        ]

    @route("DELETE", "/tags/([^/]+)/assets", "tag.asset")
    def _untag_each(self, user, given, tag):
        return self._tag_each(user, given, tag, is_adding=False)

    @route("GET", "/albums", "album.read")
    def _list_albums(self, user, given):
        own = (it for it in self.albums.values() if it["owner"] == user)
        return [it["row"] for it in own if given.get("name") in (None, it["row"]["albumName"])]

    @route("POST", "/albums", "album.create", 201)
    def _make_album(self, user, given):
        row = {"id": str(uuid.uuid4()), "albumName": given["albumName"], "description": ""}
        row |= {"shared": False, "hasSharedLink": False}
        assets = {id for id in given.get("assetIds", ()) if self._sees(user, id)}
        self.albums[row["id"]] = {"owner": user, "row": row, "assets": assets}
        return row

    @route("PATCH", "/albums/([^/]+)", "album.update")
    def _rename_album(self, user, given, id):
        self._album(user, id)["row"]["albumName"] = given["albumName"]
        return self.albums[id]["row"]

    @route("DELETE", "/albums/([^/]+)", "album.delete", 204)
    def _delete_album(self, user, given, id):
        del self.albums[self._album(user, id)["row"]["id"]]

    @route("PUT", "/albums/([^/]+)/assets", "albumAsset.create")
    def _fill_album(self, user, given, id):
        assets = self._album(user, id)["assets"]
        return [*self._each(user, given["ids"], True, assets.__contains__, assets.add)]

    @route("DELETE", "/albums/([^/]+)/assets", "albumAsset.delete")
    def _empty_album(self, user, given, id):
        assets = self._album(user, id)["assets"]
        return [*self._each(user, given["ids"], False, assets.__contains__, assets.remove)]

    @route("POST", "/people", "person.create", 201)
    def _make_person(self, user, given):
        person = {"id": str(uuid.uuid4()), "name": given["name"], "isHidden": False}
        return self.people.setdefault(person["id"], person)

    @route("PUT", "/people/([^/]+)", "person.update")
    def _change_person(self, user, given, id):
        self.people[id].update({it: given[it] for it in ("name", "isHidden") if it in given})
        return self.people[id]

    @route("POST", "/faces", "face.create", 201)
    def _make_face(self, user, given):
        self.faces[self._readable(user, given["assetId"])["id"]].append(given)

    @route("GET", "/faces", "face.read")
    def _list_faces(self, user, given):
        id = self._readable(user, given["id"])["id"]
        return [
            _face_after(self.edits[id], it) | {"person": self.people[it["personId"]]}
            for it in self.faces[id]
        ]

    @route("GET", "/assets/([^/]+)/edits", "asset.edit.get")
    def _list_edits(self, user, given, id):
        return {"assetId": self._readable(user, id)["id"], "edits": self.edits[id]}

    @route("PUT", "/assets/([^/]+)/edits", "asset.edit.create")
    def _edit(self, user, given, id):
        self.edits[id] = given["edits"]
        self._readable(user, id).update(isEdited=True, thumbhash=secrets.token_hex(4))
        self._touch(self.assets[id])
        return self._list_edits(user, given, id)


def _face_after(edits, face):
    width, height, x, y = (face[it] for it in ("imageWidth", "imageHeight", "x", "y"))
    corners = [(x, y), (x + face["width"], y + face["height"])]
    for it in (edit["parameters"] for edit in edits):
        if "x" in it:
            corners = [(x - it["x"], y - it["y"]) for x, y in corners]
            width, height = it["width"], it["height"]
        for _ in range(it.get("angle", 0) // 90):
            corners, width, height = [(height - y, x) for x, y in corners], height, width
        if axis := it.get("axis"):
            corners = [
                (width - x, y) if axis == "horizontal" else (x, height - y) for x, y in corners
            ]
    (x1, x2), (y1, y2) = map(sorted, zip(*corners, strict=True))
    box = {"boundingBoxX1": x1, "boundingBoxY1": y1, "boundingBoxX2": x2, "boundingBoxY2": y2}
    return box | {"imageWidth": width, "imageHeight": height}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def _answer(self):
        fake, sent = self.server.fake, self.rfile.read(int(self.headers["content-length"] or 0))
        request = self.command, self.path, self.headers["x-api-key"], json.loads(sent or "null")
        status, document, headers = fake.intercept(*request[:2]) or (*fake.answer(*request), {})
        if fake.drops_answers:
            raise ConnectionError
        data = b"" if document is None else json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"content-length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer  # noqa: N815

    def log_message(self, *_):
        pass
