"""The head of the backlog: which file is next, less those in hand or put off."""

import math
import time
from collections import Counter, deque
from typing import NamedTuple

from tagger.catalog.database import Catalog
from tagger.catalog.files.backlog import FRESH, Job, Scope, next_jobs

_PAGE = 128
_VIDEO_QUIET_SECONDS = 2.0  # a part of a video can be read, so an early look would be a waste
_LONGEST_REST = 24 * 3600.0


def seconds_since_arrival(job: Job) -> float:
    return abs(time.time_ns() - (job.due - FRESH)) / 1e9 if job.is_fresh else math.inf


class _Failing(NamedTuple):
    job: Job
    since: float
    rests_until: float


class WaitingFiles:
    def __init__(self, catalog: Catalog, scope: Scope) -> None:
        self._catalog, self._scope = catalog, scope
        self._pages: dict[str, deque[Job]] = {}
        self._is_last_page: dict[str, bool] = {}
        self._taken: set[int] = set()
        self._put_off: set[Job] = set()
        self._alarms: dict[Job, float] = {}
        self._failing: dict[int, _Failing] = {}
        self.changes: Counter[int] = Counter()
        """How often each file was found to have changed under a worker's hands."""

    def refresh(self) -> None:
        self._pages.clear()

    def has(self, kinds: tuple[str, ...]) -> bool:
        return any(self._page(kind) for kind in kinds)

    def take(self, kinds: tuple[str, ...]) -> Job | None:
        pages = [page for kind in kinds if (page := self._page(kind))]
        if not pages:
            return None
        job = max(pages, key=lambda page: page[0].due).popleft()
        self._taken.add(job.id)
        return job

    def finish(self, job: Job) -> None:
        self._taken.discard(job.id)
        self._failing.pop(job.id, None)

    def fail(self, job: Job) -> bool:
        """It rests for as long as it has been failing. True if the failure is news."""
        now, before = time.monotonic(), self._failing.get(job.id)
        since = before.since if before and before.job == job else now
        self._failing[job.id] = _Failing(job, since, now + min(now - since, _LONGEST_REST))
        self.put_off(job)
        return not before or before.job != job

    def put_off(self, job: Job, seconds: float | None = None) -> None:
        """By default until the next sweep. It is offered sooner if a walk finds it changed."""
        self._taken.discard(job.id)
        self._put_off.add(job)
        if seconds is not None:
            self._alarms[job] = time.monotonic() + seconds

    def wake(self) -> None:
        for job in [job for job, at in self._alarms.items() if at <= time.monotonic()]:
            del self._alarms[job]
            self._put_off.discard(job)
            self.refresh()

    def start_afresh(self) -> None:
        resting = (it.job for it in self._failing.values() if it.rests_until > time.monotonic())
        self._put_off = {*self._alarms, *resting}
        self.changes.clear()
        self.refresh()

    @property
    def expects_more(self) -> bool:
        return bool(self._alarms)

    def _page(self, kind: str) -> deque[Job]:
        if kind not in self._pages or not (self._pages[kind] or self._is_last_page[kind]):
            limit = _PAGE + len(self._taken) + 2 * len(self._put_off)
            with self._catalog.read() as connection:
                jobs = next_jobs(connection, self._scope, kind, limit)
            self._is_last_page[kind] = len(jobs) < limit
            self._pages[kind] = deque(filter(self._is_ready, jobs))
        return self._pages[kind]

    def _is_ready(self, job: Job) -> bool:
        if job.id in self._taken or job in self._put_off:
            return False
        if job.kind == "video" and (age := seconds_since_arrival(job)) < _VIDEO_QUIET_SECONDS:
            self.put_off(job, _VIDEO_QUIET_SECONDS - age)
        return job not in self._put_off
