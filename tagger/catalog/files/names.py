"""Who is in each file, as the file, its sidecars and Immich have it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select

from tagger.catalog.pictures.naming import name_people, stored_face
from tagger.catalog.storage.tables import IS_LISTED, faces, file_names, files
from tagger.faces.face import Face, Source, clean_name

_HELD = (
    select(files.c.picture_id, *faces.c["source", "name", "box", "aspect"])
    .outerjoin(faces)
    .where(files.c.id == bindparam("file_id"))
    .order_by(faces.c.number)
)
_DROP = delete(faces).where(
    faces.c.file_id == bindparam("file_id"), faces.c.source == bindparam("source")
)
_ADD = insert(faces)


def held_faces(connection: Connection, file_id: int) -> tuple[int | None, dict[Source, list[Face]]]:
    """The file's picture, and its faces by source."""
    picture_id, held = None, defaultdict(list)
    for picture_id, source, *face in connection.execute(_HELD, {"file_id": file_id}):  # noqa: B007
        if source:
            held[source].append(stored_face(*face))
    return picture_id, held


def set_faces(connection: Connection, file_id: int, source: Source, said: Iterable[Face]) -> bool:
    """Replaces those of one source, and names the people again. Says if anything has changed."""
    picture_id, held = held_faces(connection, file_id)
    is_changed = replace_faces(connection, file_id, held, {source: said})
    if is_changed and picture_id:
        name_people(connection, picture_id)
    return is_changed


def replace_faces(
    connection: Connection,
    file_id: int,
    held: Mapping[Source, list[Face]],
    said: Mapping[Source, Iterable[Face]],
) -> bool:
    """Writes those sources that differ from what is `held`, and says if any did."""
    changed = {
        source: new
        for source, given in said.items()
        if (new := _worth_keeping(given)) != held.get(source, [])
    }
    for source, new in changed.items():
        connection.execute(_DROP, key := {"file_id": file_id, "source": source})
        if rows := [key | {"number": number} | it._asdict() for number, it in enumerate(new)]:
            connection.execute(_ADD, rows)
    return bool(changed)


def _worth_keeping(said: Iterable[Face]) -> list[Face]:
    """Phones box every face, without a name. Such boxes help only to place named ones."""
    cleaned = dict.fromkeys(face._replace(name=clean_name(face.name)) for face in said)
    any_to_place = any(face.name and face.box for face in cleaned)
    return [face for face in cleaned if face.name or (face.box and any_to_place)]


def known_names(connection: Connection) -> list[str]:
    """Those of listed files. It steps through the index from name to name, so it is quick."""
    name = file_names.c.name
    steps = select(func.min(name).label("name")).cte(recursive=True)
    following = select(func.min(name)).where(name > steps.c.name).scalar_subquery()
    steps = steps.union_all(select(following).where(steps.c.name.is_not(None)))
    is_used = exists().where(name == steps.c.name, files.c.id == file_names.c.file_id, IS_LISTED)
    return list(connection.scalars(select(steps.c.name).where(is_used)))


def name_counts(connection: Connection) -> dict[str, int]:
    """How many listed files have each name, the commonest first."""
    count = func.count(file_names.c.file_id.distinct())
    counted = select(file_names.c.name, count).join(files).where(IS_LISTED)
    rows = connection.execute(counted.group_by(file_names.c.name).order_by(count.desc()))
    return {row[0]: row[1] for row in rows}
