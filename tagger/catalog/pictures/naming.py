"""Putting the names of a picture's files on its people.

A name belongs to one file. A person belongs to the picture, and so does one whom a named face has
started: in a copy that lacks the name, they are there without it.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import BindParameter, Connection, bindparam, delete, insert, select, update

from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import unpack_scene
from tagger.catalog.storage.tables import faces, file_names, files, started_people, verdicts
from tagger.catalog.tags.index import retag
from tagger.faces.face import SOURCES, Face, Source, is_one_name
from tagger.faces.placing import Missed, Owner, owners
from tagger.geometry import Box
from tagger.scene import Scene

MOST_FACES = 500
"""From one source. Further faces give only their names, so that no file can hold a scan up."""
SAME_FACE = 0.6
"""The share of the smaller of two boxes that the other covers, where two apps box one face."""

_PICTURE: BindParameter[int] = bindparam("picture")
_PHOTO = select(tables.moments.c.scene).where(
    tables.moments.c.picture_id == _PICTURE, tables.moments.c.time.is_(None)
)
_FACES = (
    select(files.c.id, files.c.orientation, *faces.c["source", "name", "box", "aspect"])
    .join(faces)
    .where(files.c.picture_id == _PICTURE)
    .order_by(files.c.id, faces.c.number)
)
_STARTED = (
    select(started_people.c.face, started_people.c.box)
    .where(started_people.c.picture_id == _PICTURE)
    .order_by(started_people.c.person)
)
_DROP_NAMES = delete(file_names).where(
    file_names.c.file_id.in_(select(files.c.id).where(files.c.picture_id == _PICTURE))
)
_ADD_NAMES = insert(file_names)


def stored_face(name: str, box: Sequence[float] | None, aspect: float | None) -> Face:
    return Face(name, Box(*box) if box else None, aspect)


def name_people(connection: Connection, picture_id: int) -> None:
    """Call it when the picture's analysis has changed, or the faces of any of its files."""
    key = {"picture": picture_id}
    said: dict[tuple[int, int], dict[Source, list[Face]]] = defaultdict(lambda: defaultdict(list))
    for file_id, orientation, source, *face in connection.execute(_FACES, key).all():
        said[file_id, orientation][source].append(stored_face(*face))
    earlier = [Missed(Box(*face), Box(*box)) for face, box in connection.execute(_STARTED, key)]
    packed = connection.scalar(_PHOTO, key) if said or earlier else None
    # A video's faces are those of some frame that its app chose, so its names get no person.
    people = _People(unpack_scene(packed) if packed else None)
    rows = [
        {"file_id": file_id, "name": name, "person": person}
        for (file_id, orientation), by_source in said.items()
        for name, person in _names(by_source, orientation, people)
    ]
    connection.execute(_DROP_NAMES, key)
    if rows:
        connection.execute(_ADD_NAMES, rows)
    if people.scene and (earlier or people.started):
        _store_started(connection, picture_id, people.scene, people, earlier)


class _People:
    """Those whom analysis found, and after them those whom faces have started so far."""

    def __init__(self, scene: Scene | None) -> None:
        self.scene = scene
        self.boxes = [person.box for person in scene.people] if scene else []
        self.started: dict[int, Missed] = {}

    def of_faces(self, said: Sequence[Face], orientation: int) -> list[int | None]:
        """Faces without a name only keep the others off their people."""
        if not self.scene:
            return [None] * len(said)
        found = zip(said, owners(said, self.scene, orientation), strict=True)
        return [self.number(owner) if face.name else None for face, owner in found]

    def number(self, owner: Owner) -> int | None:
        if not isinstance(owner, Missed):
            return owner
        for number, other in self.started.items():
            if other.face.touch(owner.face) > SAME_FACE:
                return number
        self.started[len(self.boxes)] = owner
        self.boxes.append(owner.box)
        return len(self.boxes) - 1


def _names(
    by_source: dict[Source, list[Face]], orientation: int, people: _People
) -> list[tuple[str, int | None]]:
    """Each name with its person, or with None. Of one person's names, the first is shown."""
    placed: list[tuple[str, int | None]] = []
    named: dict[int, tuple[str, Source]] = {}
    corrected = set()
    for source in SOURCES:
        boxed = _distinct(by_source[source])
        found = people.of_faces(boxed, 1 if source == "immich" else orientation)
        claims = defaultdict(set)
        for face, person in zip(boxed, found, strict=True):
            if person is not None:
                claims[person].add(face.name)
        for person, (name, *rivals) in claims.items():
            if rivals:
                continue
            shown, giver = named.setdefault(person, (name, source))
            if is_one_name(name, shown):
                placed.append((name, person))
            elif giver == "sidecar":  # The app that renamed the face left the photo untouched.
                corrected.add(name)
    settled = {"", *corrected, *(name for name, _ in placed)}
    every = (face.name for source in SOURCES for face in by_source[source])
    return list(dict.fromkeys(placed + [(name, None) for name in every if name not in settled]))


def _distinct(said: Sequence[Face]) -> list[Face]:
    """Those with a box, each once. Apps add their own box beside the phone's, or another app's."""
    kept: list[tuple[Face, Box]] = []
    boxed = [(face, face.box) for face in said if face.box]
    for face, box in sorted(boxed, key=lambda it: not it[0].name)[:MOST_FACES]:
        if not any(box.touch(it) > SAME_FACE and face.name in ("", old.name) for old, it in kept):
            kept.append((face, box))
    return [face for face, _ in kept]


def _store_started(
    connection: Connection, picture_id: int, scene: Scene, people: _People, earlier: list[Missed]
) -> None:
    """A verdict on a started person follows their face, and keeps them if the name has gone."""
    given = select(verdicts.c.id, verdicts.c.box).where(verdicts.c.picture_id == picture_id)
    by_box = {old.box: old for old in earlier}
    for id_, box in connection.execute(given).all():
        if old := by_box.get(box and Box(*box)):
            is_kept = any(it.face.touch(old.face) > SAME_FACE for it in people.started.values())
            (owner,) = [None] if is_kept else owners([Face("", old.face)], scene, 1)
            person = people.number(owner if isinstance(owner, int) else old)
            moved = {"box": people.boxes[person or 0]}
            connection.execute(update(verdicts).where(verdicts.c.id == id_), moved)
    connection.execute(delete(started_people).where(started_people.c.picture_id == picture_id))
    if rows := [{"person": number} | it._asdict() for number, it in people.started.items()]:
        connection.execute(insert(started_people).values(picture_id=picture_id), rows)
    picture = update(tables.pictures).where(tables.pictures.c.id == picture_id)
    connection.execute(picture.values(people=len(people.boxes)))
    retag(connection, [picture_id])
