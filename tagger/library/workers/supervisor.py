"""Workers under supervision: who holds which file, and what happens when one dies or hangs."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tagger.base.errors import TaggerError, is_program_fault
from tagger.catalog.files.backlog import Job
from tagger.library.context import ScanContext
from tagger.library.job_queue import JobQueue
from tagger.library.reports import Notice
from tagger.library.workers.process import WorkerProcess
from tagger.library.workers.protocol import (
    Analyse,
    Answer,
    Drop,
    Exited,
    Failed,
    Fetched,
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
_SLOWEST_READ = 500_000  # bytes a second
_FAILED_STARTS = 3
_TRIES_WHEN_KILLED = 3


@dataclass(slots=True)
class _WorkerState:
    """The files that one worker holds, and when it last made progress."""

    worker: Worker
    kinds: tuple[str, ...]
    is_local: bool = True
    jobs: dict[int, Job] = field(default_factory=dict)
    opening: dict[int, float] = field(default_factory=dict)
    """When each file that is being read was handed over."""
    fetched: set[int] = field(default_factory=set)
    heard_at: float = field(default_factory=time.monotonic)
    starts_awaited: int = 1
    """How many `Started` messages it has yet to send."""
    has_networks: bool = False

    def kinds_wanted(self) -> tuple[str, ...]:
        """A worker takes one video at a time. Videos are streamed, so their size does not count."""
        sizes = [job.size for job in self.jobs.values() if job.kind == "photo"]
        if not self.worker.has_room(len(self.jobs), sum(sizes)):
            return ()
        has_video = len(sizes) < len(self.jobs)
        return tuple(kind for kind in self.kinds if kind == "photo" or not has_video)

    def is_overdue(self, deadline: float) -> bool:
        now = time.monotonic()
        if self.starts_awaited:
            return now - self.heard_at > _START_SECONDS
        is_analysing = len(self.jobs) > len(self.opening)
        reading = sum(job.size for job in self.jobs.values() if job.kind == "photo") / _SLOWEST_READ
        return (is_analysing and now - self.heard_at > deadline) or any(
            now - since > deadline + reading for since in self.opening.values()
        )


class StartError(TaggerError):
    """Worker after worker has died before it was ready."""


class Supervisor:
    """A file is blamed for a crash or a hang only once it has caused one alone in a worker."""

    def __init__(self, context: ScanContext) -> None:
        self._context = context
        self._options = options = context.options
        self._states: dict[Worker, _WorkerState] = {}
        self._suspects: dict[int, Job] = {}
        """Files that a lost worker held. Each is tried again alone."""
        self._crashes: Counter[int] = Counter()
        self._failed_starts = 0
        self._local_kinds = ("video",) if options.cluster else ("photo", "video")
        if options.cluster:
            from tagger.library.workers.cluster import Cluster  # loads NumPy and the decoders

            cluster = Cluster(context)
            self._states[cluster] = _WorkerState(
                cluster, ("photo",), is_local=False, has_networks=True
            )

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

    def fill(self, queue: JobQueue) -> None:
        for job in list(self._suspects.values()):
            if not any(job.id in state.jobs for state in self._states.values()):
                if not (state := self._free_worker()):
                    break
                self._assign(state, job)
        while True:
            if queue.has(self._local_kinds):
                self._free_worker()
            for state in sorted(self._states.values(), key=lambda state: len(state.jobs)):
                has_suspect = not self._suspects.keys().isdisjoint(state.jobs)
                if not has_suspect and (next_job := queue.take(state.kinds_wanted())):
                    self._assign(state, next_job)
                    break
            else:
                return

    def handle(self, worker: Worker, message: Message) -> Iterator[tuple[Job, Answer]]:
        if not (state := self._states.get(worker)):
            return  # from one that has been stopped
        if isinstance(message, Exited):
            tries = _TRIES_WHEN_KILLED if message.was_killed else 1
            for job in self._on_worker_lost(state, message.how, tries):
                if is_program_fault(message.how):
                    yield job, Failed(job.id, message.how, lasting=False)
                else:
                    yield job, Failed(job.id, f"it crashed the decoder ({message.how})")
            return
        if isinstance(message, Started):
            state.starts_awaited -= 1
            if state.has_networks and not state.starts_awaited:
                self._failed_starts = 0
            state.heard_at = time.monotonic()
            state.opening = dict.fromkeys(state.opening, state.heard_at)
            return
        job = state.jobs[message.file_id]
        if isinstance(message, Fetched):
            state.fetched.add(job.id)
            return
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
        for state in self._local_workers():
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
        """All at once, since each takes a while to give its memory back."""
        workers, self._states = list(self._states), {}
        with ThreadPoolExecutor(len(workers) or 1) as pool:
            list(pool.map(lambda worker: worker.kill(), workers))

    def _local_workers(self) -> list[_WorkerState]:
        return [state for state in self._states.values() if state.is_local]

    def _free_worker(self) -> _WorkerState | None:
        states = self._local_workers()
        if idle := next((state for state in states if not state.jobs), None):
            return idle
        return self._start_worker() if len(states) < (self._options.workers or 1) else None

    def _start_worker(self) -> _WorkerState:
        worker = WorkerProcess(self._context.inbox)
        return self._states.setdefault(worker, _WorkerState(worker, self._local_kinds))

    def _assign(self, state: _WorkerState, job: Job) -> None:
        state.jobs[job.id] = job
        state.opening[job.id] = time.monotonic()
        sidecars = tuple(filter(None, job.sidecar_names.split("/")))
        state.worker.send(Open(job.id, job.path, job.size, job.mtime_ns, sidecars))

    def _release(self, state: _WorkerState, job: Job) -> None:
        del state.jobs[job.id]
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
            self._suspects |= state.jobs
            self._failed_starts += 1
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
