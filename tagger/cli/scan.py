"""`scan` and `watch`."""

import gc
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagger.cli.printing import say

if TYPE_CHECKING:
    from tagger.library.reports import Summary

_STOP_SECONDS = 1.2


def named_path(text: str) -> Path:
    """An unset shell variable must not mean the current folder, with all that is below it."""
    if not text:
        raise typer.BadParameter("a path is empty")
    return Path(text)


Folders = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FOLDER", parser=named_path, help="By default, every folder scanned before."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Worker processes. By default one a usable core."),
]
Excludes = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude",
        metavar="GLOB",
        help="Skip files and folders that match. Remembered for these folders; '' clears it.",
    ),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME_OR_FOLDER", help="default, paper, or one you trained.")
]
Xmp = Annotated[bool | None, typer.Option("--xmp/--no-xmp", help="Keep XMP sidecars current.")]
Weights = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Take the pretrained networks from here, not the hub."),
]
Device = Annotated[
    str, typer.Option(metavar="NAME", help="Run the networks on cpu, cuda, coreml or directml.")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Send photos to this Dask scheduler for analysis."),
]


def scan(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH", parser=named_path, help="By default, every folder scanned before."
        ),
    ] = None,
    xmp: Xmp = None,
    workers: Workers = None,
    excludes: Excludes = None,
    model: Model = None,
    weights: Weights = None,
    device: Device = "cpu",
    cluster: Cluster = None,
) -> None:
    """Tag what is new or changed, then exit."""
    from tagger.cli.progress import Display, summary_lines
    from tagger.library.options import ScanOptions
    from tagger.library.scan import scan

    patterns = tuple(excludes) if excludes else None
    options = ScanOptions(workers, patterns, model, xmp, weights, device, cluster)
    with Display(is_watching=False) as display:
        summary, stopped_by = _until_stopped(lambda stop: scan(paths or (), options, display, stop))
    for line in summary_lines(summary, is_stopped=bool(stopped_by)):
        say(line)
    if stopped_by:
        _leave(128 + stopped_by)


def watch(
    folders: Folders = None,
    xmp: Xmp = None,
    workers: Workers = None,
    excludes: Excludes = None,
    model: Model = None,
    weights: Weights = None,
    device: Device = "cpu",
    cluster: Cluster = None,
) -> None:
    """Catch up, then tag each arrival until stopped."""
    from tagger.cli.progress import Display
    from tagger.library.capacity import lower_priority
    from tagger.library.options import ScanOptions

    def work(stop: threading.Event) -> "Summary":
        from tagger.library.watch import watch

        return watch(folders or (), options, display, stop)

    lower_priority()
    patterns = tuple(excludes) if excludes else None
    options = ScanOptions(workers, patterns, model, xmp, weights, device, cluster)
    with Display(is_watching=True) as display:
        threading.excepthook = lambda failure: display.log(
            f"A thread failed: {failure.exc_value!r}"
        )
        _until_stopped(work)
        display.log("Stopped.")
    _leave(0)


def _until_stopped(work: Callable[[threading.Event], "Summary"]) -> tuple["Summary | None", int]:
    """Works on a thread, so that a lock or a dead share cannot keep a signal waiting."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are the workers'
    gc.set_threshold(50_000)  # imports and walks make many objects, and next to no garbage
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
    import psutil

    children = psutil.Process().children()
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, 0.2)
    os._exit(code)
