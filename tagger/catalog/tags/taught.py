"""Taught actions, their examples, and the library's features that they learn against."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, func, insert, select, update

from tagger.catalog.storage.packing import pack_scene, unpack_scene
from tagger.catalog.storage.sql import batches, unindexed
from tagger.catalog.storage.tables import (
    FLOOR,
    models,
    moments,
    pictures,
    scores,
    taught_actions,
    taught_examples,
    taught_scores,
    verdicts,
)
from tagger.catalog.storage.user_data import delete_user_rows
from tagger.catalog.tags.index import retag, store_taught_scores
from tagger.catalog.tags.thresholds import TagCondition
from tagger.catalog.views import refresh_views
from tagger.scene import Scene


@dataclass(frozen=True, slots=True)
class TaughtAction:
    name: str
    within: str | None
    classifier: bytes
    vision: str
    library_size: int
    """How many pictures it had to learn against."""


@dataclass(frozen=True, slots=True)
class Example:
    """Kept whole, so that a lesson outlives its files."""

    identity: bytes
    name: str
    vision: str
    scene: Scene
    preview: bytes
    """A small JPEG, for a later version of vision to look at."""
    positive: bool = True


def load_taught(connection: Connection) -> dict[str, TaughtAction]:
    """The earliest first, so that each comes after the one that it is a kind of."""
    columns = [column for column in taught_actions.c if column.name != "taught_at"]
    rows = connection.execute(select(*columns).order_by(taught_actions.c.taught_at))
    return {row.name: TaughtAction(*row) for row in rows}


def add_taught(connection: Connection, action: TaughtAction) -> None:
    connection.execute(insert(taught_actions), asdict(action) | {"taught_at": time.time()})
    refresh_views(connection)
    # Verdicts from before an undo count again.
    retag(connection, _judged(connection, action.name))


def update_taught(connection: Connection, action: TaughtAction) -> None:
    own = taught_actions.c.name == action.name
    connection.execute(update(taught_actions).where(own), asdict(action))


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
    own = select(taught_examples).where(taught_examples.c.action == action)
    return [
        Example(it.identity, it.name, it.vision, unpack_scene(it.scene), it.preview, it.positive)
        for it in connection.execute(own.order_by(taught_examples.c.identity))
    ]


def store_examples(connection: Connection, action: str, examples: Iterable[Example]) -> None:
    rows = [
        {field.name: getattr(it, field.name) for field in fields(it)}
        | {"action": action, "scene": pack_scene(it.scene)}
        for it in examples
    ]
    connection.execute(insert(taught_examples).prefix_with("OR REPLACE"), rows)


def examples_in_library(connection: Connection, action: str) -> dict[int, bool]:
    """For each picture that is an example or a counter-example, which of the two."""
    same = pictures.c.identity == taught_examples.c.identity
    found = select(pictures.c.id, taught_examples.c.positive)
    rows = connection.execute(found.where(same, taught_examples.c.action == action))
    return {row.id: row.positive for row in rows}


def candidates(
    connection: Connection,
    vision: str,
    within: TagCondition | None,
    among: Collection[int] | None = None,
) -> list[int]:
    """The pictures that a taught action can tag: seen by this vision, and with people."""
    outdated = select(models.c.id).where(models.c.vision != vision)
    found = select(pictures.c.id)
    if within:
        found = found.where(within.test(pictures.c.id))
    if among is None:
        # From indexes alone, since the rows are wide.
        unseen = select(pictures.c.id).where(pictures.c.model_id.in_(outdated)).correlate(None)
        parts = [found.where(pictures.c.people > 0, pictures.c.id.not_in(unseen))]
    else:
        found = found.where(unindexed(pictures.c.people > 0), pictures.c.model_id.not_in(outdated))
        parts = [found.where(pictures.c.id.in_(batch)) for batch in batches(among)]
    return [id_ for part in parts for id_ in connection.scalars(part).all()]


def scored_pictures(connection: Connection, action: str) -> list[int]:
    own = select(taught_scores.c.picture_id).where(taught_scores.c.action == action)
    return list(connection.scalars(own))


def likely_actions(
    connection: Connection, picture_ids: Collection[int], model_version: str
) -> defaultdict[int, set[str]]:
    """What is likelier than not in each photo that this model scored. Videos, which may show one
    thing after another, get none."""
    found = select(scores.c.picture_id, scores.c.action).where(
        scores.c.model_id == models.c.id,
        unindexed(models.c.version == model_version),
        scores.c.score >= 0.5,
        moments.c.picture_id == scores.c.picture_id,
        moments.c.time.is_(None),
    )
    actions = defaultdict(set)
    for batch in batches(picture_ids):
        for picture_id, action in connection.execute(found.where(scores.c.picture_id.in_(batch))):
            actions[picture_id].add(action)
    return actions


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
