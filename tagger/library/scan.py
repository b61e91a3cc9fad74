"""Tagging what is new or changed, once."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tagger.catalog.database import open_catalog
from tagger.catalog.files import backlog, overview
from tagger.library.context import ScanContext
from tagger.library.coordinator import Coordinator
from tagger.library.discovery.roots import register
from tagger.library.options import ScanOptions
from tagger.library.reports import Report, ScanSummary

_DEFAULTS = ScanOptions()


def scan(
    paths: Sequence[Path] = (),
    options: ScanOptions = _DEFAULTS,
    report: Report = lambda message: None,
    stop: threading.Event | None = None,
    catalog_file: Path | None = None,
) -> ScanSummary:
    """With no paths: every folder known. Once `stop` is set, what is done is stored."""
    began, clock = time.time(), time.monotonic()
    context = ScanContext(options, report, stop or threading.Event())
    with open_catalog(catalog_file) as catalog:
        scope = register(context, catalog, paths)
        if paths and scope.files:
            with catalog.write() as connection:
                backlog.retry(connection, scope)
        with closing(Coordinator(context, catalog, scope)) as coordinator:
            coordinator.walks.sweep()
            while not (context.stop.is_set() or coordinator.step()):
                pass
            coordinator.supervisor.close()
            coordinator.store()
            if not context.stop.is_set():
                coordinator.maintenance.after_sweep()
                while not (context.stop.is_set() or coordinator.maintenance.is_idle):
                    coordinator.listen()
                coordinator.listen(0)
        summary = coordinator.summary
        with catalog.read() as connection:
            summary.placeholders = overview.count_unopened(connection, scope)
            summary.skipped = overview.count_skipped(connection, scope)
            summary.files = max(coordinator.walks.files_seen - sum(summary.skipped.values()), 0)
            summary.waiting = backlog.count_waiting(connection, scope)
            summary.gone = overview.count_gone(connection, scope, began)
            summary.failed = overview.count_failed(connection, scope)
            summary.unreadable_sidecars = len(overview.unreadable_sidecars(connection, scope))
    summary.seconds = time.monotonic() - clock
    return summary
