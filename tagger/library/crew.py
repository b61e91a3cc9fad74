"""Workers under supervision: who holds which file, and what happens when one dies or hangs."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from tagger.base.errors import TaggerError
from tagger.library.messages import (
    Advanced,
    Analyse,
    Answer,
    Drop,
    Exited,
    Failed,
    Fetched,
    Inbox,
    Load,
    News,
    Open,
    Opened,
    Started,
    Worker,
)
from tagger.library.options import ScanOptions
from tagger.library.post import Post
from tagger.library.process import WorkerProcess
from tagger.library.reports import Notice, Report
from tagger.library.terms import Terms

if TYPE_CHECKING:
    from tagger.catalog.files.backlog import Job
    from tagger.library.waiting import WaitingFiles

_FAILED_STARTS = 3
_TRIALS_WHEN_KILLED = 3


class StartError(TaggerError):
    """Worker after worker has died before it was ready."""


class Crew:
    """A file is blamed for a crash or a hang only once it has caused one alone in a worker."""

    def __init__(self, options: ScanOptions, terms: Terms, inbox: Inbox, report: Report) -> None:
        self._options, self._terms, self._inbox, self._report = options, terms, inbox, report
        self._posts: dict[Worker, Post] = {}
        self._suspects: dict[int, Job] = {}
        self._strikes: Counter[int] = Counter()
        self._failed_starts = 0
        self._local_kinds = ("video",) if options.cluster else ("photo", "video")

    def join_cluster(self) -> None:
        from tagger.library.cluster import Cluster

        cluster = Cluster(self._options, self._terms, self._inbox)
        self._posts[cluster] = Post(cluster, ("photo",), is_local=False, has_networks=True)

    def start(self, count: int) -> None:
        """Has that many workers running before there is work."""
        while len(self._local_posts()) < count:
            self._hire()

    def warm_up(self, count: int) -> None:
        """The same, with their networks loaded."""
        self.start(count)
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

    def hear(self, worker: Worker, news: News) -> Iterator[tuple[Job, Answer]]:
        if not (post := self._posts.get(worker)):
            return  # from one that has been dismissed
        if isinstance(news, Exited):
            trials = _TRIALS_WHEN_KILLED if news.was_killed else 1
            for job in self._lose(post, news.how, trials):
                yield job, Failed(job.id, f"it crashed the decoder ({news.how})")
            return
        if isinstance(news, Started):
            post.starts_awaited -= 1
            if post.has_networks and not post.starts_awaited:
                self._failed_starts = 0
            post.heard = time.monotonic()
            post.opening = dict.fromkeys(post.opening, post.heard)
            return
        job = post.jobs[news.file_id]
        if isinstance(news, Fetched):
            post.fetched.add(job.id)
            return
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
                for job in self._lose(post, "they hang", trials=1):
                    is_decoders = job.id in post.fetched
                    cause = "its decoder hung" if is_decoders else "its disk did not answer"
                    yield job, Failed(job.id, f"{cause} for {seconds:g} s", lasting=is_decoders)

    def dismiss_idle(self, seconds: float, keep: int) -> None:
        for post in self._local_posts()[keep:]:
            if not post.jobs and time.monotonic() - post.heard > seconds:
                self._posts.pop(post.worker).worker.kill()

    def close(self) -> None:
        """All at once, since each takes a while to give its memory back."""
        workers, self._posts = list(self._posts), {}
        with ThreadPoolExecutor(len(workers) or 1) as pool:
            list(pool.map(lambda worker: worker.kill(), workers))

    def _local_posts(self) -> list[Post]:
        return [post for post in self._posts.values() if post.is_local]

    def _free_post(self) -> Post | None:
        posts = self._local_posts()
        if idle := next((post for post in posts if not post.jobs), None):
            return idle
        return self._hire() if len(posts) < (self._options.workers or 1) else None

    def _hire(self) -> Post:
        worker = WorkerProcess(self._inbox)
        return self._posts.setdefault(worker, Post(worker, self._local_kinds))

    def _hand(self, post: Post, job: Job) -> None:
        post.jobs[job.id] = job
        post.opening[job.id] = time.monotonic()
        sidecars = tuple(filter(None, job.sidecar_names.split("/")))
        post.worker.send(Open(job.id, job.path, job.size, job.mtime_ns, sidecars))

    def _release(self, post: Post, job: Job) -> None:
        del post.jobs[job.id]
        post.fetched.discard(job.id)
        self._suspects.pop(job.id, None)
        del self._strikes[job.id]

    def _load(self, post: Post) -> None:
        if not post.has_networks:
            post.worker.send(self._load_order())
            post.has_networks = True
            post.starts_awaited += 1
            post.heard = time.monotonic()

    def _load_order(self) -> Load:
        """For each worker anew: caches get emptied under a watcher that runs for years."""
        from tagger.vision.prepare import prepare_networks

        networks = prepare_networks(
            self._options.weights,
            device=self._options.device,
            report=lambda text: self._report(Notice(text, takes_terminal=True)),
        )
        return Load(networks, self._terms)

    def _lose(self, post: Post, how: str, trials: int) -> Iterator[Job]:
        """Yields the file to blame, if there is one yet."""
        self._posts.pop(post.worker).worker.kill()
        if post.starts_awaited:
            self._suspects |= post.jobs
            self._failed_starts += 1
            if self._failed_starts > _FAILED_STARTS + (self._options.workers or 1):
                raise StartError(f"the workers cannot start ({how}). Memory may be short")
            return
        for job in post.jobs.values():
            if job.id in self._suspects:
                self._strikes[job.id] += 1
            self._suspects[job.id] = job
            if self._strikes[job.id] >= trials:
                del self._suspects[job.id], self._strikes[job.id]
                yield job
