"""What the page changes: verdicts and taught actions. Each change is a step that can be undone."""

import logging
import secrets
from collections.abc import Collection
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel
from starlette.responses import Response

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import originals_showing
from tagger.catalog.files.moves import find_after_moves
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.query.search import count
from tagger.catalog.records import Record
from tagger.catalog.tags.taught import load_taught
from tagger.catalog.tags.thresholds import TagRules, load_rules
from tagger.catalog.tags.verdicts import VerdictChange, give_verdicts, restore_verdicts
from tagger.geometry import Box
from tagger.teaching.commands import teach
from tagger.teaching.editing import (
    ActionChange,
    remove_action,
    remove_examples,
    rename_action,
    undo_change,
)
from tagger.teaching.names import free_name, own_name
from tagger.teaching.relearning import Reach, learn_from_verdicts
from tagger.web.media_api import best_copy
from tagger.web.read_api import count_tiles
from tagger.web.serializers import ShotIds, as_json, holding_verdicts, identity_of
from tagger.web.wording import without_commands

UNDO_STEPS = 500

_log = logging.getLogger(__name__)


class ActionRequest(BaseModel):
    action: str
    taught_at: float | None = None
    """Tells which taught action the page showed under that name, which may have changed since."""


class VerdictRequest(ActionRequest):
    verdict: Literal["confirm", "reject", "clear"]
    shots: ShotIds
    person: int | None = None
    box: tuple[float, float, float, float] | None = None
    """Where the page showed that person. A new analysis may have numbered the people anew."""


class StepRequest(BaseModel):
    step: str


class RenameRequest(ActionRequest):
    name: str


class ExampleRequest(ActionRequest):
    example: str


class TeachRequest(BaseModel):
    action: str
    text: str | None = None
    examples: ShotIds = []
    counter_examples: ShotIds = []
    within: str | None = None
    add: bool = False
    """The user has agreed to add the photos to an action that exists already."""


class WriteApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._steps: dict[str, VerdictChange | ActionChange] = {}
        # Another tab's step may have replaced what was undone, and must not bring it back.
        self._undone: set[float] = set()
        # Sharpening reads the whole library, and a key press must not wait for that.
        self._sharpener = ThreadPoolExecutor(1)
        self._sharpening: dict[str, Future[Reach]] = {}

    def judge(self, asked: VerdictRequest) -> Response:
        """Shots that have left the library are named in the answer, and stop no others.

        So are those that have this verdict already. Were it given again, its undo would do nothing.
        """
        action = self._rules().resolve(self._name(asked))
        shots = self._shots(asked)
        meant = {"action": action, "person": asked.person, "verdict": asked.verdict}
        repeated = {it for it in shots if meant in holding_verdicts(shots[it])}
        change = give_verdicts(
            self._catalog,
            action,
            [shots[it].identity for it in shots if it not in repeated],
            {"confirm": True, "reject": False, "clear": None}[asked.verdict],
            asked.person,
            keep_people=True,
        )
        answer = {"missing": [it for it in asked.shots if it not in shots], "repeated": [*repeated]}
        if not change.changed:
            return as_json(answer)
        self._sharpen_soon(change.action, change.pictures)
        return self._done(change, **answer)

    def reach(self, asked: StepRequest) -> Response:
        """How many other files a verdict changed, once it has been learnt from."""
        if isinstance(change := self._steps.get(asked.step), VerdictChange):
            return as_json(asdict(self._sharpened(change.action)))
        return as_json(asdict(Reach()))

    def undo(self, asked: StepRequest) -> Response:
        if not (change := self._steps.get(asked.step)):
            raise UsageError("That is too long ago to undo.")
        if isinstance(change, VerdictChange):
            action = restore_verdicts(self._catalog, change, self._undone)
            self._undone.update(change.added)
            self._sharpen_soon(action, change.pictures)
            self._sharpened(action)  # It is not undone until the other files are as they were.
        else:
            undo_change(self._catalog, change, self._undone)
        self._steps.pop(asked.step, None)
        return as_json({})

    def teach(self, asked: TeachRequest) -> Response:
        rules = self._rules()
        if asked.text:  # Saving a search must not change what an earlier action means.
            free_name(rules, asked.action)
        if (name := own_name(rules, asked.action)) in rules.known and not asked.add:
            return as_json({"taken": name, "built_in": name not in rules.taught})
        examples, counter_examples = map(self._file_ids, (asked.examples, asked.counter_examples))
        if (asked.examples or asked.counter_examples) and not (examples or counter_examples):
            raise UsageError("These shots have left the library.")
        if asked.within and name in rules.known:
            raise UsageError(f"{name} exists already. To add to it, leave “A kind of” empty.")
        if asked.within:
            self._require_mostly_tagged(examples, asked.within)
        taught = teach(
            self._catalog, asked.action, examples, counter_examples, asked.within, asked.text
        )
        return self._done(
            taught.change,
            action=taught.action,
            taught_at=taught.change.action.taught_at,
            is_new=taught.change.is_new,
            left_out=[without_commands(it) for it in taught.left_out],
            tagged=count_tiles(self._catalog, taught.action),
        )

    def rename(self, asked: RenameRequest) -> Response:
        renaming = rename_action(self._catalog, self._name(asked), asked.name)
        return self._done(renaming, action=renaming.name)

    def unteach(self, asked: ActionRequest) -> Response:
        return self._done(remove_action(self._catalog, self._name(asked)))

    def remove_example(self, asked: ExampleRequest) -> Response:
        identities = [identity_of(asked.example)]
        return self._done(remove_examples(self._catalog, self._name(asked), identities))

    def close(self) -> None:
        """Waits until every verdict has been learnt from."""
        self._sharpener.shutdown()

    def _done(self, change: VerdictChange | ActionChange, **answer: Any) -> Response:
        self._steps[step := secrets.token_hex(8)] = change
        for old in list(self._steps)[:-UNDO_STEPS]:
            self._steps.pop(old, None)
        return as_json(answer | {"step": step})

    def _rules(self) -> TagRules:
        with self._catalog.read() as connection:
            return load_rules(connection, self._catalog.settings)

    def _name(self, asked: ActionRequest) -> str:
        if asked.taught_at is None:
            return asked.action
        with self._catalog.read() as connection:
            names = {it.taught_at: it.name for it in load_taught(connection).values()}
        if asked.taught_at not in names:
            raise UsageError(f"The action {asked.action} has since been removed.")
        return names[asked.taught_at]

    def _shots(self, asked: VerdictRequest) -> dict[str, Record]:
        """Those that are still there, and still show the person, by their ids."""

        def still_shows(record: Record) -> bool:
            if asked.person is None or asked.box is None:
                return True
            people = record.people[asked.person :][:1]
            return any(person.box.iou(Box(*asked.box)) > 0.7 for person in people)

        found = find_after_moves(self._catalog, [identity_of(it) for it in asked.shots])
        query = Query(file_ids=tuple(it.file_id for it in found.values()))
        shots = records(self._catalog, query, people=asked.person is not None) if found else ()
        return {it.identity.hex(): it for it in shots if still_shows(it)}

    def _file_ids(self, shot_ids: list[str]) -> list[int]:
        present = find_after_moves(self._catalog, identities := [*map(identity_of, shot_ids)])
        found = (originals_showing(self._catalog, it) for it in identities if it in present)
        return [best_copy(copies).id for copies in found if copies]

    def _require_mostly_tagged(self, examples: list[int], broader: str) -> None:
        tagged = count(self._catalog, Query(actions=((broader,),), file_ids=tuple(examples)))
        if 2 * tagged < len(examples):
            name = broader.replace("_", " ")
            raise UsageError(
                f"A kind of “{name}” is looked for only in shots with that tag, which "
                f"{len(examples) - tagged} of these {len(examples)} lack. "
                f"Leave “A kind of” empty, or first confirm “{name}” for them."
            )

    def _sharpen_soon(self, action: str, judged: Collection[int]) -> None:
        waiting = self._sharpening.get(action)
        self._sharpening[action] = self._sharpener.submit(self._sharpen, action, judged)
        if waiting:
            waiting.cancel()

    def _sharpen(self, action: str, judged: Collection[int]) -> Reach:
        try:
            return learn_from_verdicts(self._catalog, action, judged)
        except TaggerError as error:
            _log.warning("The verdict is stored, but %s has not learnt from it: %s", action, error)
            return Reach()

    def _sharpened(self, action: str) -> Reach:
        """Waits until the action has learnt from its verdicts so far."""
        while True:
            with suppress(CancelledError):  # A later verdict's turn has taken its place.
                return self._sharpening[action].result()
