"""Running a scan or a watcher until it ends or a signal stops it."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path

import psutil

from tagger.cli.printing import say
from tagger.cli.progress import Display, summary_lines
from tagger.library.capacity import lower_priority
from tagger.library.options import ScanOptions
from tagger.library.reports import Summary
from tagger.library.scan import scan

_STOP_SECONDS = 1.2


def run_scan(paths: Sequence[Path], options: ScanOptions) -> None:
    with Display(is_watching=False) as display:
        summary, stopped_by = _until_stopped(lambda stop: scan(paths, options, display, stop))
    for line in summary_lines(summary, is_stopped=bool(stopped_by)):
        say(line)
    if stopped_by:
        _leave(128 + stopped_by)


def run_watcher(folders: Sequence[Path], options: ScanOptions) -> None:
    def work(stop: threading.Event) -> Summary:
        from tagger.library.watch import watch

        return watch(folders, options, display, stop)

    lower_priority()
    with Display(is_watching=True) as display:
        threading.excepthook = lambda failure: display.log(
            f"A thread failed: {failure.exc_value!r}"
        )
        _until_stopped(work)
        display.log("Stopped.")
    _leave(0)


def _until_stopped(work: Callable[[threading.Event], Summary]) -> tuple[Summary | None, int]:
    """Works on a thread, so that a lock or a dead share cannot keep a signal waiting."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are the workers'
    stop = threading.Event()
    outcome: Future[Summary] = Future()
    signals: list[int] = []

    def run() -> None:
        try:
            outcome.set_result(work(stop))
        except BaseException as error:
            outcome.set_exception(error)

    before = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        threading.Thread(target=run, daemon=True).start()
        while not (signals or outcome.done()):
            wait([outcome], 0.2)
        stop.set()
        wait([outcome], _STOP_SECONDS)
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if signals else handler)
    return outcome.result() if outcome.done() else None, signals[0] if signals else 0


def _leave(code: int) -> None:
    """Without waiting for threads that are stuck. Every write so far was a whole transaction."""
    children = psutil.Process().children()
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, 0.2)
    os._exit(code)
