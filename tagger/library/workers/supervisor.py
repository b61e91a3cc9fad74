"""Workers under supervision: who holds which file, and what happens when one dies or hangs."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from tagger.base.errors import TaggerError, is_program_fault
from tagger.catalog.files.backlog import UPGRADE, Job
from tagger.library.context import ScanContext
from tagger.library.reports import Notice
from tagger.library.workers.process import WorkerProcess
from tagger.library.workers.protocol import (
    Analyse,
    Answer,
    Declined,
    Drop,
    Exited,
    Failed,
    Fetched,
    Joined,
    Load,
    Message,
    Open,
    Opened,
    Progressed,
    Started,
    Worker,
)
from tagger.vision.prepare import prepare_networks

_START_SECONDS = 600.0
_CHECK_SECONDS = 0.2
_SLOWEST_READ = 500_000  # bytes a second
_FAILED_STARTS = 3
_KINDS = ("photo", "video")
_TRIES_WHEN_KILLED = 3


class JobSource(Protocol):
    def has(self, kinds: tuple[str, ...]) -> bool: ...

    def take(self, kinds: tuple[str, ...]) -> Job | None: ...


def order_to_open(job: Job) -> Open:
    sidecars = tuple(filter(None, job.sidecar_names.split("/")))
    has_changed = job.picture_id is not None and job.due != UPGRADE
    return Open(job.id, job.path, job.size, job.mtime_ns, sidecars, has_changed=has_changed)


@dataclass(slots=True)
class _WorkerState:
    """The files that one worker holds, and when it last made progress."""

    worker: Worker
    is_local: bool = True
    has_networks: bool = False
    starts_awaited: int = 1
    """How many `Started` messages it has yet to send."""
    jobs: dict[int, Job] = field(default_factory=dict)
    photo_bytes: int = 0
    """Videos are streamed, so their size does not count."""
    videos: int = 0
    sees_videos: bool = True
    opening: dict[int, float] = field(default_factory=dict)
    """When each file that is being read was handed over."""
    held_back: Open | None = None
    """A suspect waits until the worker is ready, so that a crash has only one possible cause."""
    fetched: set[int] = field(default_factory=set)
    heard_at: float = field(default_factory=time.monotonic)

    def count(self, job: Job, change: int) -> None:
        if job.kind == "video":
            self.videos += change
        else:
            self.photo_bytes += change * job.size

    def is_overdue(self, deadline: float) -> bool:
        now = time.monotonic()
        if self.starts_awaited:
            return now - self.heard_at > _START_SECONDS
        is_analysing = len(self.jobs) > len(self.opening)
        reading_for = now - min(self.opening.values(), default=now)
        return (is_analysing and now - self.heard_at > deadline) or (
            reading_for > deadline + self.photo_bytes / _SLOWEST_READ
        )


class StartError(TaggerError):
    """Worker after worker has died before it was ready."""


class Supervisor:
    """A file is blamed for a crash or a hang only once it has caused one alone in a worker."""

    def __init__(
        self, context: ScanContext, order_for: Callable[[Job], Open] = order_to_open
    ) -> None:
        self._context, self._order_for = context, order_for
        self._options = options = context.options
        self._states: dict[Worker, _WorkerState] = {}
        self._suspects: dict[int, Job] = {}
        """Files that a lost worker held. Each is tried again alone."""
        self._crashes: Counter[int] = Counter()
        self._failed_starts = 0
        self._deadlines_checked = 0.0
        self._cluster = None
        if options.cluster:
            from tagger.library.workers.cluster import Cluster  # loads NumPy and the decoders

            self._cluster = Cluster(context)

    def warm_up(self, count: int) -> None:
        """Has that many workers running, with their networks loaded, before there is work."""
        while len(self._local_workers()) < count:
            self._start_worker()
        for state in self._local_workers()[:count]:
            self._load(state)

    @property
    def is_idle(self) -> bool:
        return not self._suspects and not any(state.jobs for state in self._states.values())

    @property
    def is_ready(self) -> bool:
        return not any(state.starts_awaited for state in self._states.values())

    def fill(self, queue: JobSource) -> None:
        """Hands out files a round at a time, so that a small job is spread over all workers."""
        local_kinds = self._local_kinds()
        self._retry_suspects(local_kinds)
        hungry = [it for it in self._states.values() if self._kinds_wanted(it, local_kinds)]
        while True:
            fewest = min((len(state.jobs) for state in hungry), default=1)
            if fewest and queue.has(local_kinds) and self._may_start_worker():
                hungry.append(self._start_worker())
                fewest = 0
            if not hungry:
                break
            hungry = [
                it for it in hungry if len(it.jobs) > fewest or self._feed(it, queue, local_kinds)
            ]
        if self._cluster:
            self._cluster.flush()

    def handle(self, worker: Worker, message: Message) -> Iterator[tuple[Job, Answer]]:
        if isinstance(message, Joined):
            self._states[worker] = _WorkerState(worker, False, has_networks=True, starts_awaited=0)
            return
        if not (state := self._states.get(worker)):
            return  # from one that has been stopped
        if isinstance(message, Exited):
            tries = _TRIES_WHEN_KILLED if message.was_killed else 1
            for job in self._on_worker_lost(state, message.how, tries):
                if is_program_fault(message.how):
                    yield job, Failed(job.id, message.how, lasting=False)
                elif message.was_killed and not state.is_local:
                    reason = "the cluster's workers kept dying while they had it"
                    yield job, Failed(job.id, reason, lasting=False)
                else:
                    yield job, Failed(job.id, f"it crashed the decoder ({message.how})")
            return
        if isinstance(message, Started):
            state.starts_awaited -= 1
            if state.has_networks and not state.starts_awaited:
                self._failed_starts = 0
            state.heard_at = time.monotonic()
            state.opening = dict.fromkeys(state.opening, state.heard_at)
            if state.held_back and not state.starts_awaited:
                worker.send(state.held_back)
                state.held_back = None
            return
        job = state.jobs[message.file_id]
        if isinstance(message, Fetched):
            state.fetched.add(job.id)
            return
        if isinstance(message, Declined):
            state.sees_videos = False
        if state.opening.pop(job.id, None) is None or len(state.jobs) == len(state.opening) + 1:
            state.heard_at = time.monotonic()
        if not isinstance(message, Opened | Progressed):
            self._failed_starts = 0
            self._release(state, job)
        yield job, message

    def analyse(self, worker: Worker, job: Job) -> None:
        self._load(self._states[worker])
        worker.send(Analyse(job.id))

    def drop(self, worker: Worker, job: Job) -> None:
        worker.send(Drop(job.id))
        self._release(self._states[worker], job)

    def end_overdue(self) -> Iterator[tuple[Job, Answer]]:
        seconds = self._options.deadline
        if time.monotonic() - self._deadlines_checked < _CHECK_SECONDS:
            return
        self._deadlines_checked = time.monotonic()
        for state in list(self._states.values()):
            if state.is_overdue(seconds):
                for job in self._on_worker_lost(state, "they hang", tries=1):
                    is_decoders = job.id in state.fetched
                    cause = "its decoder hung" if is_decoders else "its disk did not answer"
                    yield job, Failed(job.id, f"{cause} for {seconds:g} s", lasting=is_decoders)

    def stop_idle(self, seconds: float, keep: int) -> None:
        for state in self._local_workers()[keep:]:
            if not state.jobs and time.monotonic() - state.heard_at > seconds:
                self._states.pop(state.worker).worker.kill()

    def close(self) -> None:
        """Kills all before it waits for any, since each takes a while to give its memory back."""
        workers, self._states = list(self._states), {}
        for worker in workers:
            worker.kill()
        for worker in workers:
            if isinstance(worker, WorkerProcess):
                worker.wait()
        cluster, self._cluster = self._cluster, None
        if cluster:
            cluster.close()

    def _local_workers(self) -> list[_WorkerState]:
        return [state for state in self._states.values() if state.is_local]

    def _local_kinds(self) -> tuple[str, ...]:
        """Beside a cluster, local workers take videos only if none of its workers sees them."""
        if not self._cluster:
            return _KINDS
        seeing = [state.sees_videos for state in self._states.values() if not state.is_local]
        return ("video",) if seeing and not any(seeing) else ()

    def _kinds_wanted(self, state: _WorkerState, local_kinds: tuple[str, ...]) -> tuple[str, ...]:
        """One video at a time, and nothing while it retries a file that may have crashed one."""
        if not state.worker.has_room(len(state.jobs), state.photo_bytes):
            return ()
        if not self._suspects.keys().isdisjoint(state.jobs):
            return ()
        kinds = local_kinds if state.is_local else _KINDS
        takes_video = state.sees_videos and not state.videos
        return kinds if takes_video else tuple(kind for kind in kinds if kind != "video")

    def _feed(self, state: _WorkerState, queue: JobSource, local_kinds: tuple[str, ...]) -> bool:
        if job := queue.take(self._kinds_wanted(state, local_kinds)):
            self._assign(state, job)
        return bool(job)

    def _retry_suspects(self, local_kinds: tuple[str, ...]) -> None:
        if not self._suspects:
            return
        held = {file_id for state in self._states.values() for file_id in state.jobs}
        for job in [job for job in self._suspects.values() if job.id not in held]:
            idle = (state for state in self._states.values() if not state.jobs)
            if state := next(
                (it for it in idle if job.kind in self._kinds_wanted(it, local_kinds)), None
            ):
                self._assign(state, job)
            elif job.kind in local_kinds and self._may_start_worker():
                self._assign(self._start_worker(), job)

    def _may_start_worker(self) -> bool:
        return len(self._local_workers()) < (self._options.workers or 1)

    def _start_worker(self) -> _WorkerState:
        worker = WorkerProcess(self._context.inbox.put)
        return self._states.setdefault(worker, _WorkerState(worker))

    def _assign(self, state: _WorkerState, job: Job) -> None:
        order = self._order_for(job)
        if order.analyse:
            self._load(state)
        state.jobs[job.id] = job
        state.count(job, 1)
        state.opening[job.id] = time.monotonic()
        if job.id in self._suspects and state.starts_awaited:
            state.held_back = order
        else:
            state.worker.send(order)

    def _release(self, state: _WorkerState, job: Job) -> None:
        del state.jobs[job.id]
        state.count(job, -1)
        state.fetched.discard(job.id)
        self._suspects.pop(job.id, None)
        del self._crashes[job.id]

    def _load(self, state: _WorkerState) -> None:
        if not state.has_networks:
            state.worker.send(self._load_order())
            state.has_networks = True
            state.starts_awaited += 1
            state.heard_at = time.monotonic()

    def _load_order(self) -> Load:
        """Prepared again for each worker, since the cache may be emptied while a watcher runs."""
        networks = prepare_networks(
            self._options.weights,
            device=self._options.device,
            report=lambda text: self._context.report(Notice(text, takes_terminal=True)),
        )
        return Load(networks, self._context.model_spec)

    def _on_worker_lost(self, state: _WorkerState, how: str, tries: int) -> Iterator[Job]:
        """Yields the file to blame, if there is one yet."""
        self._states.pop(state.worker).worker.kill()
        if state.starts_awaited:
            # Files are read while the networks load, so any but a suspect may have been the cause.
            self._failed_starts += state.jobs.keys() <= self._suspects.keys()
            self._suspects |= state.jobs
            if self._failed_starts > _FAILED_STARTS + (self._options.workers or 1):
                cause = f": {how}" if is_program_fault(how) else f" ({how}). Memory may be short"
                raise StartError(f"the workers cannot start{cause}")
            return
        for job in state.jobs.values():
            if job.id in self._suspects:
                self._crashes[job.id] += 1
            self._suspects[job.id] = job
            if self._crashes[job.id] >= tries:
                del self._suspects[job.id], self._crashes[job.id]
                yield job
