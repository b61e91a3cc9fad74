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
from tagger.library.messages import (
    FILES_IN_HAND,
    Advanced,
    Analyse,
    Analysed,
    Drop,
    Fetched,
    Load,
    News,
    Open,
    Started,
)
from tagger.library.opening import InHand, failure, open_file

if TYPE_CHECKING:
    from tagger.analysis.analyser import Analyser


class _Worker:
    """Files are read on threads, while the main thread analyses."""

    _analyser: "Analyser"

    def __init__(self, orders: BinaryIO, answers: BinaryIO) -> None:
        self._orders, self._answers = orders, answers
        self._answering = threading.Lock()
        self._in_hand: dict[int, InHand] = {}
        self._tasks: SimpleQueue[Load | InHand] = SimpleQueue()
        self._put_off: deque[Load | InHand] = deque()

    def run(self) -> None:
        self._answer(Started())
        threading.Thread(target=self._take_orders, daemon=True).start()
        while True:
            task = self._put_off.popleft() if self._put_off else self._tasks.get()
            if isinstance(task, Load):
                self._load(task)
            else:
                self._analyse(task)
            del task  # a waiting worker holds no picture

    def _take_orders(self) -> None:
        readers = ThreadPoolExecutor(FILES_IN_HAND)
        try:
            while True:
                match order := pickle.load(self._orders):
                    case Open():
                        readers.submit(self._open, order)
                    case Drop():
                        del self._in_hand[order.file_id]
                    case Analyse():
                        self._tasks.put(self._in_hand.pop(order.file_id))
                    case Load():
                        self._tasks.put(order)
        finally:
            os._exit(0)  # the main process has gone

    def _open(self, order: Open) -> None:
        result = open_file(order, lambda: self._answer(Fetched(order.file_id)))
        if isinstance(result, InHand):
            self._in_hand[order.file_id] = replace(result, source=b"")  # only a cluster needs it
        self._answer(result.opened if isinstance(result, InHand) else result)

    def _load(self, order: Load) -> None:
        try:
            from tagger.analysis.analyser import Analyser

            self._analyser = Analyser(order.networks, order.terms.load_model())
        except Exception as error:
            cause = str(error) if isinstance(error, TaggerError) else repr(error)
            advice = "If tagger or its model has just been replaced, start it again."
            self._answer(TaggerError(f"a worker cannot load the networks: {cause}\n{advice}"))
            sys.exit(1)
        gc.freeze()
        self._answer(Started())

    def _analyse(self, file: InHand) -> None:
        def on_progress(fraction: float) -> None:
            self._answer(Advanced(file.order.file_id, fraction))
            if file.media.metadata.kind == "video":
                self._let_photos_pass()

        try:
            analysis = self._analyser.analyse(file.media, on_progress)
        except Exception as error:
            self._answer(failure(file.order, error))
        else:
            self._answer(Analysed(file.order.file_id, analysis))

    def _let_photos_pass(self) -> None:
        for _ in range(self._tasks.qsize()):
            task = self._tasks.get()
            if isinstance(task, InHand) and task.media.metadata.kind == "photo":
                self._analyse(task)
            else:
                self._put_off.append(task)

    def _answer(self, answer: News | TaggerError) -> None:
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
