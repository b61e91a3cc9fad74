"""What a worker process does with its orders."""

import gc
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import TYPE_CHECKING, BinaryIO

from tagger.base.errors import TaggerError, program_fault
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


class WorkerLoop:
    """Files are read on threads, while the main thread analyses."""

    _analyser: "Analyser"

    def __init__(self, orders: BinaryIO, answer: Callable[[Message | TaggerError], None]) -> None:
        self._orders, self._answer = orders, answer
        self._to_open: SimpleQueue[Open] = SimpleQueue()
        self._open_files: dict[int, OpenFile] = {}
        self._tasks: SimpleQueue[Load | OpenFile] = SimpleQueue()
        self._deferred: deque[Load | OpenFile] = deque()

    def run(self) -> None:
        self._answer(Started())
        for target in (self._take_orders, *[self._open_in_turn] * FILES_PER_WORKER):
            threading.Thread(target=target, daemon=True).start()
        while True:
            task = self._deferred.popleft() if self._deferred else self._tasks.get()
            if isinstance(task, Load):
                self._load(task)
            else:
                self._analyse(task)
            del task  # a waiting worker holds no picture

    def _take_orders(self) -> None:
        with suppress(EOFError):
            while True:
                match order := pickle.load(self._orders):
                    case Open():
                        self._to_open.put(order)
                    case Drop():
                        del self._open_files[order.file_id]
                    case Analyse():
                        self._tasks.put(self._open_files.pop(order.file_id))
                    case Load():
                        self._tasks.put(order)
        os._exit(0)  # the main process has gone

    def _open_in_turn(self) -> None:
        while True:
            self._open(self._to_open.get())

    def _open(self, order: Open) -> None:
        result = open_file(order, lambda: self._answer(Fetched(order.file_id)))
        if not isinstance(result, OpenFile):
            self._answer(result)
            return
        file = replace(result, source=b"")  # only a scan that sends files to a cluster needs it
        if not order.analyse:
            self._open_files[order.file_id] = file
        self._answer(file.opened)
        if order.analyse:
            self._tasks.put(file)

    def _load(self, order: Load) -> None:
        try:
            # Only now: a worker that merely recognises known files never needs the networks.
            from tagger.analysis.analyser import Analyser

            self._analyser = Analyser(order.networks, order.model_spec.load_model())
        except Exception as error:
            cause = str(error) if isinstance(error, TaggerError) else program_fault(error)
            advice = "If tagger or its model has just been replaced, start it again."
            self._answer(TaggerError(f"a worker cannot load the networks: {cause}\n{advice}"))
            os._exit(1)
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
