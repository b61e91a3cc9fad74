"""Ending a scan early when nothing has changed, before its large libraries are loaded.

A scan that leaves no work undone puts a *receipt* into the catalog. The next one may repeat its
counts if the program, model, settings and catalog are the same, and every folder lists as before.
In any doubt the full scan runs, and goes on from the folders that were listed here.
"""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import xxhash

from tagger.actions.manifest import fitted_digest, read_manifest
from tagger.base.errors import TaggerError
from tagger.base.paths import expanded, is_within, settings_path, topmost
from tagger.catalog.storage.connections import connect, is_catalog
from tagger.catalog.storage.location import refuse_network_share
from tagger.catalog.storage.outline import Outline, load_receipt, mark_scanned, read_outline
from tagger.library.discovery.listing import EMPTY
from tagger.library.discovery.marks import look_at
from tagger.library.discovery.walk import Walker, notices_of_skipped
from tagger.library.options import ScanOptions
from tagger.library.reports import Notice, Progress, Report, ScanSummary
from tagger.library.versions import code_version, reader_version

_LASTING_COUNTS = ("files", "failed", "placeholders", "skipped", "unreadable_sidecars")
_REPORT_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class _Receipt:
    inputs: str
    outline: str
    scanned: Sequence[str]
    folders_of_settings: Sequence[str]
    model: str
    model_version: str
    readers: str | None
    """The decoders' versions, if any file has failed: it is tried again under others."""
    expires: float
    counts: dict[str, Any]


class QuickCheck:
    def __init__(self, catalog: Path, options: ScanOptions) -> None:
        self.catalog, self._options = catalog, options
        self.walker: Walker | None = None
        """It holds the folders that were found unchanged."""
        # Taken before the scan reads the settings, so that an edit meanwhile voids the receipt.
        self._inputs = _digest_of_inputs(options)

    def run(
        self, paths: Sequence[Path], report: Report, stop: threading.Event
    ) -> ScanSummary | None:
        """None if a full scan is needed. That one explains whatever goes wrong here."""
        if self._options.excludes or self._options.unexcludes or self._options.cluster:
            return None
        with suppress(TaggerError, OSError, sqlite3.Error):
            refuse_network_share(self.catalog)
            if is_catalog(self.catalog):
                with closing(connect(self.catalog)) as database:
                    return self._run(database, paths, report, stop)
        return None

    def receipt(
        self,
        outline: Outline,
        scanned: Sequence[str],
        folders_of_settings: Collection[Path],
        model: tuple[str, str],
        expires: float,
        summary: ScanSummary,
    ) -> str:
        """`model` is a name and its version. The caller has found that no work is left."""
        receipt = _Receipt(
            self._inputs,
            outline.digest,
            scanned,
            list(map(str, folders_of_settings)),
            *model,
            reader_version() if summary.failed else None,
            expires,
            {name: getattr(summary, name) for name in _LASTING_COUNTS},
        )
        return json.dumps(asdict(receipt))

    def _run(
        self,
        database: sqlite3.Connection,
        paths: Sequence[Path],
        report: Report,
        stop: threading.Event,
    ) -> ScanSummary | None:
        database.execute("BEGIN")
        if not (receipt := self._valid_receipt(database)):
            return None
        outline = read_outline(database)
        database.execute("COMMIT")
        model = read_manifest(receipt.model)
        is_same = (outline.digest, model.version) == (receipt.outline, receipt.model_version)
        if not (is_same and _asks_the_same(paths, receipt, outline)):
            return None
        roots = [it for it in outline.roots if _is_in(it, receipt.scanned)]
        self.walker = walker = Walker(outline.roots, outline.excludes, stop)
        if not _lists_as_before(walker, roots, outline, report) or stop.is_set():
            return None
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA busy_timeout = 0")
        mark_scanned(database, roots)
        if model.caveat:
            report(Notice(model.caveat))
        for notice in notices_of_skipped(walker.skipped):
            report(notice)
        return ScanSummary(**receipt.counts)

    def _valid_receipt(self, database: sqlite3.Connection) -> _Receipt | None:
        try:
            receipt = _Receipt(**json.loads(load_receipt(database) or ""))
        except (TypeError, ValueError):  # There is none, or another version of tagger left it.
            return None
        is_valid = (
            receipt.inputs == self._inputs
            and time.time() < receipt.expires
            and (receipt.readers is None or receipt.readers == reader_version())
        )
        return receipt if is_valid else None


def _digest_of_inputs(options: ScanOptions) -> str:
    try:
        settings: bytes | int | None = settings_path().read_bytes()
    except OSError as error:
        settings = error.errno
    place = os.path.realpath(settings_path())
    # Taught actions depend on the fitted numbers, also under a model whose version does not.
    inputs = code_version(), fitted_digest(), place, settings, options.model, options.xmp
    return xxhash.xxh3_128_hexdigest(repr(inputs).encode())


def _is_in(path: str, folders: Collection[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def _asks_the_same(paths: Sequence[Path], receipt: _Receipt, outline: Outline) -> bool:
    """With no paths, a scan also takes files once named alone. Their folders have no listing."""
    folders = {os.path.realpath(expanded(it)) for it in paths or receipt.folders_of_settings}
    if not paths:
        folders.update(outline.roots)
        if any(listing is None for _, listing, _ in outline.folders.values()):
            return False
    return folders.issubset(outline.roots) and topmost(folders) == tuple(receipt.scanned)


def _lists_as_before(walker: Walker, roots: list[str], outline: Outline, report: Report) -> bool:
    expected = {
        path: state
        for path, state in outline.folders.items()
        if state[1:] != (EMPTY, None) and _is_in(path, roots)
    }
    listed, reported = 0, time.monotonic()
    for rules in (walker.rules[root] for root in roots):
        for path, seen in walker.walk(rules.root, rules, deep=True):
            if isinstance(seen, OSError):
                return False
            listing = seen.listing
            state = (seen.volume.name, listing.digest(), None) if listing.media else None
            excluded = map(look_at, walker.pass_by(listing.passed_by, rules))
            if state != expected.pop(path, None) or not outline.kept_out.issuperset(excluded):
                return False
            walker.keep_unchanged(seen)
            listed += len(listing.media)
            if time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                report(Progress(0, 0, listed, {}))
    return not expected
