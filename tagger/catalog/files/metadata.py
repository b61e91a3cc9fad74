"""Storing a file's metadata: what it carries itself, and what its sidecar says."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Table, bindparam, delete, insert, literal, select, update

from tagger.catalog.files.names import held_faces, replace_faces
from tagger.catalog.pictures.moments import settle_moments
from tagger.catalog.pictures.naming import name_people
from tagger.catalog.pictures.stacks import stack_picture
from tagger.catalog.storage.tables import (
    cameras,
    file_keywords,
    files,
    folders,
    immich_tags,
    keywords,
)
from tagger.catalog.tags.verdicts import spread_verdicts

if TYPE_CHECKING:
    from tagger.faces.face import Face, Source
    from tagger.media.metadata import Metadata, SidecarMetadata

_MATCHES_NO_LISTING = -1
_UPDATE_FILE = update(files).where(files.c.id == bindparam("file_id"))
_REDATED = select(files.c.picture_id).where(
    files.c.id == bindparam("file_id"), files.c.sidecar_taken.is_distinct_from(bindparam("taken"))
)
_DROP_KEYWORDS = delete(file_keywords).where(file_keywords.c.file_id == bindparam("file_id"))
_SENT_TAGS = select(immich_tags.c.tag).where(immich_tags.c.file_id == bindparam("file_id"))
_ID_BY_NAME = {
    table: select(table.c.id).where(table.c.name == bindparam("name"))
    for table in (cameras, keywords)
}


def store_metadata(
    connection: Connection,
    file_id: int,
    picture_id: int,
    metadata: Metadata,
    sidecar: SidecarMetadata | None = None,
) -> None:
    sidecar = _with_last_read(connection, file_id, _without_sent_tags(connection, file_id, sidecar))
    old_picture, held = held_faces(connection, file_id)
    row = {
        "file_id": file_id,
        "picture_id": picture_id,
        "kind": metadata.kind,
        "width": metadata.width,
        "height": metadata.height,
        "orientation": metadata.orientation,
        "duration": metadata.duration,
        "camera_id": _name_id(connection, cameras, metadata.camera) if metadata.camera else None,
    }
    connection.execute(
        _UPDATE_FILE, row | _columns("embedded", metadata) | _columns("sidecar", sidecar)
    )
    connection.execute(_DROP_KEYWORDS, {"file_id": file_id})
    _add_keywords(connection, file_id, metadata, in_sidecar=False)
    _add_keywords(connection, file_id, sidecar, in_sidecar=True)
    _add_last_copies(connection, file_id, sidecar)
    spread_verdicts(connection, file_id)
    said: dict[Source, Sequence[Face]] = {"file": metadata.faces}
    said["sidecar"] = _sidecar_faces(sidecar, metadata.faces, held["sidecar"])
    if old_picture != picture_id:
        said["immich"] = ()  # They were drawn on another picture.
    if replace_faces(connection, file_id, held, said) or (
        old_picture != picture_id and any(held.values())
    ):
        for changed in filter(None, {old_picture, picture_id}):
            name_people(connection, changed)
    stack_picture(connection, picture_id)


def store_sidecar_metadata(
    connection: Connection, file_id: int, sidecar: SidecarMetadata | None
) -> None:
    sidecar = _with_last_read(connection, file_id, _without_sent_tags(connection, file_id, sidecar))
    row = {"file_id": file_id} | _columns("sidecar", sidecar)
    redated = connection.scalar(_REDATED, {"file_id": file_id, "taken": row["sidecar_taken"]})
    connection.execute(_UPDATE_FILE, row)
    if redated:
        stack_picture(connection, redated)
        settle_moments(connection)
    connection.execute(_DROP_KEYWORDS.where(file_keywords.c.in_sidecar), {"file_id": file_id})
    _add_keywords(connection, file_id, sidecar, in_sidecar=True)
    _add_last_copies(connection, file_id, sidecar)
    picture_id, held = held_faces(connection, file_id)
    said = _sidecar_faces(sidecar, held["file"], held["sidecar"])
    if replace_faces(connection, file_id, held, {"sidecar": said}) and picture_id:
        name_people(connection, picture_id)


def _sidecar_faces(
    sidecar: SidecarMetadata | None, in_file: Sequence[Face], last_read: Sequence[Face]
) -> Sequence[Face]:
    """As for keywords: the last ones read stand, and copies count once the file has none."""
    if not sidecar:
        return ()
    if sidecar.problems and last_read:
        return last_read
    return sidecar.copies.faces if sidecar.copies and not in_file else sidecar.faces


def _add_last_copies(connection: Connection, file_id: int, sidecar: SidecarMetadata | None) -> None:
    """What a stripped photo has lost is still found by its sidecar's copies."""
    if not sidecar or not (copies := sidecar.copies):
        return
    if not connection.execute(select(file_keywords).filter_by(file_id=file_id)).first():
        _add_keywords(connection, file_id, copies, in_sidecar=True)
    for name in ("rating", "description"):
        if (value := getattr(copies, name)) is not None:
            lacking = update(files).where(files.c.id == file_id, files.c[name].is_(None))
            connection.execute(lacking.values({f"sidecar_{name}": value}))


