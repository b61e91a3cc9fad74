"""Analysing many files on a scan's workers, with no catalog."""

import os
import stat
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty

from tagger.analysis.results import Analysis
from tagger.base.errors import TaggerError
from tagger.catalog.files.backlog import Job
from tagger.library.context import ScanContext
from tagger.library.discovery.listing import storable
from tagger.library.options import ScanOptions
from tagger.library.workers.protocol import Analysed, Answer, Changed, Failed, Open
from tagger.library.workers.supervisor import Supervisor, order_to_open
from tagger.media.errors import FormatError, UnreadableError, reading
from tagger.media.kinds import kind_of

Source = tuple[Path, bytes | None] | TaggerError
"""A path, with the content if that is not to be read there. An error is passed on in its place."""

_MOST_AHEAD = 256  # results that may wait behind a long video
_TICK = 0.2


def analyse_all(
    sources: Iterable[Source], options: ScanOptions
) -> Generator[tuple[Path, Analysis] | TaggerError, None, None]:
    """One result for each source, in their order. Sources are taken only as workers need them."""
    context = ScanContext(options, lambda report: None, threading.Event())
    batch = _SourceQueue(iter(sources))
    with closing(Supervisor(context, batch.order_for)) as supervisor:
        while True:
            supervisor.fill(batch)
            yield from batch.finished()
            if supervisor.is_idle and batch.is_done:
                return
            with suppress(Empty):
                timeout = 0.0 if supervisor.is_idle else _TICK
                while True:
                    message, timeout = context.inbox.get(timeout=timeout), 0.0
                    if isinstance(message, Exception):
                        raise message
                    if isinstance(message, tuple):
                        batch.note(supervisor.handle(*message))
            batch.note(supervisor.end_overdue())


class _SourceQueue:
    """Gives the supervisor the sources as jobs, and puts the answers back in order."""

    def __init__(self, sources: Iterator[Source]) -> None:
        self._sources = sources
        self._next: Job | None = None
        self._contents: dict[int, bytes | None] = {}
        self._results: dict[int, tuple[Path, Analysis] | TaggerError] = {}
        self._read = self._yielded = 0

    @property
    def is_done(self) -> bool:
        return not self._peek() and self._read == self._yielded

    def has(self, kinds: tuple[str, ...]) -> bool:
        return bool(kinds and (job := self._peek()) and job.kind in kinds)

    def take(self, kinds: tuple[str, ...]) -> Job | None:
        if not self.has(kinds):
            return None
        job, self._next = self._next, None
        return job

    def order_for(self, job: Job) -> Open:
        return replace(order_to_open(job), data=self._contents[job.id], analyse=True)

    def note(self, answers: Iterable[tuple[Job, Answer]]) -> None:
        for job, answer in answers:
            if isinstance(answer, Analysed | Failed | Changed):
                del self._contents[job.id]
            if isinstance(answer, Analysed):
                assert isinstance(answer.analysis, Analysis)
                self._results[job.id] = Path(job.path), answer.analysis
            elif isinstance(answer, Failed):
                self._results[job.id] = UnreadableError(job.path, answer.reason, answer.lasting)
            elif isinstance(answer, Changed):
                self._results[job.id] = UnreadableError(job.path, "it changed while it was read")

    def finished(self) -> Iterator[tuple[Path, Analysis] | TaggerError]:
        while self._yielded + 1 in self._results:
            self._yielded += 1
            yield self._results.pop(self._yielded)

    def _peek(self) -> Job | None:
        while not self._next and self._read - self._yielded < _MOST_AHEAD:
            if (source := next(self._sources, None)) is None:
                break
            self._read += 1
            try:
                self._next = self._job(self._read, source)
            except TaggerError as error:
                self._results[self._read] = error
        return self._next

    def _job(self, number: int, source: Source) -> Job:
        if isinstance(source, TaggerError):
            raise source
        path, data = source
        size, mtime_ns = len(data or b""), 0
        if not data:
            with reading(str(path)):
                info = path.stat()
                if not stat.S_ISREG(info.st_mode):
                    raise FormatError("it is not a regular file")
            size, mtime_ns = info.st_size, storable(info.st_mtime_ns)
        self._contents[number] = data
        return Job(number, os.fspath(path), kind_of(path) or "photo", size, mtime_ns, 0, "", 0, 0)
