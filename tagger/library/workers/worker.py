"""The program that a worker process runs. Orders come on standard input."""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import TYPE_CHECKING, BinaryIO

from tagger.base.errors import TaggerError
from tagger.library.workers.protocol import (
    FILES_PER_WORKER,
    Analyse,
    Analysed,
    Drop,
    Fetched,
    Load,
    Message,
    Open,
    Progressed,
    Started,
)
from tagger.library.workers.reading import OpenFile, failure, open_file

if TYPE_CHECKING:
    from tagger.analysis.analyser import Analyser


class _Worker:
    """Files are read on threads, while the main thread analyses."""

    _analyser: "Analyser"

    def __init__(self, orders: BinaryIO, answers: BinaryIO) -> None:
        self._orders, self._answers = orders, answers
        self._answering = threading.Lock()
        self._open_files: dict[int, OpenFile] = {}
        self._tasks: SimpleQueue[Load | OpenFile] = SimpleQueue()
        self._deferred: deque[Load | OpenFile] = deque()

    def run(self) -> None:
        self._answer(Started())
        threading.Thread(target=self._take_orders, daemon=True).start()
        while True:
            task = self._deferred.popleft() if self._deferred else self._tasks.get()
            if isinstance(task, Load):
                self._load(task)
            else:
                self._analyse(task)
            del task  # a waiting worker holds no picture

    def _take_orders(self) -> None:
        readers = ThreadPoolExecutor(FILES_PER_WORKER)
        try:
            while True:
                match order := pickle.load(self._orders):
                    case Open():
                        readers.submit(self._open, order)
                    case Drop():
                        del self._open_files[order.file_id]
                    case Analyse():
                        self._tasks.put(self._open_files.pop(order.file_id))
                    case Load():
                        self._tasks.put(order)
        finally:
            os._exit(0)  # the main process has gone

    def _open(self, order: Open) -> None:
        result = open_file(order, lambda: self._answer(Fetched(order.file_id)))
        if isinstance(result, OpenFile):
            self._open_files[order.file_id] = replace(result, source=b"")  # only a cluster needs it
        self._answer(result.opened if isinstance(result, OpenFile) else result)

    def _load(self, order: Load) -> None:
        try:
            # Only now: a worker that merely recognises known files never needs the networks.
            from tagger.analysis.analyser import Analyser

            self._analyser = Analyser(order.networks, order.model_spec.load_model())
        except Exception as error:
            cause = str(error) if isinstance(error, TaggerError) else repr(error)
            advice = "If tagger or its model has just been replaced, start it again."
            self._answer(TaggerError(f"a worker cannot load the networks: {cause}\n{advice}"))
            sys.exit(1)
        gc.freeze()
        self._answer(Started())

    def _analyse(self, file: OpenFile) -> None:
        def on_progress(fraction: float) -> None:
            self._answer(Progressed(file.order.file_id, fraction))
            if file.media.metadata.kind == "video":
                self._analyse_waiting_photos()

        try:
            analysis = self._analyser.analyse(file.media, on_progress)
        except Exception as error:
            self._answer(failure(file.order, error))
        else:
            self._answer(Analysed(file.order.file_id, analysis))

    def _analyse_waiting_photos(self) -> None:
        for _ in range(self._tasks.qsize()):
            task = self._tasks.get()
            if isinstance(task, OpenFile) and task.media.metadata.kind == "photo":
                self._analyse(task)
            else:
                self._deferred.append(task)

    def _answer(self, answer: Message | TaggerError) -> None:
        data = pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)
        with self._answering, suppress(OSError):
            self._answers.write(data)
            self._answers.flush()


def main() -> None:
    if sys.platform == "linux":
        # Even a decoder that hangs with the interpreter's lock held must not outlive a killed scan.
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
    # Whatever a library prints must not land among the answers.
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    _Worker(orders, answers).run()


if __name__ == "__main__":
    main()
