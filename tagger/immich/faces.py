"""Names from Immich's faces. A listing says who is in an asset, and their boxes take a request."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import xxhash
from sqlalchemy import delete, exists, insert, select

from tagger.catalog.database import Catalog
from tagger.catalog.files.names import set_faces
from tagger.catalog.storage.sql import present
from tagger.catalog.storage.tables import faces, files, immich_people
from tagger.faces.face import Face
from tagger.geometry import Box
from tagger.immich import answers
from tagger.immich.account import Account, Asset, is_named
from tagger.immich.client import GoneError
from tagger.immich.matching import File
from tagger.immich.report import Report

_FILES_PER_COMMIT = 100
# Each edit as the EXIF orientation that turns a picture in the same way.
_ORIENTATIONS = {0: 1, 90: 6, 180: 3, 270: 8, "horizontal": 2, "vertical": 4}


class _Owned(NamedTuple):
    account: Account
    asset: Asset


def fetch_names(
    catalog: Catalog,
    accounts: Iterable[Account],
    matched: Mapping[str, list[File]],
    report: Report,
    refresh: bool,
) -> None:
    """Of the files whose people have changed since the last time, or of all with `refresh`."""
    sources: dict[File, list[_Owned]] = defaultdict(list)
    for account in accounts:
        for asset in account.assets.values():
            for file in matched.get(asset.id, ()) if asset.is_shown else ():
                sources[file] += [_Owned(account, asset)] if asset.people else []
    # A file that comes to show another picture loses its faces, and then its digest is void.
    has_faces = exists().where(
        faces.c.file_id == immich_people.c.file_id, faces.c.source == "immich"
    )
    with catalog.read() as connection:
        rows = connection.execute(select(immich_people).where(has_faces))
        read = {row.file_id: row.digest for row in rows}
    due = [
        it for it, own in sources.items() if _digest(own) != read.get(it.id) or (refresh and own)
    ]
    for start in range(0, len(due), _FILES_PER_COMMIT):
        report.on_step(f"Reading faces: {start:,} of {len(due):,} files")
        batch = due[start : start + _FILES_PER_COMMIT]
        found = {file: _faces_of(file, sources[file], report) for file in batch}
        with catalog.write() as connection:
            kept = present(connection, files.c.id, [it.id for it in found])
            connection.execute(delete(immich_people).where(immich_people.c.file_id.in_(kept)))
            for file in (it for it in found if it.id in kept):
                report.renamed += set_faces(connection, file.id, "immich", found[file])
                if digest := _digest(sources[file]):
                    connection.execute(
                        insert(immich_people), {"file_id": file.id, "digest": digest}
                    )


def _digest(sources: Sequence[_Owned]) -> str | None:
    said = sorted(
        [asset.id, asset.people, asset.edit and (asset.edit, account.may("asset.edit.get"))]
        for account, asset in sources
    )
    return xxhash.xxh3_64_hexdigest(json.dumps(said).encode()) if said else None


def _faces_of(file: File, sources: Sequence[_Owned], report: Report) -> list[Face]:
    """Where several assets are this file, each later one adds the names that are new."""
    found: list[Face] = []
    for account, asset in sorted(sources, key=lambda it: it.asset.id):
        names = {face.name for face in found}
        with suppress(GoneError):
            found += (it for it in _ask(account, asset, file, report) if it.name not in names)
    return found


def _ask(account: Account, asset: Asset, file: File, report: Report) -> list[Face]:
    """Hidden and unnamed people come without a name. Their faces show who is not meant."""
    listed = account.client.call("GET", f"/faces?id={asset.id}", list[answers.Face])
    found = [_face(it) for it in listed]
    if not asset.edit:
        return found
    if not account.may("asset.edit.get"):
        report.notes["Edited in Immich, so names have no boxes. The key lacks asset.edit.get"] += 1
        return [Face(it.name) for it in found if it.name]
    edits = account.client.call("GET", f"/assets/{asset.id}/edits", answers.Edits)["edits"]
    aspect = file.width / file.height
    return [Face(it.name, it.box and before_edits(it.box, edits, file), aspect) for it in found]


def _face(it: answers.Face) -> Face:
    name = it["person"]["name"] if it["person"] and is_named(it["person"]) else ""
    width, height = it["imageWidth"], it["imageHeight"]
    if min(width, height) <= 0:
        return Face(name)
    across = it["boundingBoxX1"] / width, it["boundingBoxX2"] / width
    down = it["boundingBoxY1"] / height, it["boundingBoxY2"] / height
    return Face(name, Box(across[0], down[0], across[1], down[1]), width / height)


def before_edits(box: Box, edits: Sequence[answers.Edit], file: File) -> Box:
    """Immich crops first, and then turns and mirrors in the order given."""
    for edit in reversed(edits):
        if edit["action"] in ("rotate", "mirror"):
            how = edit["parameters"]["angle" if edit["action"] == "rotate" else "axis"]
            box = box.as_stored(_ORIENTATIONS[how])
    for crop in (edit["parameters"] for edit in edits if edit["action"] == "crop"):
        x1, x2 = ((crop["x"] + it * crop["width"]) / file.width for it in (box.x1, box.x2))
        y1, y2 = ((crop["y"] + it * crop["height"]) / file.height for it in (box.y1, box.y2))
        box = Box(x1, y1, x2, y2)
    return box
