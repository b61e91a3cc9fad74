"""Stacks: the frames of a burst, with their near-duplicates.

A photo is compared only with the few that were taken within seconds of it or have nearly its
fingerprint, so the work for one does not grow with the library.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    bindparam,
    case,
    func,
    insert,
    select,
    update,
)

from tagger.catalog.pictures.edits import original_stem, related_stems
from tagger.catalog.storage.sql import GIVEN_IDS, given_ids, unindexed
from tagger.catalog.storage.tables import files, picture_embeddings, pictures, unsettled
from tagger.vision.version import EMBEDDING_VERSION

if TYPE_CHECKING:
    from numpy.typing import NDArray

BURST_GAP = timedelta(seconds=3)
LARGEST_STACK = 200
SMALLER = 0.95
"""A copy has less than this share of its original's `size_of`. A RAW file's margins are less."""

# These are values of `likeness`, chosen with benchmarks/best_frame.py on training photos.
NEXT_FRAME, LATER_FRAME = 0.745, 0.83
"""Within a second, and within `BURST_GAP`, by when the next runner may stand in the same place."""
RESIZED_COPY, SAME_SIZE_COPY = 0.85, 0.93
SAME_SCENE = 0.6
SPOILT = 0.6
"""A frame with less than this share of its neighbour's quality lost likeness to blur or glare."""
_BIT = 0.008
"""What each differing bit of two fingerprints takes from their embeddings' cosine."""
_COPY_BITS = 6

_SECOND, _DAY = timedelta(seconds=1), timedelta(days=1)
_PARTS = pictures.c["fingerprint_0", "fingerprint_1", "fingerprint_2"]
_PART_BITS = 21
_MOST_CANDIDATES = 32


def size_of(file: FromClause) -> ColumnElement[Any]:
    """Its pixels, less a tenth if it has lost its camera's name, as a copy of the same size has."""
    return file.c.width * file.c.height * case((file.c.camera_id.is_(None), 0.9), else_=1.0)


_copy = files.alias()
# Only a picture's first copies are read, in the order of their index. Reading or sorting all of
# them would make storing thousands take quadratic time.
_FIRST_COPIES = (
    select(_copy.c.id)
    .where(_copy.c.picture_id == pictures.c.id)
    .order_by(_copy.c.missing, _copy.c.id)
    .limit(_MOST_CANDIDATES)
    .correlate(pictures)
)
_PHOTOS = (
    select(
        *pictures.c["id", "stack", "original", "quality"],
        size_of(files),
        files.c.camera_id,
        files.c.taken,
        func.coalesce(files.c.taken_precision, "second") == "second",
        files.c.taken_source.is_not_distinct_from("file_name"),
        *files.c["path", "stem"],
        picture_embeddings.c.embedding,
        *_PARTS,
    )
    .join_from(pictures, files, files.c.id.in_(_FIRST_COPIES))
    .join(picture_embeddings, picture_embeddings.c.picture_id == pictures.c.id)
    .where(unindexed(_PARTS[0]).is_not(None), picture_embeddings.c.version == EMBEDDING_VERSION)
    # Of a picture's exact copies, the last in this order speaks for it.
    .order_by(files.c.camera_id.is_not(None), files.c.taken != "", files.c.id)
)
_BY_ID = _PHOTOS.where(pictures.c.id.in_(GIVEN_IDS))
_BY_STACK = _PHOTOS.where(pictures.c.stack == bindparam("stack"))
_UPDATE = update(pictures).where(pictures.c.id == bindparam("picture_id"))
_DISSOLVE = (
    update(pictures)
    .where(pictures.c.stack == bindparam("name"))
    .values(stack=None, original=None)
    .returning(pictures.c.id)
)
_UNSETTLE = insert(unsettled).prefix_with("OR IGNORE")


def _listed(name: str) -> Select[Any]:
    return select(func.json_each(bindparam(name)).table_valued("value").c.value)


_SEARCHES = [
    select(files.c.picture_id)
    .where(files.c.taken.between(bindparam("start"), bindparam("taken")))
    .order_by(files.c.taken.desc()),
    select(files.c.picture_id)
    .where(files.c.taken > bindparam("taken"), files.c.taken <= bindparam("end"))
    .order_by(files.c.taken),
    select(files.c.picture_id).where(files.c.stem.in_(_listed("stems"))),
    *(select(pictures.c.id).where(part.in_(_listed(part.name))) for part in _PARTS),
]
_FIRST, *_REST = (select(it.limit(_MOST_CANDIDATES).subquery()) for it in _SEARCHES)
_CANDIDATES = _FIRST.union_all(*_REST)


