"""Catching up, then tagging each arrival until stopped."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.files.backlog import Scope
from tagger.catalog.storage.errors import CatalogError
from tagger.library.chores import Chores
from tagger.library.crew import StartError
from tagger.library.events import Events
from tagger.library.options import ScanOptions
from tagger.library.presence import sole_watcher
from tagger.library.reports import Notice, Report, Summary
from tagger.library.run import Run
from tagger.library.scanner import Scanner
from tagger.library.targets import register

_IDLE_TICK = 0.5
_ROUND_SECONDS = 2.0
_SPARE_WORKER_SECONDS = 60.0
_RETRY_SECONDS = 3.0
_RENEWAL_SHARE = 0.1  # of the time, however often folders are made and moved


def watch(
    folders: Sequence[Path],
    options: ScanOptions,
    report: Report,
    stop: threading.Event,
    catalog_file: Path | None = None,
) -> Summary:
    """With no folders: every folder known."""
    if file := next((path for path in folders if path.is_file()), None):
        raise UsageError(f"{file}: this is a file, and only folders can be watched")
    with (
        Run(options, report, stop, is_watching=True) as run,
        open_catalog(catalog_file) as catalog,
        sole_watcher(catalog.path),
    ):
        scope = Scope(register(catalog, folders, options.excludes, report).folders)
        if not scope.folders:
            raise UsageError("there is no folder to watch yet. Name one, such as ~/Pictures")
        if options.cluster:
            run.crew.join_cluster()
        with closing(Scanner(run, catalog, scope)) as scanner:
            with closing(_Watcher(run, catalog, scope, scanner)) as watcher:
                while not stop.is_set():
                    watcher.step()
            run.crew.close()
            with suppress(CatalogError):  # those files stay in the backlog
                scanner.store()
        return scanner.summary


class _Watcher:
    def __init__(self, run: Run, catalog: Catalog, scope: Scope, scanner: Scanner) -> None:
        self._run, self._catalog, self._scope, self._scanner = run, catalog, scope, scanner
        self._events = Events(scope.folders, scanner.walks, self._on_no_events)
        self._lookouts = Chores(run.inbox)
        self._ready_workers = 0 if run.options.cluster else 1  # so that an arrival need not wait
        run.crew.warm_up(self._ready_workers)
        self._sweeps_tidied = 0
        self._trouble: str | None = None
        self._is_idle = False
        self._next_round = 0.0
        self._sweep()

    def step(self) -> None:
        try:
            self._is_idle = self._scanner.step(_IDLE_TICK if self._is_idle else 0.1)
            if self._is_idle:
                self._when_idle()
            if time.monotonic() > self._next_round:
                self._make_round()
        except (CatalogError, StartError) as error:
            self._tell_once(f"{error}. The watcher keeps trying.")
            self._run.stop.wait(_RETRY_SECONDS)
            self._sweep()

    def close(self) -> None:
        self._lookouts.close()
        # Dropping a million watches takes longer than a stop may.
        threading.Thread(target=self._events.close, daemon=True).start()

    def _sweep(self) -> None:
        self._swept = time.monotonic()
        self._scanner.waiting.start_afresh()
        self._scanner.walks.sweep(first=self._events.renew)

    def _when_idle(self) -> None:
        self._scanner.upkeep.after_backlog()
        sweeps = self._scanner.walks.sweeps_done
        if sweeps > self._sweeps_tidied and self._run.crew.is_ready:
            if not self._sweeps_tidied:
                self._run.report(Notice(f"Up to date. Watching {', '.join(self._scope.folders)}"))
            self._sweeps_tidied = sweeps
            self._trouble = None
            self._scanner.upkeep.after_sweep()

    def _make_round(self) -> None:
        self._next_round = time.monotonic() + min(
            _ROUND_SECONDS, self._run.settings.rescan_interval
        )
        try:
            settings = self._catalog.settings
        except TaggerError as error:
            self._tell_once(f"{error}. The earlier settings stay in force.")
            settings = self._run.settings
        interval = settings.rescan_interval
        if self._events.need_renewal:
            interval = min(interval, self._scanner.walks.sweep_seconds / _RENEWAL_SHARE)
        if self._scanner.walks.is_sweeping:
            self._swept = time.monotonic()
        elif settings != self._run.settings or time.monotonic() - self._swept > interval:
            if settings != self._run.settings:
                self._run.settings = settings
                self._scanner.upkeep.tags_changed()
            self._sweep()
        else:
            self._lookouts.add(self._look_for_drives)
        self._scanner.upkeep.follow_user()
        self._run.crew.dismiss_idle(_SPARE_WORKER_SECONDS, keep=self._ready_workers)
        self._run.crew.warm_up(self._ready_workers)

    def _look_for_drives(self) -> None:
        if self._events.has_any_moved():
            self._scanner.walks.sweep(first=self._events.renew)

    def _on_no_events(self, cause: str) -> None:
        every = f"{self._run.settings.rescan_interval:g} s"
        text = f"Some changes will be noticed only by the rescan every {every}: {cause}."
        self._run.inbox.put(Notice(text))

    def _tell_once(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._run.report(Notice(trouble))
