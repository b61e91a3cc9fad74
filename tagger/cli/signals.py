"""Running a scan or a watcher until it ends or a signal stops it."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil

from tagger.library.reports import ScanSummary

_STOP_SECONDS = 1.2


def until_stopped(work: Callable[[threading.Event], ScanSummary]) -> tuple[ScanSummary | None, int]:
    """Works on a thread, so that a lock or a dead share cannot keep a signal waiting."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are the workers'
    stop = threading.Event()
    outcomes: list[ScanSummary | BaseException] = []
    signals: list[int] = []

    def run() -> None:
        try:
            outcomes.append(work(stop))
        except BaseException as error:
            outcomes.append(error)

    before = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        (thread := threading.Thread(target=run, daemon=True)).start()
        while not (signals or outcomes):
            thread.join(0.2)
        stop.set()
        thread.join(_STOP_SECONDS)
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if signals else handler)
    if isinstance(outcome := outcomes[0] if outcomes else None, BaseException):
        raise outcome
    return outcome, signals[0] if signals else 0


def exit_now(code: int) -> None:
    """Without waiting for threads that are stuck. Every write so far was a whole transaction."""
    children = psutil.Process().children()
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, 0.2)
    os._exit(code)