@dataclass(frozen=True, slots=True)
class _Photo:
    id: int
    stack: int | None
    original: int | None
    quality: int
    size: float
    camera: int | None
    taken: datetime | None
    """Only if it is known to the second."""
    date: str
    """As the catalog has it, however exact. Empty if there is none."""
    is_dated_by_name: bool
    stem: int
    edit_of: int | None
    """The `stem` that its name gives for its original."""
    path: str
    embedding: bytes
    fingerprint: int


def fingerprint_columns(fingerprint: int | None) -> dict[str, int | None]:
    return {
        part.name: fingerprint and fingerprint >> place * _PART_BITS & (1 << _PART_BITS) - 1
        for place, part in enumerate(_PARTS)
    }


def likeness(cosines: NDArray[Any], differing_bits: NDArray[Any]) -> NDArray[Any]:
    """Embeddings tell what two pictures show, and fingerprints where in them it lies."""
    alike: NDArray[Any] = cosines - _BIT * differing_bits
    return alike


def stack_picture(connection: Connection, picture_id: int) -> None:
    """Takes it out of any stack, and puts it where its look, date and camera now say.

    A picture that is deleted needs nothing: all that remain in its stack are of one scene.
    """
    if not (photo := next(iter(_load(connection, _BY_ID, given_ids([picture_id]))), None)):
        return
    if photo.stack:
        rest = _load(connection, _BY_STACK, {"stack": photo.stack})
        # Also from those that no file shows any more, since the name may be given out again.
        unsettle(connection, connection.scalars(_DISSOLVE, {"name": photo.stack}).all())
        _store(connection, [_unstacked(it) for it in rest if it.id != photo.id])
    _store(connection, _joined(connection, _unstacked(photo)))


def unsettle(connection: Connection, picture_ids: Collection[int]) -> None:
    """Their moments must be worked out again, by `moments.settle_moments`."""
    if picture_ids:
        connection.execute(_UNSETTLE, [{"picture_id": it} for it in picture_ids])


def stacks_of(connection: Connection, picture_ids: Collection[int]) -> dict[int, list[int]]:
    """For each of these that is in a stack, all the pictures there."""
    other = pictures.alias()
    pairs = select(pictures.c.id, other.c.id).join(other, other.c.stack == pictures.c.stack)
    stacks: dict[int, list[int]] = {}
    for one, member in connection.execute(
        pairs.where(pictures.c.id.in_(GIVEN_IDS)), given_ids(picture_ids)
    ):
        stacks.setdefault(one, []).append(member)
    return stacks


def _unstacked(photo: _Photo) -> _Photo:
    return replace(photo, stack=None, original=None)


def _joined(connection: Connection, photo: _Photo) -> list[_Photo]:
    """With the stacks of its neighbours. Every two must be alike, or a slow pan would be one."""
    stack, tried = [photo], {photo.id}
    for neighbour in _neighbours(connection, photo):
        if neighbour.id not in tried:
            others = [neighbour]
            if neighbour.stack:
                others = _load(connection, _BY_STACK, {"stack": neighbour.stack}) or others
            tried |= {it.id for it in others}
            has_room = len(stack) + len(others) <= LARGEST_STACK
            may_join = has_room and not _are_of_several_days(stack + others)
            if may_join and (_is_edit_pair(photo, neighbour) or _are_of_one_scene(stack, others)):
                stack += others
    return stack


def _are_of_one_scene(some: list[_Photo], others: list[_Photo]) -> bool:
    """An edit may be cropped past all likeness, so its original speaks for it."""
    stems = {it.stem for it in some + others}
    some, others = ([it for it in own if it.edit_of not in stems] or own for own in (some, others))
    return bool(_likenesses(some, others).min() >= SAME_SCENE)


def _is_edit_pair(one: _Photo, other: _Photo) -> bool:
    """A camera's numbers come round again, so the names alone do not prove it."""
    days = [datetime.fromisoformat(it.date) for it in (one, other) if it.date]
    is_named = one.edit_of == other.stem or other.edit_of == one.stem
    return is_named and (not days or max(days) - min(days) <= _DAY)


def _neighbours(connection: Connection, photo: _Photo) -> list[_Photo]:
    """Its copies and the frames next to it, the most alike first."""
    ids = set(connection.scalars(_CANDIDATES, _search_values(photo))) - {photo.id, None}
    if not ids or not (others := _load(connection, _BY_ID, given_ids(ids))):
        return []
    ranked = sorted(
        zip(_likenesses([photo], others)[0], others, strict=True), key=lambda it: -it[0]
    )
    return [
        other
        for alike, other in ranked
        if _are_frames(photo, other, alike)
        or _are_copies(photo, other, alike)
        or _is_edit_pair(photo, other)
    ]


