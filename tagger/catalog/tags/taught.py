"""What was taught: new actions, corrections to built-in ones, their examples and their verdicts."""

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import Connection, exists, func, insert, select, update

from tagger.actions.manifest import fitted_digest
from tagger.actions.vocabulary import with_implied
from tagger.base.errors import TaggerError
from tagger.catalog.storage.packing import unpack_scores
from tagger.catalog.storage.sql import any_row, batches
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
from tagger.catalog.tags.index import retag, store_corrected_scores, store_taught_scores
from tagger.catalog.views import refresh_views
from tagger.scene import EMBEDDING_SIZE
from tagger.vision.version import EMBEDDING_VERSION


def learner_version() -> str:
    """What was learnt holds for one network's embeddings, and one fit of the numbers for them."""
    return f"{EMBEDDING_VERSION}+{fitted_digest().hex()}"


@dataclass(frozen=True, slots=True)
class TaughtAction:
    name: str
    within: str | None
    phrase: str
    """What it means, in words."""
    classifier: bytes = b""
    version: str = ""
    """The `learner_version` that it was learnt under."""
    library_size: int = 0
    """How many pictures it had to learn against. At 0 it is due to be learnt again."""
    judged: int = 0
    """The `checksum` of the verdicts that it had to learn from."""
    taught_at: float = field(default_factory=time.time)
    """When it was first taught. That tells it from all others, whatever it is renamed to."""
    built_in: bool = False
    """Whether it only corrects the model's scores for the action of this name."""

    @property
    def is_current(self) -> bool:
        return self.version == learner_version()

    @property
    def has_current_examples(self) -> bool:
        """Whether their embeddings can be compared with this version's."""
        return self.version.partition("+")[0] == EMBEDDING_VERSION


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


def load_learnt(connection: Connection, name: str | None = None) -> dict[str, TaughtAction]:
    """Corrections and taught actions, each after the one that it is a kind of."""
    own = taught_actions.c
    rows = select(*own[TaughtAction.__slots__]).order_by(own.built_in.desc(), own.taught_at)
    rows = rows if name is None else rows.where(own.name == name)
    return {row.name: TaughtAction(*row) for row in connection.execute(rows)}


def load_taught(connection: Connection) -> dict[str, TaughtAction]:
    """Without the corrections to built-in actions."""
    return {name: it for name, it in load_learnt(connection).items() if not it.built_in}


def has_lessons(connection: Connection) -> bool:
    """Whether there is anything to learn from."""
    return any(
        any_row(connection, it.is_not(None)) for it in (taught_actions.c.name, verdicts.c.id)
    )


def correction_of(name: str) -> TaughtAction:
    """For a built-in action that has learnt nothing yet."""
    return TaughtAction(name, None, "", built_in=True)


def as_it_is_now(connection: Connection, action: TaughtAction) -> TaughtAction:
    """Under whatever name it has been given since."""
    if action.built_in:
        found = load_learnt(connection, action.name).get(action.name, action)
        if found.built_in:
            return found
    for it in load_taught(connection).values():
        if it.taught_at == action.taught_at:
            return it
    raise TaggerError(f"The action {action.name} has since been removed.")


def store_taught(connection: Connection, action: TaughtAction, examples: Iterable[Example]) -> None:
    """Adds or updates the action, and these examples of it."""
    own = taught_actions.c.name == action.name
    if not connection.execute(update(taught_actions).where(own), asdict(action)).rowcount:
        connection.execute(insert(taught_actions), asdict(action))
        if not action.built_in:
            refresh_views(connection)
            # One that was taught before its name was built in takes that action's place.
            store_taught_scores(connection, action.name, {}, replace_all=True)
            # Verdicts from before an undo count again.
            retag(connection, pictures_with_verdicts(connection, action.name))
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


