"""Ranking pictures by how much their people look and stand like one person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from tagger.base.errors import TaggerError
from tagger.catalog.files.lookup import NotCataloguedError, find_file
from tagger.catalog.files.shots import shot_of
from tagger.catalog.pictures.load import load_pictures
from tagger.catalog.query.codes import rank_codes
from tagger.catalog.query.predicates import Context, Ranking
from tagger.catalog.records import Record
from tagger.catalog.storage.packing import CODE_OFFSET, pack_code
from tagger.catalog.storage.tables import like_codes, people

NOBODY = "there is nobody in it to compare with"


def rank_by_similarity(example: Path | int, context: Context) -> Ranking:
    code, own = _example(context, example, context.query.person)
    centred = _centred(code)
    # Stored codes are shifted, which adds the same to every likeness.
    ranking = rank_codes(
        context.connection, like_codes, len(code), lambda it: it.astype(np.float32) @ centred
    )
    kept = ~np.isin(ranking.picture_ids, [*own])
    return Ranking(ranking.picture_ids[kept], ranking.scores[kept])


def with_likeness(
    context: Context, example: Path | int, records: Sequence[Record]
) -> Iterator[Record]:
    """Tells each video when it shows the person who is most like the example."""
    times: dict[int, float] = {}
    if videos := [it.picture_id for it in records if it.kind == "video"]:
        code, _ = _example(context, example, context.query.person)
        same = (
            people.c.picture_id == like_codes.c.picture_id,
            people.c.person == like_codes.c.person,
        )
        seen = select(people.c.picture_id, people.c.time, like_codes.c.code).where(*same)
        rows = context.connection.execute(seen.where(people.c.picture_id.in_(videos)))
        comparable = (it for it in rows if len(it.code) == len(code))
        likest_last = sorted(comparable, key=lambda it: float(_centred(it.code) @ _centred(code)))
        times = {it.picture_id: it.time for it in likest_last}
    return (replace(it, alike_at=times.get(it.picture_id)) for it in records)


def _centred(code: bytes) -> NDArray[np.float32]:
    return np.frombuffer(code, np.uint8).astype(np.float32) - CODE_OFFSET


def comparable_people(connection: Connection, picture_id: int) -> set[int]:
    """The indexes of those who are seen well enough to be an example."""
    stored = select(like_codes.c.person).where(like_codes.c.picture_id == picture_id)
    return set(connection.scalars(stored))


def _example(context: Context, file: Path | int, asked: int | None) -> tuple[bytes, set[int]]:
    """The person's code, and the pictures of their own shot."""
    try:
        match = find_file(context.connection, file)
    except NotCataloguedError:
        if isinstance(file, int) or not file.is_file():
            raise
        return context.query.memo.once(file, lambda: _outside_example(file)), set()
    picture_id, person = match.picture_id, asked
    if person is None:
        segments = load_pictures(context.connection, [picture_id], context.rules.models)[
            picture_id
        ].segments
        person = max(segments, key=lambda it: it[0].score)[1] if segments else 0
    stored = select(like_codes.c.person, like_codes.c.code).where(
        like_codes.c.picture_id == picture_id
    )
    codes = {row.person: row.code for row in context.connection.execute(stored)}
    if person not in codes and (asked is not None or not codes):
        cause = "that person is not seen well enough" if codes else NOBODY
        raise TaggerError(f"{match.path}: {cause}")
    return codes.get(person, codes[min(codes)]), shot_of(context.connection, picture_id)


def _outside_example(file: Path) -> bytes:
    """Only a file from elsewhere needs the networks."""
    from tagger.actions.similarity import like_codes as codes_of
    from tagger.analysis.files import analyse

    scenes = [moment.scene for moment in analyse(file).moments if moment.scene.people]
    if not scenes:
        raise TaggerError(f"{file}: {NOBODY}")
    closest = max(scenes, key=lambda scene: scene.people[0].box.area)
    return pack_code(codes_of(closest)[0])
