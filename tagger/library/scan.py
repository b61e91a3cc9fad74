"""Tagging what is new or changed, once."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tagger.catalog.storage.location import catalog_path
from tagger.library.options import ScanOptions
from tagger.library.reports import Report, Summary
from tagger.library.run import Run

_DEFAULTS = ScanOptions()


def scan(
    paths: Sequence[Path] = (),
    options: ScanOptions = _DEFAULTS,
    report: Report = lambda news: None,
    stop: threading.Event | None = None,
    catalog_file: Path | None = None,
) -> Summary:
    """With no paths: every folder known. Once `stop` is set, what is done is stored."""
    began, clock = time.time(), time.monotonic()
    with Run(options, report, stop or threading.Event()) as run:
        if options.cluster:
            run.crew.join_cluster()
        elif not catalog_path(catalog_file).exists():
            run.start_early(paths)
        elif any(map(os.path.isfile, paths)):  # a file that is named is likely to be new
            run.crew.start(1)
        summary = _scan(run, paths, catalog_file, began)
    summary.seconds = time.monotonic() - clock
    return summary


def _scan(run: Run, paths: Sequence[Path], catalog_file: Path | None, began: float) -> Summary:
    # Imported here, while the workers load their networks.
    from tagger.catalog.database import open_catalog
    from tagger.catalog.files import backlog, overview
    from tagger.library.scanner import Scanner
    from tagger.library.targets import register

    with open_catalog(catalog_file) as catalog:
        scope = register(catalog, paths, run.options.excludes, run.report)
        if paths and scope.files:
            with catalog.write() as connection:
                backlog.retry(connection, scope)
        with closing(Scanner(run, catalog, scope)) as scanner:
            scanner.walks.sweep()
            while not (run.stop.is_set() or scanner.step()):
                pass
            run.crew.close()
            scanner.store()
            if not run.stop.is_set():
                scanner.upkeep.after_sweep()
                while not (run.stop.is_set() or scanner.upkeep.is_idle):
                    scanner.listen()
                scanner.listen(0)
        summary = scanner.summary
        with catalog.read() as connection:
            drawings, summary.placeholders = overview.count_passed_over(connection, scope)
            summary.files = scanner.walks.files_seen - drawings
            summary.waiting = backlog.count_waiting(connection, scope)
            summary.gone = overview.count_gone(connection, scope, began)
            summary.failed = overview.count_failed(connection, scope)
        return summary
