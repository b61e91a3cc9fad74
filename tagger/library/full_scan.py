"""A scan that may have work to do."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection

from tagger.catalog.database import open_catalog
from tagger.catalog.files import backlog, overview
from tagger.catalog.files.backlog import Scope
from tagger.catalog.files.excludes import load_excludes, of_settings
from tagger.catalog.files.forget import next_expiry
from tagger.catalog.storage.engines import plain
from tagger.catalog.storage.outline import read_outline, save_receipt
from tagger.catalog.storage.sql import any_row
from tagger.library.context import ScanContext
from tagger.library.coordinator import Coordinator
from tagger.library.discovery.roots import register
from tagger.library.options import ScanOptions
from tagger.library.reports import Report, ScanSummary
from tagger.library.unchanged import QuickCheck
from tagger.vision.version import VISION_VERSION


def full_scan(
    paths: Sequence[Path],
    options: ScanOptions,
    report: Report,
    stop: threading.Event,
    check: QuickCheck,
) -> ScanSummary:
    began, context = time.time(), ScanContext(options, report, stop)
    with open_catalog(check.catalog) as catalog:
        scope = register(context, catalog, paths)
        if paths and scope.files:
            with catalog.write() as connection:
                backlog.retry(connection, scope)
        with closing(Coordinator(context, catalog, scope)) as coordinator:
            coordinator.walks.sweep(walker=check.walker)
            _work(coordinator, stop)
        summary = coordinator.summary
        with catalog.read() as connection:
            summary.placeholders = overview.count_unopened(connection, scope)
            summary.skipped = overview.count_skipped(connection, scope)
            summary.files = max(coordinator.walks.files_seen - sum(summary.skipped.values()), 0)
            summary.waiting = backlog.count_waiting(connection, scope)
            summary.gone = overview.count_gone(connection, scope, began)
            summary.failed = overview.count_failed(connection, scope)
            summary.unreadable_sidecars = len(overview.unreadable_sidecars(connection, scope))
            if stop.is_set() or _leaves_work(connection, context, scope):
                return summary
            # Made from the snapshot that was just checked, so that any write since then voids it.
            receipt = check.receipt(
                read_outline(plain(connection)),
                scope.folders,
                context.settings.folders,
                (context.options.model or "default", context.manifest.version),
                next_expiry(connection),
                summary,
            )
        with catalog.write() as connection:
            save_receipt(plain(connection), receipt)
    return summary


def _work(coordinator: Coordinator, stop: threading.Event) -> None:
    while not (stop.is_set() or coordinator.step()):
        pass
    coordinator.supervisor.close()
    coordinator.store()
    if not stop.is_set():
        coordinator.maintenance.after_sweep()
        while not (stop.is_set() or coordinator.maintenance.is_idle):
            coordinator.listen()
        coordinator.listen(0)


def _leaves_work(connection: Connection, context: ScanContext, scope: Scope) -> bool:
    """Whether the next scan would do or say more than its counts, with nothing changed."""
    of_any_settings = {it for it in load_excludes(connection) if it.in_settings}
    return bool(
        context.options.xmp
        or scope.files
        or of_any_settings != set(of_settings(context.settings))
        or any_row(connection, backlog.IS_WAITING, scope.holds)
        or overview.count_outdated(connection, context.manifest.version, VISION_VERSION)
    )
