"""Tagging what is new or changed, once."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path

from tagger.catalog.storage.location import catalog_path
from tagger.library.options import ScanOptions
from tagger.library.reports import Report, ScanSummary
from tagger.library.unchanged import QuickCheck

_DEFAULTS = ScanOptions()


def scan(
    paths: Sequence[Path] = (),
    options: ScanOptions = _DEFAULTS,
    report: Report = lambda message: None,
    stop: threading.Event | None = None,
    catalog_file: Path | None = None,
) -> ScanSummary:
    """With no paths: every folder known. Once `stop` is set, what is done is stored."""
    clock, stop = time.monotonic(), stop or threading.Event()
    check = QuickCheck(catalog_path(catalog_file), options)
    if not (summary := check.run(paths, report, stop)):
        from tagger.library.full_scan import full_scan  # slow to load

        summary = full_scan(paths, options, report, stop, check)
    summary.seconds = time.monotonic() - clock
    return summary
