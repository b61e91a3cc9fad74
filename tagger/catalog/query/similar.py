"""Ranking pictures by how much their people look and stand like one person."""

from pathlib import Path

import numpy as np
from sqlalchemy import Connection, func, select

from tagger.base.errors import TaggerError
from tagger.catalog.files.lookup import NotCataloguedError, find_file
from tagger.catalog.files.shots import shot_of
from tagger.catalog.pictures.load import load_pictures
from tagger.catalog.query.criteria import Context, Ranking
from tagger.catalog.query.ranking import rank_codes, split_ids
from tagger.catalog.storage.packing import CODE_OFFSET, pack_code
from tagger.catalog.storage.tables import like_codes, models, pictures
from tagger.vision.version import VISION_VERSION

NOBODY = "there is nobody in it to compare with"


def rank_by_similarity(example: Path | int, context: Context) -> Ranking:
    code, vision, own = _example(context, example, context.query.person)
    centred = np.frombuffer(code, np.uint8).astype(np.float32) - CODE_OFFSET
    # Stored codes are shifted, which adds the same to every likeness.
    ranking = rank_codes(
        context.connection, like_codes, len(code), lambda it: it.astype(np.float32) @ centred
    )
    ids, likeness = ranking.picture_ids, ranking.scores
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
