"""The loop that feeds the backlog to the workers, and their results to the catalog."""

import time
from collections import deque
from contextlib import suppress
from queue import Empty

from tagger.base.errors import is_program_fault
from tagger.catalog.database import Catalog
from tagger.catalog.files import backlog, overview
from tagger.catalog.files.backlog import Job, Scope
from tagger.library.background import Maintenance
from tagger.library.context import ScanContext
from tagger.library.discovery.scheduler import WalkScheduler
from tagger.library.job_queue import JobQueue, seconds_since_arrival
from tagger.library.recorder import FileResult, Recorder
from tagger.library.reports import Notice, Progress, ScanSummary
from tagger.library.versions import reader_version
from tagger.library.workers.protocol import (
    Analysed,
    Answer,
    Changed,
    Declined,
    Failed,
    FolderChanged,
    InboxItem,
    Opened,
    Progressed,
    Worker,
)
from tagger.library.workers.supervisor import Supervisor
from tagger.vision.version import VISION_VERSION

_TICK = 0.2
_RESCORE_BATCH = 50
_RESCORE_PAUSE = 0.02  # so that other processes get to write to the catalog
_TRIES_OF_A_CHANGING_FILE = 3
_GRACE_SECONDS = 3.0  # a new file that cannot be read may be a copy that has paused


