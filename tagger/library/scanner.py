"""The loop that feeds the backlog to the workers, and their results to the catalog."""

import time
from queue import Empty

from tagger.catalog.database import Catalog
from tagger.catalog.files import backlog
from tagger.catalog.files.backlog import Job, Scope
from tagger.library.messages import (
    Advanced,
    Analysed,
    Answer,
    Changed,
    Failed,
    Opened,
    Surveyed,
    Worker,
)
from tagger.library.recorder import Recorder, Result
from tagger.library.reports import Notice, Progress, Summary
from tagger.library.run import Run
from tagger.library.upkeep import Upkeep
from tagger.library.waiting import WaitingFiles, seconds_since_arrival
from tagger.library.walks import Walks
from tagger.vision.version import VISION_VERSION

_TICK = 0.2
_RESCORE_BATCH = 50
_RESCORE_PAUSE = 0.02  # lets other writers in
_LOOKS_AT_A_CHANGING_FILE = 3
_GRACE_SECONDS = 3.0  # an arrival that cannot be read may only be pausing


class Scanner:
    """Everything here happens on one thread, which never waits for the library's disks."""

    def __init__(self, run: Run, catalog: Catalog, scope: Scope) -> None:
        self._run, self._crew, self._catalog, self._scope = run, run.crew, catalog, scope
        self.summary = Summary()
        self._recorder = Recorder(run, catalog)
        self.waiting = WaitingFiles(catalog, scope)
        self.walks = Walks(run, catalog, scope)
        self.upkeep = Upkeep(run, catalog, scope, self.summary)
        self._copies: dict[bytes, list[Result]] = {}
        """For each picture that is being analysed, other files that wait for the result."""
        self._analysing: dict[int, Opened] = {}
        self._videos: dict[str, float] = {}
        self._reported = 0.0
        version = run.manifest.version
        with catalog.write() as connection:
            backlog.queue_outdated(connection, scope, version, VISION_VERSION)
            self._outdated = backlog.photos_to_rescore(connection, scope, version, VISION_VERSION)
            self._done, self._total = 0, backlog.count_waiting(connection, scope)
        self._total += len(self._outdated)

    def step(self, patience: float = _TICK) -> bool:
        """Handles what has happened, waiting a little for it. True if all work is done."""
        self.listen(_RESCORE_PAUSE if self._outdated else patience)
        walks_were_idle = self.walks.is_idle
        self.listen(0)  # all that those walks found
        for job, answer in self._crew.end_overdue():
            self._on_answer(None, job, answer)
        self.waiting.wake()
        if not self.walks.is_beginning:
            self._crew.fill(self.waiting)
        is_urgent = self._crew.is_idle or any(it.job.is_fresh for it in self._recorder.batch[-1:])
        if self._recorder.batch and (is_urgent or self._recorder.is_full):
            self.store()
            self._crew.fill(self.waiting)
        self._rescore_some()
        is_done = walks_were_idle and self.walks.is_idle and self._crew.is_idle
        is_done = is_done and not (self._outdated or self.waiting.expects_more)
        is_done = is_done and not self.waiting.has(("photo", "video"))
        self._report_progress(is_done)
        return is_done

    def store(self) -> None:
        if not self._recorder.batch:
            return
        passing = {
            it.job
            for it in self._recorder.batch
            if isinstance(it.answer, Failed) and not it.answer.lasting
        }
        stored = self._recorder.store()
        for job, finished in stored.items():
            if job not in passing:
                self.waiting.finish(job)
            elif not self.waiting.fail(job):
                continue
            if finished:
                self._done += 1
                self.summary.outcomes[finished.outcome] += 1
                self._run.report(finished)
            else:
                self.waiting.refresh()
        self.upkeep.files_stored([job.id for job, finished in stored.items() if finished])

    def close(self) -> None:
        self.walks.close()
        self.upkeep.close()

    def listen(self, patience: float = _TICK) -> None:
        while not self._run.stop.is_set():
            try:
                news = self._run.inbox.get(timeout=patience)
            except Empty:
                return
            patience = 0.0
            if isinstance(news, Exception):
                raise news
            if isinstance(news, Notice):
                self._run.report(news)
            elif isinstance(news, Surveyed):
                self._total += news.due
                self.waiting.refresh()
                self.upkeep.files_touched(news.touched)
            elif news:
                for job, answer in self._crew.hear(*news):
                    self._on_answer(news[0], job, answer)

    def _on_answer(self, worker: Worker | None, job: Job, answer: Answer) -> None:
        if isinstance(answer, Advanced):
            if job.kind == "video":
                self._videos[job.path] = answer.fraction
        elif isinstance(answer, Opened):
            assert worker
            self._on_opened(worker, job, answer)
        else:
            self._videos.pop(job.path, None)
            if isinstance(answer, Analysed):
                opened = self._analysing.pop(job.id)
                self._recorder.add(Result(job, opened, answer.analysis))
                for copy in self._copies.pop(opened.identity):
                    self._recorder.add(copy)
                return
            self._release_copies(job)
            if isinstance(answer, Changed):
                self._on_changed(job)
            elif isinstance(answer, Failed) and seconds_since_arrival(job) < _GRACE_SECONDS:
                self.waiting.put_off(job, _GRACE_SECONDS - seconds_since_arrival(job))
                self.waiting.refresh()
            else:
                self._recorder.add(Result(job, answer))

    def _on_opened(self, worker: Worker, job: Job, opened: Opened) -> None:
        self._release_copies(job)  # after a crash, a file is opened a second time
        result = Result(job, opened)
        if opened.identity in self._copies:
            self._copies[opened.identity].append(result)
        elif self._recorder.has_picture(opened):
            self._recorder.add(result)
        else:
            self._copies[opened.identity] = []
            self._analysing[job.id] = opened
            self._crew.analyse(worker, job)
            return
        self._crew.drop(worker, job)

    def _release_copies(self, job: Job) -> None:
        if opened := self._analysing.pop(job.id, None):
            for copy in self._copies.pop(opened.identity):
                self.waiting.put_off(copy.job, 0)

    def _on_changed(self, job: Job) -> None:
        self.waiting.changes[job.id] += 1
        is_hopeful = self.waiting.changes[job.id] < _LOOKS_AT_A_CHANGING_FILE
        # Its folder may be back before the next look, which then finds nothing to report.
        self.waiting.put_off(job, _GRACE_SECONDS if is_hopeful and self._run.is_watching else None)
        self.waiting.refresh()
        if self._run.is_watching or is_hopeful:
            self.walks.look_again(job.path)

    def _rescore_some(self) -> None:
        if batch := self._outdated[-_RESCORE_BATCH:]:
            queued = self._recorder.rescore(batch)
            self.waiting.refresh()
            del self._outdated[-_RESCORE_BATCH:]
            self._done += len(batch) - queued
            self.summary.rescored += len(batch) - queued
            self.upkeep.tags_changed()

    def _report_progress(self, is_done: bool) -> None:
        if is_done:
            if self._total or self._done or self._reported:
                self._run.report(Progress(self._done, self._done, None, {}))
            self._done = self._total = 0
            self._reported = 0.0
        elif time.monotonic() - self._reported > _TICK:
            self._reported = time.monotonic()
            total = max(self._total, self._done + 1) if self._total else 0
            self._run.report(Progress(self._done, total, self.walks.listed, dict(self._videos)))