def _search_values(photo: _Photo) -> dict[str, str | None]:
    """Fingerprints that differ in up to five bits have a part that differs in at most one."""
    values: dict[str, str | None] = dict.fromkeys(("start", "taken", "end"))
    if photo.taken and datetime.min + BURST_GAP < photo.taken < datetime.max - BURST_GAP:
        times = photo.taken - BURST_GAP, photo.taken, photo.taken + BURST_GAP
        values = {name: time.isoformat() for name, time in zip(values, times, strict=True)}
    values["stems"] = json.dumps(related_stems(photo.path))
    for name, part in fingerprint_columns(photo.fingerprint).items():
        values[name] = json.dumps([part, *((part or 0) ^ 1 << bit for bit in range(_PART_BITS))])
    return values


def _are_frames(one: _Photo, other: _Photo, alike: float) -> bool:
    # A messenger gives the names of all photos that were sent together the same time.
    if not (one.taken and other.taken) or one.is_dated_by_name or other.is_dated_by_name:
        return False
    if one.camera and other.camera and one.camera != other.camera:
        return False
    gap = abs(one.taken - other.taken)
    is_spoilt = min(one.quality, other.quality) < SPOILT * max(one.quality, other.quality)
    if is_spoilt and gap <= _SECOND:
        return alike >= SAME_SCENE
    return gap <= BURST_GAP and alike >= (NEXT_FRAME if gap <= _SECOND else LATER_FRAME)


def _are_copies(one: _Photo, other: _Photo, alike: float) -> bool:
    """Two days' shots from a tripod look like copies, and so do two screenshots of one app."""
    is_resized = one.size != other.size
    bits = (one.fingerprint ^ other.fingerprint).bit_count()
    if bits > _COPY_BITS or alike < (RESIZED_COPY if is_resized else SAME_SIZE_COPY):
        return False
    if not (one.date and other.date):
        return True
    if is_resized and bool(one.camera) != bool(other.camera):
        return True  # A messenger's copy has lost its camera, and bears the time of sending.
    if one.is_dated_by_name and other.is_dated_by_name:  # as are all that were sent together
        return is_resized and one.date == other.date
    if one.taken and other.taken:
        return abs(one.taken - other.taken) < _SECOND
    return one.date.partition("T")[0] == other.date.partition("T")[0]


def _are_of_several_days(photos: list[_Photo]) -> bool:
    """An undated screenshot must not join all that look like it. A camera's original may."""
    days = {datetime.fromisoformat(it.date).date() for it in photos if it.date}
    return bool(days) and max(days) - min(days) > _DAY and not any(it.camera for it in photos)


def _store(connection: Connection, stack: list[_Photo]) -> None:
    """A stack goes by the id of one of its pictures, and so do the copies of one frame."""
    name = min(it.id for it in stack) if len(stack) > 1 else None
    originals: dict[int, int | None] = {}
    largest = max((it.size for it in stack), default=0)
    for photo in sorted(stack, key=lambda it: -it.size):
        originals[photo.id] = None
        if photo.size < SMALLER * largest:
            larger = [it for it in stack if photo.size < SMALLER * it.size]
            # A frame with a camera and a time of its own was cropped, not copied from the next.
            if sources := [it for it in larger if not _are_different_frames(photo, it)]:
                source = sources[int(_likenesses([photo], sources).argmax())]
                originals[photo.id] = originals[source.id] or source.id
    changed = (it.id for it in stack if (it.stack, it.original) != (name, originals[it.id]))
    if ids := list(changed):
        rows = [{"picture_id": it, "stack": name, "original": originals[it]} for it in ids]
        connection.execute(_UPDATE, rows)
        unsettle(connection, ids)


def _are_different_frames(one: _Photo, other: _Photo) -> bool:
    if not (one.camera and one.taken and other.taken):
        return False
    if one.taken.microsecond:
        return one.taken != other.taken
    return one.taken != other.taken.replace(microsecond=0)


def _likenesses(some: list[_Photo], others: list[_Photo]) -> NDArray[Any]:
    import numpy as np  # which a rescan can do without

    from tagger.vision.embeddings import vectors

    cosines = vectors(it.embedding for it in some) @ vectors(it.embedding for it in others).T
    bits = [[(a.fingerprint ^ b.fingerprint).bit_count() for b in others] for a in some]
    return likeness(cosines, np.array(bits))


def _load(connection: Connection, statement: Any, values: dict[str, Any]) -> list[_Photo]:
    photos = {}
    for row in connection.execute(statement, values):
        id_, stack, original, quality, size, camera, date, is_exact, by_name, *rest = row
        path, stem, embedding, *parts = rest
        time = datetime.fromisoformat(date) if date and is_exact else None
        fingerprint = sum(part << place * _PART_BITS for place, part in enumerate(parts))
        dating, naming = (time, date, by_name), (stem, original_stem(path), path)
        photos[id_] = _Photo(
            id_, stack, original, quality, size, camera, *dating, *naming, embedding, fingerprint
        )
    return list(photos.values())