class Coordinator:
    """Everything here happens on one thread, which never waits for the library's disks."""

    def __init__(self, context: ScanContext, catalog: Catalog, scope: Scope) -> None:
        self._context = context
        self.summary = ScanSummary()
        self._recorder = Recorder(context, catalog)
        self.queue = JobQueue(catalog, scope)
        self.walks = WalkScheduler(context, catalog, scope)
        self.maintenance = Maintenance(context, catalog, scope, self.summary)
        self._copies: dict[bytes, list[FileResult]] = {}
        """For each picture that is being analysed, other files that wait for the result."""
        self._analysing: dict[int, Opened] = {}
        self._videos: dict[str, float] = {}
        self._messages: deque[InboxItem] = deque()
        """Taken from the inbox, and kept if the catalog fails before they are handled."""
        self._reported = 0.0
        version = context.manifest.version
        with catalog.write() as connection:
            if overview.count_failed(connection, scope):
                backlog.retry_after_upgrade(connection, scope, reader_version())
            backlog.queue_outdated(connection, scope, version, VISION_VERSION)
            self._outdated = backlog.photos_to_rescore(connection, scope, version, VISION_VERSION)
            self._done, self._total = 0, backlog.count_waiting(connection, scope)
        self._total += len(self._outdated)
        self.maintenance.upgrade_taught_actions()
        self.supervisor = Supervisor(context)

    def step(self, timeout: float = _TICK) -> bool:
        """Handles messages, hands out files and stores results. True if all work is done."""
        self.listen(_RESCORE_PAUSE if self._outdated else timeout)
        walks_were_idle = self.walks.is_idle
        self.listen(0)  # so that nothing that those walks found is still in the inbox
        for job, answer in self.supervisor.end_overdue():
            self._on_answer(None, job, answer)
        self.queue.wake()
        if not self.walks.is_beginning:
            self.supervisor.fill(self.queue)
        is_urgent = self.supervisor.is_idle or any(
            it.job.is_fresh for it in self._recorder.batch[-1:]
        )
        if self._recorder.batch and (is_urgent or self._recorder.is_full):
            self.store()
            self.supervisor.fill(self.queue)
        self._rescore_some()
        is_done = walks_were_idle and self.walks.is_idle and self.supervisor.is_idle
        is_done = is_done and not (self._outdated or self.queue.expects_more)
        is_done = is_done and not self.queue.has(("photo", "video"))
        self._report_progress(is_done)
        return is_done

    def store(self) -> None:
        if not self._recorder.batch:
            return
        temporary = {
            it.job
            for it in self._recorder.batch
            if isinstance(it.answer, Failed) and not it.answer.lasting
        }
        stored = self._recorder.store()
        for job, finished in stored.items():
            if job not in temporary:
                self.queue.finish(job)
            elif not self.queue.fail(job):
                continue
            if finished:
                self._done += 1
                self.summary.faults += is_program_fault(finished.problem)
                self.summary.outcomes[finished.outcome] += 1
                self._context.report(finished)
            else:
                self.queue.refresh()
        self.maintenance.files_stored([job.id for job, finished in stored.items() if finished])

    def close(self) -> None:
        self.supervisor.close()
        self.walks.close()
        self.maintenance.close()

    def listen(self, timeout: float = _TICK) -> None:
        inbox, messages = self._context.inbox, self._messages
        with suppress(Empty):
            messages.append(inbox.get(timeout=0 if messages else timeout))
        messages += (inbox.get() for _ in range(inbox.qsize()))
        answers = (it[1] for it in messages if isinstance(it, tuple))
        if identities := {it.identity for it in answers if isinstance(it, Opened)}:
            self._recorder.look_up(identities)
        while messages and not self._context.stop.is_set():
            message = messages.popleft()
            if isinstance(message, Exception):
                raise message
            if isinstance(message, Notice):
                self._context.report(message)
            elif isinstance(message, FolderChanged):
                self._total += message.due
                self.queue.refresh()
                self.maintenance.files_touched(message.touched)
            elif message:
                for job, answer in self.supervisor.handle(*message):
                    self._on_answer(message[0], job, answer)

    def _on_answer(self, worker: Worker | None, job: Job, answer: Answer) -> None:
        if isinstance(answer, Progressed):
            if job.kind == "video":
                self._videos[job.path] = answer.fraction
        elif isinstance(answer, Opened):
            assert worker
            self._on_opened(worker, job, answer)
        else:
            self._videos.pop(job.path, None)
            if isinstance(answer, Analysed):
                opened = self._analysing.pop(job.id)
                self._recorder.add(FileResult(job, opened, answer.analysis))
                for copy in self._copies.pop(opened.identity):
                    self._recorder.add(copy)
                return
            self._release_copies(job)
            if isinstance(answer, Declined):
                self.queue.defer(job, 0)
            elif isinstance(answer, Changed):
                self._on_changed(job)
            elif isinstance(answer, Failed) and seconds_since_arrival(job) < _GRACE_SECONDS:
                self.queue.defer(job, _GRACE_SECONDS - seconds_since_arrival(job))
                self.queue.refresh()
            else:
                self._recorder.add(FileResult(job, answer))

    def _on_opened(self, worker: Worker, job: Job, opened: Opened) -> None:
        self._release_copies(job)  # after a crash, a file is opened a second time
        result = FileResult(job, opened)
        if opened.identity in self._copies:
            self._copies[opened.identity].append(result)
        elif self._recorder.has_picture(opened):
            self._recorder.add(result)
        else:
            self._copies[opened.identity] = []
            self._analysing[job.id] = opened
            self.supervisor.analyse(worker, job)
            return
        self.supervisor.drop(worker, job)

    def _release_copies(self, job: Job) -> None:
        if opened := self._analysing.pop(job.id, None):
            for copy in self._copies.pop(opened.identity):
                self.queue.defer(copy.job, 0)

    def _on_changed(self, job: Job) -> None:
        self.queue.changes[job.id] += 1
        has_tries_left = self.queue.changes[job.id] < _TRIES_OF_A_CHANGING_FILE
        # A timer too: if its drive is back before the folder is listed, no walk sees a change.
        self.queue.defer(
            job, _GRACE_SECONDS if has_tries_left and self._context.is_watching else None
        )
        self.queue.refresh()
        if self._context.is_watching or has_tries_left:
            self.walks.list_again(job.path)

    def _rescore_some(self) -> None:
        if batch := self._outdated[-_RESCORE_BATCH:]:
            self._recorder.rescore(batch)
            del self._outdated[-_RESCORE_BATCH:]
            self._done += len(batch)
            self.summary.rescored += len(batch)
            self.maintenance.tags_changed()

    def _report_progress(self, is_done: bool) -> None:
        if is_done:
            if self._total or self._done or self._reported:
                self._context.report(Progress(self._done, self._done, None, {}))
            self._done = self._total = 0
            self._reported = 0.0
        elif time.monotonic() - self._reported > _TICK:
            self._reported = time.monotonic()
            total = max(self._total, self._done + 1) if self._total else 0
            self._context.report(Progress(self._done, total, self.walks.listed, dict(self._videos)))
