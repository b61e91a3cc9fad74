"""Taught actions, their examples, and the library's embeddings that they learn against."""

import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import Connection, exists, func, insert, select, update

from tagger.base.errors import TaggerError
from tagger.catalog.storage.packing import unpack_scores
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import (
    FLOOR,
    models,
    picture_embeddings,
    pictures,
    taught_actions,
    taught_examples,
    taught_scores,
    verdicts,
)
from tagger.catalog.storage.user_data import delete_user_rows
from tagger.catalog.tags.index import retag, store_taught_scores
from tagger.catalog.tags.thresholds import TagCondition
from tagger.catalog.views import refresh_views
from tagger.scene import EMBEDDING_SIZE
from tagger.vision.version import EMBEDDING_VERSION, VISION_VERSION

_IS_CURRENT = picture_embeddings.c.version == EMBEDDING_VERSION


@dataclass(frozen=True, slots=True)
class TaughtAction:
    name: str
    within: str | None
    phrase: str
    """What it means, in words."""
    classifier: bytes = b""
    version: str = ""
    """That of the embeddings in its classifier and its examples."""
    library_size: int = 0
    """How many pictures it had to learn against. At 0 it is due to be learnt again."""
    judged: int = 0
    """How many pictures' verdicts it had to learn from."""
    taught_at: float = field(default_factory=time.time)
    """When it was first taught. That tells it from all others, whatever it is renamed to."""

    @property
    def is_current(self) -> bool:
        return self.version == EMBEDDING_VERSION


@dataclass(frozen=True, slots=True)
class Example:
    """It holds all that teaching needs, so that an action outlives the files it was taught from."""

    identity: bytes
    name: str
    preview: bytes
    """A small JPEG, for later networks to analyse."""
    embedding: bytes
    people: tuple[bytes, ...]
    positive: bool = True
    added: int = 0
    """When, in nanoseconds. Those that were added in one step have the same time."""


def load_taught(connection: Connection) -> dict[str, TaughtAction]:
    """The earliest first, so that each comes after the one that it is a kind of."""
    columns = [taught_actions.c[name] for name in TaughtAction.__slots__]
    rows = connection.execute(select(*columns).order_by(taught_actions.c.taught_at))
    return {row.name: TaughtAction(*row) for row in rows}


def as_it_is_now(connection: Connection, action: TaughtAction) -> TaughtAction:
    """Under whatever name it has been given since."""
    for it in load_taught(connection).values():
        if it.taught_at == action.taught_at:
            return it
    raise TaggerError(f"The action {action.name} has since been removed.")


def store_taught(connection: Connection, action: TaughtAction, examples: Iterable[Example]) -> None:
    """Adds or updates the action, and these examples of it."""
    own = taught_actions.c.name == action.name
    if not connection.execute(update(taught_actions).where(own), asdict(action)).rowcount:
        connection.execute(insert(taught_actions), asdict(action))
        refresh_views(connection)
        # It takes the place of a built-in action of that name.
        store_taught_scores(connection, action.name, {}, replace_all=True)
        # Verdicts from before an undo count again.
        retag(connection, _judged(connection, action.name))
    for example in examples:
        row = asdict(example) | {"action": action.name, "people": b"".join(example.people)}
        connection.execute(insert(taught_examples).prefix_with("OR REPLACE"), row)


def exchange_examples(
    connection: Connection,
    action: TaughtAction,
    removed: Iterable[Example],
    added: Iterable[Example],
) -> None:
    """Leaves the action due to be learnt again, so that a scan does it if the caller is killed."""
    own = taught_examples.c.action == action.name
    for batch in batches([it.identity for it in removed]):
        delete_user_rows(connection, taught_examples, own, taught_examples.c.identity.in_(batch))
    store_taught(connection, replace(action, library_size=0), added)


def rename_taught(
    connection: Connection, name: str, new_name: str, leaving: Collection[int] = ()
) -> None:
    """Verdicts whose times are in `leaving` stay under the old name."""
    for table, key in ((taught_actions, "name"), (taught_examples, "action")):
        for row in connection.execute(select(table).where(table.c[key] == name)).all():
            connection.execute(insert(table), row._asdict() | {key: new_name})
    for column in (taught_actions.c.within, verdicts.c.action):
        connection.execute(update(column.table).where(column == name).values({column: new_name}))
    for batch in batches(leaving):
        connection.execute(update(verdicts).where(verdicts.c.given.in_(batch)).values(action=name))
    rows = connection.execute(select(taught_scores).where(taught_scores.c.action == name)).all()
    remove_taught(connection, name)
    store_taught_scores(
        connection,
        new_name,
        {it.picture_id: unpack_scores(it.scores) for it in rows},
        replace_all=True,
    )
    retag(connection, _judged(connection, new_name))


