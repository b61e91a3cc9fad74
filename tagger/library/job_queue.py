"""Which file of the backlog goes to a worker next, leaving out those taken or deferred."""

import math
import time
from collections import Counter, deque
from typing import NamedTuple

from tagger.catalog.database import Catalog
from tagger.catalog.files.backlog import FRESH, Job, Scope, next_jobs

_PAGE = 128
_VIDEO_QUIET_SECONDS = 2.0  # a video that is still being copied would be analysed in part
_LONGEST_BACKOFF = 24 * 3600.0


def seconds_since_arrival(job: Job) -> float:
    return abs(time.time_ns() - (job.due - FRESH)) / 1e9 if job.is_fresh else math.inf


class _Failing(NamedTuple):
    job: Job
    since: float
    retry_at: float


class JobQueue:
    def __init__(self, catalog: Catalog, scope: Scope) -> None:
        self._catalog, self._scope = catalog, scope
        self._pages: dict[str, deque[Job]] = {}
        self._is_last_page: dict[str, bool] = {}
        self._taken: set[int] = set()
        self._deferred: set[Job] = set()
        self._retry_at: dict[Job, float] = {}
        self._failing: dict[int, _Failing] = {}
        self.changes: Counter[int] = Counter()
        """How often each file was found to have changed while a worker had it."""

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
        """Defers it for as long as it has been failing. True the first time that it fails."""
        now, before = time.monotonic(), self._failing.get(job.id)
        since = before.since if before and before.job == job else now
        self._failing[job.id] = _Failing(job, since, now + min(now - since, _LONGEST_BACKOFF))
        self.defer(job)
        return not before or before.job != job

    def defer(self, job: Job, seconds: float | None = None) -> None:
        """By default until the next sweep. It is offered sooner if a walk finds it changed."""
        self._taken.discard(job.id)
        self._deferred.add(job)
        if seconds is not None:
            self._retry_at[job] = time.monotonic() + seconds

    def wake(self) -> None:
        for job in [job for job, at in self._retry_at.items() if at <= time.monotonic()]:
            del self._retry_at[job]
            self._deferred.discard(job)
            self.refresh()

    def reset(self) -> None:
        backing_off = (it.job for it in self._failing.values() if it.retry_at > time.monotonic())
        self._deferred = {*self._retry_at, *backing_off}
        self.changes.clear()
        self.refresh()

    @property
    def expects_more(self) -> bool:
        return bool(self._retry_at)

    def _page(self, kind: str) -> deque[Job]:
        if kind not in self._pages or not (self._pages[kind] or self._is_last_page[kind]):
            limit = _PAGE + 2 * (len(self._taken) + len(self._deferred))
            with self._catalog.read() as connection:
                jobs = next_jobs(connection, self._scope, kind, limit)
            self._is_last_page[kind] = len(jobs) < limit
            self._pages[kind] = deque(filter(self._is_ready, jobs))
        return self._pages[kind]

    def _is_ready(self, job: Job) -> bool:
        if job.id in self._taken or job in self._deferred:
            return False
        if job.kind == "video" and (age := seconds_since_arrival(job)) < _VIDEO_QUIET_SECONDS:
            self.defer(job, _VIDEO_QUIET_SECONDS - age)
        return job not in self._deferred