def _without_sent_tags(
    connection: Connection, file_id: int, sidecar: SidecarMetadata | None
) -> SidecarMetadata | None:
    """Immich writes the tags that tagger sent it into the sidecar, among the user's own."""
    if not sidecar or not sidecar.only_in_tags:
        return sidecar
    sent = set(connection.scalars(_SENT_TAGS, {"file_id": file_id}))
    ours = {word for word, paths in sidecar.only_in_tags.items() if sent.issuperset(paths)}
    return replace(sidecar, keywords=tuple(it for it in sidecar.keywords if it not in ours))


def _with_last_read(
    connection: Connection, file_id: int, sidecar: SidecarMetadata | None
) -> SidecarMetadata | None:
    """While a sidecar cannot be read, what it last said stands, and each scan tries it again."""
    if not sidecar or not sidecar.problems:
        return sidecar
    retry = update(files).where(files.c.id == file_id).values(sidecar_stamp=_MATCHES_NO_LISTING)
    if not (row := connection.execute(retry.returning(files)).first()):
        return sidecar
    connection.execute(update(folders).where(folders.c.id == row.folder_id).values(listing=None))
    words = select(keywords.c.name).join(file_keywords).where(file_keywords.c.in_sidecar)
    known = connection.scalars(words.where(file_keywords.c.file_id == file_id))
    names = ["taken_source", "taken_precision", "latitude", "longitude", "rating", "description"]
    last = {name: getattr(row, f"sidecar_{name}") for name in names}
    last["taken"] = row.sidecar_taken and datetime.fromisoformat(row.sidecar_taken)
    last["labels"] = None if row.sidecar_labels is None else tuple(row.sidecar_labels.splitlines())
    # The unreadable one may be the one that wins, so the others only fill the gaps.
    last = {name: value for name, value in last.items() if value is not None}
    return replace(sidecar, keywords=(*known, *sidecar.keywords), **last)


def _columns(origin: str, said: Metadata | SidecarMetadata | None) -> dict[str, Any]:
    names = ["taken_source", "taken_precision", "latitude", "longitude", "rating"]
    names += ["orientation"] if origin == "sidecar" else []
    values = {name: said and getattr(said, name) for name in names}
    # With any fraction of a second, which puts a burst in order.
    values["taken"] = said and said.taken and said.taken.replace(tzinfo=None).isoformat()
    values["labels"] = None if not said or said.labels is None else "\n".join(said.labels)
    values["description"] = said and said.description and _storable(said.description)
    if origin == "sidecar":
        values["problems"] = getattr(said, "problems", None) or None
    return {f"{origin}_{name}": value for name, value in values.items()}


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _add_keywords(
    connection: Connection, file_id: int, said: Metadata | SidecarMetadata | None, in_sidecar: bool
) -> None:
    if said and said.keywords:
        names = [{"name": name} for name in dict.fromkeys(map(_storable, said.keywords))]
        connection.execute(insert(keywords).prefix_with("OR IGNORE"), names)
        row = select(literal(file_id), keywords.c.id, literal(in_sidecar))
        row = row.where(keywords.c.name == bindparam("name"))
        connection.execute(insert(file_keywords).from_select(list(file_keywords.c), row), names)


def _name_id(connection: Connection, table: Table, name: str) -> int:
    name = _storable(name)
    found = connection.scalar(_ID_BY_NAME[table], {"name": name})
    return int(found or connection.execute(insert(table), {"name": name}).lastrowid)
