"""A scan or a watcher on a terminal, from its first line to its last."""

import threading
from collections.abc import Sequence
from pathlib import Path

from tagger.cli.printing import say
from tagger.cli.progress import Display, summary_lines
from tagger.cli.signals import exit_now, until_stopped
from tagger.library.options import ScanOptions
from tagger.library.scan import scan as scan_paths
from tagger.library.workers.capacity import lower_priority


def run_scan(paths: Sequence[Path], options: ScanOptions) -> None:
    with Display(is_watching=False) as display:
        summary, stopped_by = until_stopped(lambda stop: scan_paths(paths, options, display, stop))
    for line in summary_lines(summary, is_stopped=bool(stopped_by)):
        say(line)
    if stopped_by:
        exit_now(128 + stopped_by)


def run_watcher(folders: Sequence[Path], options: ScanOptions) -> None:
    from tagger.library.watch import watch as watch_folders  # slow to load

    lower_priority()
    with Display(is_watching=True) as display:
        threading.excepthook = lambda failure: display.log(
            f"A thread failed: {failure.exc_value!r}"
        )
        until_stopped(lambda stop: watch_folders(folders, options, display, stop))
        display.log("Stopped.")
    exit_now(0)
