"""More processes for a large export, since Python merges XML on one core."""

import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import IO

from tagger.base.processes import start_module
from tagger.xmp.sync.batch import Done
from tagger.xmp.sync.wanted import Shot

Work = Callable[[list[Shot]], Done]

_BATCHES_IN_HAND = 3


def side_by_side(work: Work, batches: Iterable[list[Shot]], processes: int) -> Iterator[Done]:
    """This process is one of them: it takes a batch whenever the others have enough in hand."""
    idle: SimpleQueue[Work] = SimpleQueue()

    def on_an_idle_one(batch: list[Shot]) -> Done:
        worker = idle.get()
        try:
            return worker(batch)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(processes - 1):
            idle.put(stack.enter_context(_worker(work)))
        pool = ThreadPoolExecutor(max(processes - 1, 1))
        stack.callback(pool.shutdown, cancel_futures=True)
        given: set[Future[Done]] = set()
        for batch in batches:
            finished, given = wait(given, timeout=0)
            yield from map(Future.result, finished)
            if len(given) < _BATCHES_IN_HAND * (processes - 1):
                given.add(pool.submit(on_an_idle_one, batch))
            else:
                yield work(batch)
        yield from map(Future.result, given)


@contextmanager
def _worker(work: Work) -> Iterator[Work]:
    """A fresh interpreter, which ends when its input does, and so never outlives this one."""
    process = start_module(__name__)
    unsent: list[object] = [work]

    def ask(batch: list[Shot]) -> Done:
        assert process.stdin
        assert process.stdout
        try:
            _send(process.stdin, *unsent, batch)
            unsent.clear()
            done: Done = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return work(batch)  # It has died. Doing a batch again is harmless.
        return done

    with suppress(BrokenPipeError), process:
        yield ask


def _send(pipe: IO[bytes], *messages: object) -> None:
    pipe.writelines(map(pickle.dumps, messages))
    pipe.flush()


def _serve() -> None:
    gc.set_threshold(50_000)
    with os.fdopen(os.dup(1), "wb") as answers, suppress(EOFError):
        os.dup2(2, 1)  # A decoder that prints must not garble the answers.
        work = pickle.load(sys.stdin.buffer)
        while True:
            _send(answers, work(pickle.load(sys.stdin.buffer)))


if __name__ == "__main__":
    _serve()
