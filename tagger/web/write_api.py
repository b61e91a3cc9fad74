"""What the page changes: verdicts, their undoing, and lessons."""

import itertools
import logging
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.tags.verdicts import VerdictChange, give_verdicts, restore_verdicts
from tagger.teaching.lessons import sharpen, teach
from tagger.web.serializers import as_json, shot

MOST_FILES = 20_000
UNDO_STEPS = 500

_log = logging.getLogger(__name__)
FileIds = Annotated[list[int], Field(max_length=MOST_FILES)]


class VerdictRequest(BaseModel):
    verdict: Literal["confirm", "reject", "clear"]
    action: str
    files: FileIds
    person: int | None = None


class UndoRequest(BaseModel):
    step: int


class TeachRequest(BaseModel):
    action: str
    examples: FileIds
    counter_examples: FileIds = []
    within: str | None = None


class WriteApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._steps: dict[int, tuple[VerdictChange, list[int]]] = {}
        self._step_numbers = itertools.count()
        # Sharpening reads the whole library, and a key press must not wait for that.
        self._sharpener = ThreadPoolExecutor(1)
        self._sharpening: dict[str, Future[None]] = {}

    def judge(self, asked: VerdictRequest) -> Response:
        confirmed = {"confirm": True, "reject": False, "clear": None}[asked.verdict]
        earlier = give_verdicts(self._catalog, asked.action, asked.files, confirmed, asked.person)
        step = next(self._step_numbers)
        self._steps[step] = earlier, asked.files
        self._steps.pop(step - UNDO_STEPS, None)
        return self._changed(earlier.action, asked.files, step)

    def undo(self, asked: UndoRequest) -> Response:
        if asked.step not in self._steps:
            raise TaggerError("That is too long ago to undo")
        earlier, files = self._steps[asked.step]
        restore_verdicts(self._catalog, earlier)
        self._steps.pop(asked.step, None)
        return self._changed(earlier.action, files, asked.step)

    def teach(self, asked: TeachRequest) -> Response:
        lesson = teach(
            self._catalog,
            asked.action,
            asked.examples,
            asked.counter_examples,
            asked.within,
        )
        return as_json({"action": lesson.action, "left_out": lesson.left_out})

    def finish(self) -> None:
        """Waits until every verdict has been learnt from."""
        self._sharpener.shutdown()

    def _changed(self, action: str, files: Sequence[int], step: int) -> Response:
        if waiting := self._sharpening.get(action):
            waiting.cancel()
        self._sharpening[action] = self._sharpener.submit(self._sharpen, action)
        found = records(self._catalog, Query(file_ids=tuple(files)), people=False)
        return as_json({"step": step, "shots": [shot(record) for record in found]})

    def _sharpen(self, action: str) -> None:
        try:
            sharpen(self._catalog, action)
        except TaggerError as error:
            _log.warning("The verdict is stored, but %s has not learnt from it: %s", action, error)
