"""Stores the moments of each stack: its frames' standing, and the scores that they share.

That takes all the frames of a stack, so it waits until a batch of changes has been stored.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, bindparam, delete, select, update

from tagger.catalog.pictures.edits import original_stem
from tagger.catalog.pictures.load import rows_by_picture, scenes_of
from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import (
    SCORE_STEPS,
    pack_people_scores,
    people_scores,
    score_columns,
    unpack_scene,
)
from tagger.catalog.storage.sql import values_among
from tagger.catalog.storage.tables import files, pictures, unsettled
from tagger.catalog.tags.index import retag

if TYPE_CHECKING:
    from tagger.analysis.bursts import Frame
    from tagger.vision.embeddings import Floats

EDITED = -1
"""The standing of an edit. The user has chosen it already."""

Picture = Row[*tuple[Any, ...]]

_MEMBERS = (
    select(*pictures.c["id", "model_id", "quality", "original"], *files.c["path", "stem"])
    .join(files)
    .where(pictures.c.stack == bindparam("stack"))
    .order_by(files.c.taken, files.c.path)
)
_UPDATE = update(pictures).where(pictures.c.id == bindparam("picture_id"))
_UPDATE_SCORES = update(tables.moments).where(tables.moments.c.picture_id == bindparam("owner"))


def settle_moments(connection: Connection) -> list[int]:
    """For the pictures that have joined or left a stack, or been scored anew in one.

    Returns those whose scores have changed.
    """
    if not (changed := connection.scalars(delete(unsettled).returning(unsettled)).all()):
        return []
    rescored = []
    stack_of = select(pictures.c.stack).where(pictures.c.stack.is_not(None))
    for stack in set(values_among(connection, stack_of, pictures.c.id, changed)):
        if listed := connection.execute(_MEMBERS, {"stack": stack}).all():
            rescored += _settle(connection, listed)
    alone = select(pictures.c.id).where(pictures.c.stack.is_(None), pictures.c.moment.is_not(None))
    if left := values_among(connection, alone, pictures.c.id, changed):
        connection.execute(
            _UPDATE, [{"picture_id": it, "moment": None, "standing": 0} for it in left]
        )
        own = {it: _own_scores(row) for it, row in _rows(connection, left).items()}
        rescored += _store_scores(connection, own)
    return rescored


def _settle(connection: Connection, listed: Sequence[Picture]) -> list[int]:
    from tagger.analysis.bursts import Frame, place_frames  # NumPy, which a rescan can do without

    members = {it.id: it for it in listed}
    scenes, rows = scenes_of(connection, members), _rows(connection, members)
    frames = {
        id_: Frame(it.quality / SCORE_STEPS, scenes[id_][0][1], _own_scores(rows[id_]))
        for id_, it in members.items()
    }
    # An edit or a smaller copy is of its original's moment, however it was cropped.
    edits = _edits(listed)
    sources = {id_: it.original for id_, it in members.items() if it.original in members} | edits
    sources = {id_: sources.get(it, it) for id_, it in sources.items()}  # as for an edit's copy
    sources = {id_: it for id_, it in sources.items() if it not in sources}
    shot = [id_ for id_ in members if id_ not in sources]
    places = dict(zip(shot, place_frames([frames[it] for it in shot]), strict=True))
    placed, by_moment = [], defaultdict(list)
    for id_, member in members.items():
        place = places[sources.get(id_, id_)]
        standing = EDITED if id_ in edits else place.standing
        placed.append({"picture_id": id_, "moment": shot[place.moment], "standing": standing})
        if frames[id_].scene.people:
            by_moment[place.moment, member.model_id].append(id_)
    connection.execute(_UPDATE, placed)
    return _store_scores(connection, _shared(frames, by_moment.values()))


def _edits(listed: Sequence[Picture]) -> dict[int, int]:
    """The original of each edit."""
    by_stem = {it.stem: it.id for it in listed}
    pairs = ((it.id, by_stem.get(original_stem(it.path))) for it in listed)
    return {edit: original for edit, original in pairs if original not in (None, edit)}


def _shared(frames: dict[int, Frame], moments: Collection[list[int]]) -> dict[int, Floats]:
    from tagger.analysis.bursts import shared_scores  # NumPy, as above

    shared: dict[int, Floats] = {}
    for ids in moments:
        shared |= dict(zip(ids, shared_scores([frames[it] for it in ids]), strict=True))
    return shared


def _rows(connection: Connection, ids: Collection[int]) -> dict[int, Picture]:
    return {id_: it for id_, (it, *_) in rows_by_picture(connection, tables.moments, ids).items()}


def _own_scores(row: Picture) -> Floats:
    """(people, actions), as the model gave them."""
    import numpy as np

    steps = np.frombuffer(people_scores(row.own_scores or row.scores), "<u2")
    people = len(unpack_scene(row.scene).people)
    scores: Floats = (steps / SCORE_STEPS).astype(np.float32)
    return scores.reshape(people, len(steps) // max(people, 1))


def _store_scores(connection: Connection, wanted: dict[int, Floats]) -> list[int]:
    changed = []
    for id_, row in _rows(connection, wanted).items():
        packed, own = pack_people_scores(wanted[id_].ravel().tolist()), row.own_scores or row.scores
        if people_scores(packed) != people_scores(row.scores):
            kept = None if people_scores(packed) == people_scores(own) else own
            connection.execute(_UPDATE_SCORES, {"owner": id_, "scores": packed, "own_scores": kept})
            best = score_columns(wanted[id_].max(axis=0).tolist())
            connection.execute(_UPDATE, {"picture_id": id_} | best)
            changed.append(id_)
    if changed:
        retag(connection, changed)
    return changed
