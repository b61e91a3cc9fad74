"""Ranking pictures by how much their people look and stand like one person."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, LargeBinary, bindparam, cast, func, select

from tagger.base.errors import TaggerError
from tagger.catalog.files.lookup import NotCataloguedError, find_file
from tagger.catalog.files.shots import shot_of
from tagger.catalog.pictures.load import load_pictures
from tagger.catalog.query.criteria import Context, Ranking
from tagger.catalog.query.ranking import split_ids
from tagger.catalog.storage.packing import CODE_OFFSET, pack_code
from tagger.catalog.storage.tables import like_codes, models, pictures
from tagger.vision.version import VISION_VERSION

PICTURES_A_READ = 4096
NOBODY = "there is nobody in it to compare with"


def rank_by_similarity(example: Path | int, context: Context) -> Ranking:
    code, vision, own = _example(context, example, context.query.person)
    ids, likeness = _likeness(context.connection, code)
    # Codes of other vision networks cannot be compared.
    others = select(models.c.id).where(models.c.vision != vision)
    outdated = select(func.group_concat(pictures.c.id)).where(pictures.c.model_id.in_(others))
    kept = ~np.isin(ids, [*own]) & ~np.isin(ids, split_ids(context.connection.scalar(outdated)))
    return Ranking(ids[kept], likeness[kept])


def comparable_people(connection: Connection, picture_id: int) -> set[int]:
    """The indexes of those who are seen well enough to be an example."""
    stored = select(like_codes.c.person).where(like_codes.c.picture_id == picture_id)
    return set(connection.scalars(stored))


def _example(context: Context, file: Path | int, asked: int | None) -> tuple[bytes, str, set[int]]:
    """The person's code, the vision that made it, and the pictures of their own shot."""
    try:
        match = find_file(context.connection, file)
    except NotCataloguedError:
        if isinstance(file, int) or not file.is_file():
            raise
        return _outside_example(file), VISION_VERSION, set()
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
    made_by = select(models.c.vision).join(pictures).where(pictures.c.id == picture_id)
    vision = context.connection.scalars(made_by).one()
    return codes.get(person, codes[min(codes)]), vision, shot_of(context.connection, picture_id)


def _outside_example(file: Path) -> bytes:
    """Only a file from elsewhere needs the networks."""
    from tagger.actions.similarity import like_codes as codes_of
    from tagger.analysis.files import analyse

    scenes = [moment.scene for moment in analyse(file).moments if moment.scene.people]
    if not scenes:
        raise TaggerError(f"{file}: {NOBODY}")
    closest = max(scenes, key=lambda scene: scene.people[0].box.area)
    return pack_code(codes_of(closest)[0])


def _likeness(connection: Connection, code: bytes) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The pictures with people, and the likeness of the closest person in each."""
    example = np.frombuffer(code, np.uint8).astype(np.float32) - CODE_OFFSET
    # SQLite joins thousands of rows into one value far quicker than Python can fetch them.
    joined = select(
        func.group_concat(like_codes.c.picture_id),
        cast(func.group_concat(like_codes.c.code, ""), LargeBinary),
    ).where(
        like_codes.c.picture_id.between(bindparam("first"), bindparam("last")),
        func.length(like_codes.c.code) == len(code),
    )
    all_ids, all_likeness = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
    for first in range(0, connection.scalar(select(func.max(pictures.c.id))) or 0, PICTURES_A_READ):
        span = {"first": first + 1, "last": first + PICTURES_A_READ}
        owners, codes = connection.execute(joined, span).one()
        if owners:
            ids = split_ids(owners)
            # Stored codes are shifted, which adds the same to every likeness.
            people = np.frombuffer(codes, np.uint8).reshape(len(ids), -1).astype(np.float32)
            starts = np.flatnonzero(np.diff(ids, prepend=0))
            all_ids.append(ids[starts])
            all_likeness.append(np.maximum.reduceat(people @ example, starts))
    return np.concatenate(all_ids), np.concatenate(all_likeness)
