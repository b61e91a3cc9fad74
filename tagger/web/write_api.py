"""What the page changes: verdicts, their undoing, and taught actions."""

import itertools
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel
from starlette.responses import Response

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import NotCataloguedError, find_file, originals_showing
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import record_of
from tagger.catalog.query.search import count
from tagger.catalog.tags.thresholds import load_rules
from tagger.catalog.tags.verdicts import VerdictChange, give_verdicts, restore_verdicts
from tagger.geometry import Box
from tagger.teaching.commands import (
    free_name,
    learn_from_verdicts,
    teach,
)
from tagger.teaching.editing import remove_action, rename_action
from tagger.web.media_api import best_copy
from tagger.web.serializers import ShotIds, as_json, identity_of

UNDO_STEPS = 500

_log = logging.getLogger(__name__)


class VerdictRequest(BaseModel):
    verdict: Literal["confirm", "reject", "clear"]
    action: str
    shots: ShotIds
    person: int | None = None
    box: tuple[float, float, float, float] | None = None
    """Where the page showed that person. A new analysis may have numbered the people anew."""


class UndoRequest(BaseModel):
    step: int


class ActionRequest(BaseModel):
    action: str


class RenameRequest(ActionRequest):
    name: str


class TeachRequest(ActionRequest):
    text: str | None = None
    examples: ShotIds = []
    counter_examples: ShotIds = []
    within: str | None = None


class WriteApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._steps: dict[int, VerdictChange] = {}
        self._step_numbers = itertools.count()
        # Another tab's step may have replaced one of these verdicts, and must not bring it back.
        self._undone: set[int] = set()
        # Sharpening reads the whole library, and a key press must not wait for that.
        self._sharpener = ThreadPoolExecutor(1)
        self._sharpening: dict[str, Future[None]] = {}

    def judge(self, asked: VerdictRequest) -> Response:
        """Shots that have left the library are named in the answer, and stop no others."""
        confirmed = {"confirm": True, "reject": False, "clear": None}[asked.verdict]
        present = {}
        with self._catalog.read() as connection:
            for shot_id in asked.shots:
                with suppress(NotCataloguedError):
                    match = find_file(connection, identity := identity_of(shot_id))
                    if self._still_shows(match.file_id, asked):
                        present[shot_id] = identity
        change = give_verdicts(
            self._catalog, asked.action, present.values(), confirmed, asked.person, keep_people=True
        )
        step = next(self._step_numbers)
        self._steps[step] = change
        self._steps.pop(step - UNDO_STEPS, None)
        self._sharpen_soon(change.action)
        return as_json({"step": step, "missing": [it for it in asked.shots if it not in present]})

    def _still_shows(self, file_id: int, asked: VerdictRequest) -> bool:
        if asked.person is None or asked.box is None:
            return True
        people = record_of(self._catalog, file_id).people[asked.person :][:1]
        return any(person.box.iou(Box(*asked.box)) > 0.7 for person in people)

    def undo(self, asked: UndoRequest) -> Response:
        if not (change := self._steps.get(asked.step)):
            raise UsageError("That is too long ago to undo")
        restore_verdicts(self._catalog, change, self._undone)
        self._undone.update(change.added)
        self._steps.pop(asked.step, None)
        self._sharpen_soon(change.action)
        return as_json({})

    def teach(self, asked: TeachRequest) -> Response:
        examples, counter_examples = map(self._file_ids, (asked.examples, asked.counter_examples))
        if asked.text:  # Saving a search must not change what an earlier action means.
            with self._catalog.read() as connection:
                free_name(load_rules(connection, self._catalog.settings), asked.action)
        if asked.examples and not examples:
            raise UsageError("These shots have left the library.")
        if asked.within:
            self._require_mostly_tagged(examples, asked.within)
        taught = teach(
            self._catalog, asked.action, examples, counter_examples, asked.within, asked.text
        )
        tagged = count(self._catalog, Query(actions=((taught.action,),), unique=True))
        return as_json(
            {
                "action": taught.action,
                "is_new": taught.change.is_new,
                "left_out": taught.left_out,
                "tagged": tagged,
            }
        )

    def rename(self, asked: RenameRequest) -> Response:
        return as_json({"action": rename_action(self._catalog, asked.action, asked.name).name})

    def unteach(self, asked: ActionRequest) -> Response:
        remove_action(self._catalog, asked.action)
        return as_json({})

    def close(self) -> None:
        """Waits until every verdict has been learnt from."""
        self._sharpener.shutdown()

    def _file_ids(self, shot_ids: list[str]) -> list[int]:
        found = (originals_showing(self._catalog, identity_of(it)) for it in shot_ids)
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

    def _sharpen_soon(self, action: str) -> None:
        if waiting := self._sharpening.get(action):
            waiting.cancel()
        self._sharpening[action] = self._sharpener.submit(self._sharpen, action)

    def _sharpen(self, action: str) -> None:
        try:
            learn_from_verdicts(self._catalog, action)
        except TaggerError as error:
            _log.warning("The verdict is stored, but %s has not learnt from it: %s", action, error)