def remove_taught(connection: Connection, name: str) -> int:
    """Its verdicts are kept, with no effect until it is taught again. Returns their number."""
    store_taught_scores(connection, name, {}, replace_all=True)
    delete_user_rows(connection, taught_examples, taught_examples.c.action == name)
    delete_user_rows(connection, taught_actions, taught_actions.c.name == name)
    refresh_views(connection)
    judged = _judged(connection, name)
    retag(connection, judged | _scored_by_models(connection, name))
    return len(judged)


def load_examples(connection: Connection, action: str) -> list[Example]:
    def split(joined: bytes) -> tuple[bytes, ...]:
        return tuple(
            joined[at : at + EMBEDDING_SIZE] for at in range(0, len(joined), EMBEDDING_SIZE)
        )

    own = select(taught_examples).where(taught_examples.c.action == action)
    return [
        Example(
            it.identity, it.name, it.preview, it.embedding, split(it.people), it.positive, it.added
        )
        for it in connection.execute(own.order_by(taught_examples.c.identity))
    ]


def example_preview(connection: Connection, identity: bytes) -> bytes | None:
    same = select(taught_examples.c.preview).where(taught_examples.c.identity == identity)
    preview: bytes | None = connection.scalar(same.limit(1))
    return preview


def examples_in_library(connection: Connection, action: str) -> dict[int, bool]:
    """For each picture that is an example or a counter-example, which of the two."""
    same = pictures.c.identity == taught_examples.c.identity
    found = select(pictures.c.id, taught_examples.c.positive)
    rows = connection.execute(found.where(same, taught_examples.c.action == action))
    return {row.id: row.positive for row in rows}


def embedded_pictures(
    connection: Connection, within: TagCondition | None, among: Collection[int] | None = None
) -> list[int]:
    """Those that a taught action can be learnt against."""
    key = picture_embeddings.c.picture_id
    found = select(key).distinct().where(*[within.test(key)] if within else [])
    parts = [found] if among is None else [found.where(key.in_(it)) for it in batches(among)]
    return [id_ for part in parts for id_ in connection.scalars(part).all()]


def outdated_pictures(connection: Connection, among: Collection[int] | None = None) -> set[int]:
    """Those that earlier networks analysed."""
    earlier = connection.scalars(select(models.c.id).where(models.c.vision != VISION_VERSION)).all()
    found = select(pictures.c.id).where(pictures.c.model_id.in_(earlier))
    parts = (
        [found] if among is None else [found.where(pictures.c.id.in_(it)) for it in batches(among)]
    )
    return {id_ for part in parts if earlier for id_ in connection.scalars(part)}


def judged_pictures(connection: Connection, action: str) -> list[int]:
    """Those with verdicts on the action and an embedding to learn from, the latest last."""
    embedded = exists().where(picture_embeddings.c.picture_id == verdicts.c.picture_id, _IS_CURRENT)
    judged = select(verdicts.c.picture_id).where(verdicts.c.action == action, embedded)
    return list(
        connection.scalars(
            judged.group_by(verdicts.c.picture_id).order_by(func.max(verdicts.c.given))
        )
    )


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


def scored_pictures(connection: Connection, action: str) -> list[int]:
    own = select(taught_scores.c.picture_id).where(taught_scores.c.action == action)
    return list(connection.scalars(own))


def verdict_times(connection: Connection, action: str) -> set[int]:
    return set(connection.scalars(select(verdicts.c.given).where(verdicts.c.action == action)))


def _judged(connection: Connection, action: str) -> set[int]:
    return set(connection.scalars(select(verdicts.c.picture_id).where(verdicts.c.action == action)))


def _scored_by_models(connection: Connection, action: str) -> set[int]:
    """Where a built-in action of the same name has a score that counts."""
    found: set[int] = set()
    for model in connection.execute(select(models)).all():
        if action in model.thresholds:
            score = func.packed_score(pictures.c.scores, list(model.thresholds).index(action))
            passing = select(pictures.c.id).where(pictures.c.model_id == model.id, score >= FLOOR)
            found.update(connection.scalars(passing))
    return found
