"""What the learner reads of the library's pictures: embeddings, dates and the model's scores."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from sqlalchemy import Connection, exists, select

from tagger.catalog.pictures.load import rows_by_picture
from tagger.catalog.storage.packing import people_scores, unpack_scores
from tagger.catalog.storage.sql import batches, values_among
from tagger.catalog.storage.tables import (
    FLOOR,
    files,
    models,
    moments,
    person_embeddings,
    picture_embeddings,
    pictures,
    scores,
    taught_scores,
)
from tagger.catalog.tags.thresholds import TagCondition
from tagger.vision.version import EMBEDDING_VERSION, VISION_VERSION

_IS_CURRENT = picture_embeddings.c.version == EMBEDDING_VERSION


def embedded_pictures(
    connection: Connection, within: TagCondition | None, among: Collection[int] | None = None
) -> list[int]:
    """Those that an action can be learnt against."""
    key = picture_embeddings.c.picture_id
    found = select(key).distinct().where(*[within.test(key)] if within else [])
    if among is None:
        return list(connection.scalars(found))
    return values_among(connection, found, key, among)


def outdated_pictures(connection: Connection, among: Collection[int] | None = None) -> set[int]:
    """Those that earlier networks analysed, unless all of their embeddings still hold."""
    earlier = connection.scalars(select(models.c.id).where(models.c.vision != VISION_VERSION)).all()
    if not earlier:
        return set()
    whole, people = (
        exists().where(it.c.picture_id == pictures.c.id, it.c.version == EMBEDDING_VERSION)
        for it in (picture_embeddings, person_embeddings)
    )
    is_usable = whole & (people | (pictures.c.people == 0))
    found = select(pictures.c.id).where(pictures.c.model_id.in_(earlier), ~is_usable)
    if among is None:
        return set(connection.scalars(found))
    return set(values_among(connection, found, pictures.c.id, among))


def embedding_batches(
    connection: Connection, picture_ids: Collection[int]
) -> Iterator[tuple[list[int], list[bytes]]]:
    """The embedding of each photo and analysed frame, with its picture's id."""
    own = select(picture_embeddings.c.picture_id, picture_embeddings.c.embedding).where(_IS_CURRENT)
    for batch in batches(sorted(picture_ids)):
        chosen = own.where(picture_embeddings.c.picture_id.in_(batch))
        result = connection.execute(chosen.order_by(*picture_embeddings.primary_key))
        for rows in result.partitions(4000):
            yield [row[0] for row in rows], [row[1] for row in rows]


def seconds_taken(connection: Connection, picture_ids: Collection[int]) -> dict[int, float]:
    """When each was taken, where one of its files tells at least the day."""
    is_dated = (files.c.taken != "") & files.c.taken_precision.is_distinct_from("year")
    dated = select(files.c.picture_id, files.c.taken).where(
        is_dated, files.c.taken_precision.is_distinct_from("month")
    )
    # A copy may be dated by when it was sent, so the earliest date comes last and holds.
    dated = dated.order_by(files.c.taken.desc())
    return {
        id_: (datetime.fromisoformat(taken) - datetime.min).total_seconds()
        for batch in batches(picture_ids)
        for id_, taken in connection.execute(dated.where(files.c.picture_id.in_(batch)))
    }


def pictures_with_score(connection: Connection, action: str, among: Collection[int]) -> set[int]:
    """Those in which a model's score for the action may be high enough to be worth lowering."""
    found: set[int] = set()
    for table, *tests in ((scores, scores.c.score >= FLOOR), (taught_scores,)):
        own = select(table.c.picture_id).where(table.c.action == action, *tests)
        found.update(values_among(connection, own, table.c.picture_id, among))
    return found


def model_scores(
    connection: Connection,
    action: str,
    picture_ids: Collection[int],
    known: Mapping[int, Collection[str]],
) -> dict[int, tuple[int, list[list[float]]]]:
    """For each picture, its model's id and that model's own scores, moment by moment.

    known: each model's actions. There are no scores from a model that lacks the action.
    """
    found: dict[int, tuple[int, list[list[float]]]] = {}
    columns = {id_: list(it).index(action) for id_, it in known.items() if action in it}
    stored = rows_by_picture(connection, moments, picture_ids)
    for id_, (picture,) in rows_by_picture(connection, pictures, picture_ids).items():
        model_id, own = picture.model_id, []
        for moment in stored[id_] if model_id in columns else ():
            packed = people_scores(moment.scores)
            places = range(2 * columns[model_id], len(packed), 2 * len(known[model_id]))
            own.append(unpack_scores(b"".join(packed[at : at + 2] for at in places)))
        found[id_] = model_id, own
    return found
