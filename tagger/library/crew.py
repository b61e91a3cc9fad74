"""Workers under supervision: who holds which file, and what happens when one dies or hangs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from tagger.errors import TaggerError
from tagger.library.messages import (
    Advanced,
    Analyse,
    Answer,
    Drop,
    Exited,
    Failed,
    Inbox,
    Load,
    Open,
    Opened,
    Started,
    Worker,
)
from tagger.library.options import ScanOptions
from tagger.library.process import WorkerProcess
from tagger.library.reports import Notice, Report

if TYPE_CHECKING:
    from tagger.catalog.backlog import Job
    from tagger.library.waiting import WaitingFiles

_START_SECONDS = 600.0
_FAILED_STARTS = 3
_SLOWEST_READ = 500_000  # bytes a second


@dataclass(slots=True)
class _Post:
    worker: Worker
    kinds: tuple[str, ...]
    is_local: bool = True
    jobs: dict[int, Job] = field(default_factory=dict)
    opening: dict[int, float] = field(default_factory=dict)
    """When each file that is being read was handed over."""
    heard: float = field(default_factory=time.monotonic)
    starts_awaited: int = 1
    has_networks: bool = False

    def kinds_wanted(self) -> tuple[str, ...]:
        """One video at a time. It is streamed, so it takes no room."""
        sizes = [job.size for job in self.jobs.values() if job.kind == "photo"]
        if not self.worker.has_room(len(self.jobs), sum(sizes)):
            return ()
        has_video = len(sizes) < len(self.jobs)
        return tuple(kind for kind in self.kinds if kind == "photo" or not has_video)

    def is_overdue(self, deadline: float) -> bool:
        now = time.monotonic()
        if self.starts_awaited:
            return now - self.heard > _START_SECONDS
        is_analysing = len(self.jobs) > len(self.opening)
        reading = sum(job.size for job in self.jobs.values() if job.kind == "photo") / _SLOWEST_READ
        return (is_analysing and now - self.heard > deadline) or any(
            now - since > deadline + reading for since in self.opening.values()
        )


class Crew:
    """A file is blamed for a crash or a hang only once it has caused one alone in a worker."""

    def __init__(self, options: ScanOptions, inbox: Inbox, report: Report) -> None:
        self._options, self._inbox, self._report = options, inbox, report
        self._posts: dict[Worker, _Post] = {}
        self._suspects: dict[int, Job] = {}
        self._failed_starts = 0
        self._local_kinds = ("video",) if options.cluster else ("photo", "video")

    def join_cluster(self) -> None:
        from tagger.library.cluster import Cluster

        cluster = Cluster(self._options, self._inbox)
        self._posts[cluster] = _Post(cluster, ("photo",), is_local=False, has_networks=True)

    def warm_up(self, count: int) -> None:
        """Has that many workers ready before there is work."""
        while len(self._local_posts()) < count:
            self._hire()
        for post in self._local_posts()[:count]:
            self._load(post)

    @property
    def is_idle(self) -> bool:
        return not self._suspects and not any(post.jobs for post in self._posts.values())

    @property
    def is_ready(self) -> bool:
        return not any(post.starts_awaited for post in self._posts.values())

    def fill(self, waiting: WaitingFiles) -> None:
        for job in list(self._suspects.values()):
            if not any(job.id in post.jobs for post in self._posts.values()):
                if not (post := self._free_post()):
                    break
                self._hand(post, job)
        while True:
            if waiting.has(self._local_kinds):
                self._free_post()
            for post in sorted(self._posts.values(), key=lambda post: len(post.jobs)):
                is_on_trial = not self._suspects.keys().isdisjoint(post.jobs)
                if not is_on_trial and (next_job := waiting.take(post.kinds_wanted())):
                    self._hand(post, next_job)
                    break
            else:
                return

    def hear(self, worker: Worker, news: Answer | Started | Exited) -> Iterator[tuple[Job, Answer]]:
        if not (post := self._posts.get(worker)):
            return  # from one that has been dismissed
        if isinstance(news, Exited):
            yield from self._lose(post, f"it crashed the decoder ({news.how})", news.how)
            return
        if isinstance(news, Started):
            post.starts_awaited -= 1
            post.heard = time.monotonic()
            post.opening = dict.fromkeys(post.opening, post.heard)
            return
        job = post.jobs[news.file_id]
        if post.opening.pop(job.id, None) is None or len(post.jobs) == len(post.opening) + 1:
            post.heard = time.monotonic()
        if not isinstance(news, Opened | Advanced):
            self._failed_starts = 0
            self._release(post, job)
        yield job, news

    def analyse(self, worker: Worker, job: Job) -> None:
        self._load(self._posts[worker])
        worker.send(Analyse(job.id))

    def drop(self, worker: Worker, job: Job) -> None:
        worker.send(Drop(job.id))
        self._release(self._posts[worker], job)

    def end_overdue(self) -> Iterator[tuple[Job, Answer]]:
        seconds = self._options.deadline
        for post in self._local_posts():
            if post.is_overdue(seconds):
                yield from self._lose(post, f"reading it hung for {seconds:g} s", "it hung")

    def dismiss_idle(self, seconds: float, keep: int) -> None:
        for post in self._local_posts()[keep:]:
            if not post.jobs and time.monotonic() - post.heard > seconds:
                self._posts.pop(post.worker).worker.kill()

    def close(self) -> None:
        while self._posts:
            self._posts.popitem()[0].kill()

    def _local_posts(self) -> list[_Post]:
        return [post for post in self._posts.values() if post.is_local]

    def _free_post(self) -> _Post | None:
        posts = self._local_posts()
        if idle := next((post for post in posts if not post.jobs), None):
            return idle
        return self._hire() if len(posts) < (self._options.workers or 1) else None

    def _hire(self) -> _Post:
        worker = WorkerProcess(self._inbox)
        return self._posts.setdefault(worker, _Post(worker, self._local_kinds))

    def _hand(self, post: _Post, job: Job) -> None:
        post.jobs[job.id] = job
        post.opening[job.id] = time.monotonic()
        sidecars = tuple(filter(None, job.sidecar_names.split("/")))
        post.worker.send(Open(job.id, job.path, job.size, job.mtime_ns, sidecars))

    def _release(self, post: _Post, job: Job) -> None:
        del post.jobs[job.id]
        self._suspects.pop(job.id, None)

    def _load(self, post: _Post) -> None:
        if not post.has_networks:
            post.worker.send(self._load_order)
            post.has_networks = True
            post.starts_awaited += 1
            post.heard = time.monotonic()

    @cached_property
    def _load_order(self) -> Load:
        from tagger.vision.prepare import prepare_networks

        networks = prepare_networks(
            self._options.weights,
            device=self._options.device,
            report=lambda text: self._report(Notice(text, takes_terminal=True)),
        )
        return Load(networks, self._options.model or "default")

    def _lose(self, post: _Post, reason: str, how: str) -> Iterator[tuple[Job, Answer]]:
        self._posts.pop(post.worker).worker.kill()
        if post.starts_awaited:
            self._failed_starts += 1
            if self._failed_starts > _FAILED_STARTS + (self._options.workers or 1):
                raise TaggerError(f"the workers cannot start ({how}). Is there enough memory?")
        for job in post.jobs.values():
            if job.id in self._suspects and not post.starts_awaited:
                del self._suspects[job.id]
                yield job, Failed(job.id, reason)
            else:
                self._suspects[job.id] = job
