"""Storing results, many to a transaction."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from tagger.catalog.database import Catalog
from tagger.catalog.files import backlog, inventory
from tagger.catalog.files.backlog import Job, StoredPicture
from tagger.catalog.files.metadata import store_metadata
from tagger.catalog.files.past import remember_shown
from tagger.catalog.pictures.moments import settle_moments
from tagger.catalog.pictures.store import PictureRows, picture_rows, rescore_picture, store_pictures
from tagger.catalog.storage.sql import present
from tagger.catalog.storage.tables import files, pictures
from tagger.catalog.tags.taught import has_lessons
from tagger.catalog.tags.turned import follow_turn
from tagger.library.context import ScanContext
from tagger.library.reports import Finished, Outcome
from tagger.library.versions import reader_version
from tagger.library.workers.protocol import Failed, Opened, Skipped
from tagger.vision.version import VISION_VERSION

if TYPE_CHECKING:
    from tagger.actions.model import ActionModel
    from tagger.analysis.results import Analysis

_BATCH_SECONDS = 1.0
_BATCH_FILES = 64


@dataclass(frozen=True, slots=True)
class FileResult:
    job: Job
    answer: Opened | Failed | Skipped
    analysis: Analysis | PictureRows | None = None


class Recorder:
    def __init__(self, context: ScanContext, catalog: Catalog) -> None:
        self._context, self._catalog = context, catalog
        self._manifest = context.manifest
        self.batch: list[FileResult] = []
        self._batched: dict[bytes, PictureRows] = {}
        self._stored: dict[bytes, StoredPicture] = {}
        self._since = 0.0

    def look_up(self, identities: Collection[bytes]) -> None:
        """One query for all the pictures that `has_picture` is about to be asked for."""
        with self._catalog.read() as connection:
            self._stored = backlog.stored_pictures(connection, identities)

    def has_picture(self, opened: Opened) -> bool:
        """Whether the catalog has all that an analysis of this file would find."""
        if opened.identity in self._batched:
            return not self._batched[opened.identity].problem
        stored = self._stored.get(opened.identity)
        if not stored or (stored.vision, stored.setup) != (VISION_VERSION, opened.setup):
            return False
        with self._catalog.read() as connection:
            if opened.metadata.kind == "photo":
                return True
            is_current = stored.model == self._manifest.version
            # A video's identity comes from samples, which may not show that it has been completed.
            return is_current and not backlog.was_read_in_part(connection, stored.id)

    def add(self, result: FileResult) -> None:
        if not self.batch:
            self._since = time.monotonic()
        self.batch.append(result)
        if rows := result.analysis:
            rows = rows if isinstance(rows, PictureRows) else picture_rows(rows, self._manifest)
            self._batched[rows.identity] = rows

    @property
    def is_full(self) -> bool:
        return len(self.batch) >= _BATCH_FILES or time.monotonic() - self._since > _BATCH_SECONDS

    def store(self) -> dict[Job, Finished | None]:
        """If the transaction fails, the batch is kept."""
        finished: dict[Job, Finished | None] = {}
        problems: dict[int, str | None] = {}
        with self._catalog.write() as connection:
            ids = store_pictures(connection, list(self._batched.values()), self._manifest)
            current = backlog.still_due(connection, [result.job for result in self.batch])
            opened = [
                (it.answer, it.analysis) for it in self.batch if isinstance(it.answer, Opened)
            ]
            backlog.store_setups(connection, {it.identity: it.setup for it, new in opened if new})
            self._stored = backlog.stored_pictures(connection, {it.identity for it, _ in opened})
            for result in self.batch:
                is_current = result.job.id in current
                done = self._store_file(connection, result, problems) if is_current else None
                finished[result.job] = done
            # Only now have the files their dates, which tell whether a verdict reaches them.
            self._tag_taught_actions(connection, {*ids, *settle_moments(connection)})
            version = reader_version() if any(problems.values()) else None
            answers = (it.answer for it in self.batch)
            skipped = {it.file_id: it.reason for it in answers if isinstance(it, Skipped)}
            backlog.settle(connection, problems, skipped, version)
        self.batch, self._batched = [], {}
        return finished

    def rescore(self, picture_ids: Collection[int]) -> None:
        model = self._model
        with self._catalog.write() as connection:
            existing = sorted(present(connection, pictures.c.id, picture_ids))
            for picture_id in existing:
                rescore_picture(connection, picture_id, model)
            self._tag_taught_actions(connection, {*existing, *settle_moments(connection)})

    @cached_property
    def _model(self) -> ActionModel:
        return self._context.model_spec.load_model()

    def _tag_taught_actions(self, connection: Connection, ids: Collection[int]) -> None:
        if ids and has_lessons(connection):
            from tagger.teaching.tagging import tag_pictures

            tag_pictures(connection, ids, self._context.settings)

    def _store_file(
        self, connection: Connection, result: FileResult, problems: dict[int, str | None]
    ) -> Finished | None:
        job, answer = result.job, result.answer
        if isinstance(answer, Opened):
            if not (stored := self._stored.get(answer.identity)):
                return None  # forgotten meanwhile, so the file stays due
            if stored.setup != answer.setup and not result.analysis:
                return None  # It has yet to show that it can be decoded.
            if stored.model != self._manifest.version and answer.metadata.kind == "photo":
                rescore_picture(connection, stored.id, self._model)
                self._tag_taught_actions(connection, [stored.id])
            orientation = answer.metadata.orientation
            if follow_turn(connection, job.id, stored.id, orientation, answer.turned_identities):
                self._tag_taught_actions(connection, [stored.id])
            if job.picture_id not in (None, stored.id):
                remember_shown(connection, files.c.id == job.id)
            store_metadata(connection, job.id, stored.id, answer.metadata, answer.sidecar)
            analysis = self._batched.get(answer.identity)
            problems[job.id] = problem = analysis.problem if analysis else None
            outcome: Outcome = "analysed" if result.analysis else "recognised"
            return Finished(job.path, outcome, problem, job.is_fresh)
        reason = answer.reason if isinstance(answer, Failed) else None
        reason = reason and reason.encode(errors="backslashreplace").decode()
        if reason and isinstance(answer, Failed) and not answer.lasting:
            backlog.postpone(connection, job.id, reason)
        else:
            inventory.detach_pictures(connection, [job.id])
            problems[job.id] = reason
        return Finished(job.path, "unreadable" if reason else "skipped", reason, job.is_fresh)
