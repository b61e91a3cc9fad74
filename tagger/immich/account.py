"""One user of the server, with a list of their assets that is kept current."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from time import monotonic
from typing import Literal, NamedTuple

from tagger.immich import answers
from tagger.immich.client import Client, ImmichError

Purpose = Literal["matching", "tags", "albums", "names"]

PERMISSIONS: dict[Purpose, tuple[str, ...]] = {
    "matching": ("user.read", "asset.read"),
    "tags": ("tag.read", "tag.create", "tag.asset"),
    "albums": ("album.read", "album.create", "albumAsset.create", "albumAsset.delete"),
    "names": ("face.read",),
}
OPTIONAL_PERMISSIONS = {
    "asset.edit.get": "names get no boxes in photos that were cropped or turned in Immich",
    "album.delete": "--remove leaves the albums that it has emptied",
}
PAGE_SIZE = 1000
THUMBNAIL_WAIT = timedelta(minutes=1)
"""Some assets never get a thumbnail, so this is the longest that their tags wait for one."""
_RECOGNITION_WAIT = timedelta(minutes=15)
_OVERLAP_SECONDS = 2.0


class Asset(NamedTuple):
    id: str
    path: str
    """As the server sees it."""
    checksum: str | None
    """None in an external library, where Immich hashes the path."""
    size: int | None
    modified: float
    """The file's time, in seconds."""
    stamp: str
    """When Immich last changed the asset. It moves once it has stored a change of tags."""
    is_shown: bool
    """Neither in the bin nor a Live Photo's clip."""
    is_ready: bool
    """Immich has read the file's own keywords. Tags that arrive before that replace them."""
    people: tuple[str, ...]
    edit: str | None
    """Set if it was cropped or turned in Immich, and different after each edit."""


class Account:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._granted = set(client.call("GET", "/api-keys/me", answers.OwnKey)["permissions"])
        if self.lacks("matching"):
            sentences = filter(None, map(self.lacks, PERMISSIONS))
            raise ImmichError(f"{client.key_source}: {' '.join(sentences)}")
        user = client.call("GET", "/users/me", answers.User)
        self.id, self.name = user["id"], user["name"]
        self.assets: dict[str, Asset] = {}
        self.changes = 0
        """Goes up whenever `assets` changes."""
        self._since = self._newest = datetime(1970, 1, 1, tzinfo=UTC)

    def may(self, permission: str) -> bool:
        return not self._granted.isdisjoint(("all", permission))

    def lacks(self, purpose: Purpose) -> str | None:
        """A sentence, if the key has too few permissions."""
        if missing := [it for it in PERMISSIONS[purpose] if not self.may(it)]:
            return f"For {purpose}, the key lacks {', '.join(missing)}."
        return None

    def list_changes(self) -> None:
        """All assets at first. Later it misses those that were deleted or locked, and new names."""
        began = monotonic()
        newest = self._list(updatedAfter=self._since.isoformat())
        if newest and newest > self._newest:
            # Pages come by date of capture, so a change may have come to one that was already read.
            self._since = newest - timedelta(seconds=monotonic() - began + _OVERLAP_SECONDS)
            self._newest = newest
        else:
            self._since = self._newest + timedelta(milliseconds=1)

    def list_new(self) -> None:
        """Faces are recognised a while after an upload, and that does not count as a change."""
        self._list(createdAfter=(datetime.now(UTC) - _RECOGNITION_WAIT).isoformat())

    def search(self, **filters: object) -> Iterator[answers.Listed]:
        """With those in the bin, which keep their tags and albums, and with other users' assets."""
        page: int | None = 1
        while page:
            body = {"size": PAGE_SIZE, "page": page, "withDeleted": True, **filters}
            found = self.client.call("POST", "/search/metadata", answers.Found, body)["assets"]
            yield from found["items"]
            page = found["nextPage"] if found["items"] else None

    def _list(self, **filters: str) -> datetime | None:
        """Returns the time of the latest change."""
        newest = None
        for listed in self.search(withExif=True, withPeople=True, **filters):
            newest = max(newest or listed["updatedAt"], listed["updatedAt"])
            if listed["ownerId"] == self.id:
                asset = _asset(listed)
                self.changes += self.assets.get(asset.id) != asset
                self.assets[asset.id] = asset
        return newest


def is_named(person: answers.Person) -> bool:
    return bool(person["name"].strip()) and not person["isHidden"]


def _asset(it: answers.Listed) -> Asset:
    exif = it.get("exifInfo", {})
    has_waited = bool(it["thumbhash"]) or datetime.now(UTC) - it["createdAt"] > THUMBNAIL_WAIT
    return Asset(
        it["id"],
        it["originalPath"],
        None if it.get("libraryId") else it["checksum"],
        exif.get("fileSizeInByte"),
        it["fileModifiedAt"].timestamp(),
        it["updatedAt"].isoformat(),
        not it["isTrashed"] and it["visibility"] != "hidden",
        has_waited and bool(exif.get("modifyDate")),  # which only the reading of metadata sets
        tuple(sorted(sys.intern(p["name"]) for p in it.get("people", ()) if is_named(p))),
        (it["thumbhash"] or "edited") if it.get("isEdited") else None,
    )