def rename_taught(connection: Connection, name: str, new_name: str) -> None:
    """Its verdicts do not go with it: see `move_verdicts`."""
    for table, key in ((taught_actions, "name"), (taught_examples, "action")):
        for row in connection.execute(select(table).where(table.c[key] == name)).all():
            connection.execute(insert(table), row._asdict() | {key: new_name})
    kinds = update(taught_actions).where(taught_actions.c.within == name)
    connection.execute(kinds.values(within=new_name))
    rows = connection.execute(select(taught_scores).where(taught_scores.c.action == name)).all()
    remove_taught(connection, name)
    store_taught_scores(
        connection,
        new_name,
        {it.picture_id: unpack_scores(it.scores) for it in rows},
        replace_all=True,
    )
    retag(connection, pictures_with_verdicts(connection, new_name))


def move_verdicts(connection: Connection, times: Collection[int], action: str) -> None:
    """Makes the verdicts that were given at these times verdicts on that action."""
    for batch in batches(times):
        moved = update(verdicts).where(verdicts.c.given.in_(batch)).values(action=action)
        retag(connection, set(connection.scalars(moved.returning(verdicts.c.picture_id))))


def remove_correction(connection: Connection, name: str) -> None:
    """The model decides again, but for the pictures that have verdicts."""
    store_corrected_scores(connection, name, dict.fromkeys(scored_pictures(connection, name), ()))
    delete_user_rows(connection, taught_examples, taught_examples.c.action == name)
    delete_user_rows(connection, taught_actions, taught_actions.c.name == name)


def remove_taught(connection: Connection, name: str) -> None:
    """Its verdicts are kept, with no effect until it is taught again."""
    store_taught_scores(connection, name, {}, replace_all=True)
    delete_user_rows(connection, taught_examples, taught_examples.c.action == name)
    delete_user_rows(connection, taught_actions, taught_actions.c.name == name)
    refresh_views(connection)
    retag(
        connection, pictures_with_verdicts(connection, name) | _scored_by_models(connection, name)
    )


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


def judged_pictures(connection: Connection, action: TaughtAction) -> dict[int, int]:
    """Those with an embedding, each with the time of its last verdict, the latest last.

    A built-in action is also rejected with any broader one, whose tag it would bring back.
    """
    broader = with_implied([action.name]) if action.built_in else ()
    bears = (verdicts.c.action == action.name) | (
        verdicts.c.action.in_(broader) & ~verdicts.c.confirmed
    )
    stored, last = picture_embeddings.c, func.max(verdicts.c.given)
    embedded = exists().where(
        stored.picture_id == verdicts.c.picture_id, stored.version == EMBEDDING_VERSION
    )
    judged = select(verdicts.c.picture_id, last).where(bears, embedded)
    rows = connection.execute(judged.group_by(verdicts.c.picture_id).order_by(last))
    return {id_: given for id_, given in rows}  # noqa: C416


def checksum(judged: Mapping[int, int]) -> int:
    """It changes with any verdict that is given, replaced or withdrawn."""
    return sum(given % 2**31 for given in judged.values())


def scored_pictures(connection: Connection, action: str) -> list[int]:
    own = select(taught_scores.c.picture_id).where(taught_scores.c.action == action)
    return list(connection.scalars(own))


def stored_scores(connection: Connection, action: str) -> dict[int, float]:
    """Each picture's highest."""
    own = select(*taught_scores.c["picture_id", "scores"]).where(taught_scores.c.action == action)
    return {id_: max(unpack_scores(packed)) for id_, packed in connection.execute(own)}


def verdict_times(connection: Connection, action: str) -> set[int]:
    return set(connection.scalars(select(verdicts.c.given).where(verdicts.c.action == action)))


def judged_actions(connection: Connection) -> set[str]:
    return set(connection.scalars(select(verdicts.c.action).distinct()))


def actions_with_examples(connection: Connection) -> set[str]:
    return set(connection.scalars(select(taught_examples.c.action).distinct()))


def pictures_with_verdicts(connection: Connection, action: str) -> set[int]:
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
