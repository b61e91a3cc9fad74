"""Catching up, then tagging each arrival until stopped."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.files.backlog import Scope
from tagger.catalog.storage.errors import CatalogError
from tagger.catalog.storage.watcher_lock import sole_watcher
from tagger.library.background import TaskThread
from tagger.library.context import ScanContext
from tagger.library.coordinator import Coordinator
from tagger.library.discovery.events import FileEvents
from tagger.library.discovery.excludes import remember_settings
from tagger.library.discovery.roots import register
from tagger.library.options import ScanOptions
from tagger.library.reports import Notice, Report, ScanSummary
from tagger.library.versions import reader_version
from tagger.library.workers.supervisor import StartError
from tagger.settings import Settings, load_settings

if TYPE_CHECKING:
    from tagger.immich.follower import Follower

_IDLE_TICK = 0.5
_CHECK_SECONDS = 2.0
_SPARE_WORKER_SECONDS = 60.0
_RETRY_SECONDS = 3.0
_RENEWAL_SHARE = 0.1  # the most of the time that sweeps after lost events may take
_IMMICH_SHARE = 0.2  # of a core


def watch(
    folders: Sequence[Path],
    options: ScanOptions,
    report: Report,
    stop: threading.Event,
) -> ScanSummary:
    """With no folders: every folder known."""
    if file := next((path for path in folders if path.is_file()), None):
        raise UsageError(f"{file}: this is a file, and only folders can be watched")
    reader_version()  # now, since an upgrade may replace the files while this program runs
    context = ScanContext(options, report, stop, is_watching=True)
    with open_catalog() as catalog, sole_watcher(catalog.path):
        scope = Scope(register(context, catalog, folders).folders)
        if not scope.folders:
            raise UsageError("there is no folder to watch yet. Name one, such as ~/Pictures")
        with closing(Coordinator(context, catalog, scope)) as coordinator:
            with closing(_Watcher(context, catalog, scope, coordinator)) as watcher:
                while not stop.is_set():
                    watcher.step()
            coordinator.supervisor.close()
            with suppress(CatalogError):  # those files stay in the backlog
                coordinator.store()
        return coordinator.summary


class _Watcher:
    def __init__(
        self, context: ScanContext, catalog: Catalog, scope: Scope, coordinator: Coordinator
    ) -> None:
        self._context, self._catalog, self._scope = context, catalog, scope
        self._coordinator = coordinator
        self._events = FileEvents(scope.folders, coordinator.walks, self._on_no_events)
        self._drive_checks = TaskThread(context.inbox)
        self._immich_tasks = TaskThread(context.inbox, share=_IMMICH_SHARE)
        # One is kept loaded, so that a new file need not wait for the networks.
        self._ready_workers = 0 if context.options.cluster else 1
        coordinator.supervisor.warm_up(self._ready_workers)
        self._sweeps_tidied = 0
        self._trouble: str | None = None
        self._is_idle = False
        self._next_checks = 0.0
        self._sweep()

    def step(self) -> None:
        try:
            self._is_idle = self._coordinator.step(_IDLE_TICK if self._is_idle else 0.1)
            if self._is_idle:
                self._when_idle()
            if time.monotonic() > self._next_checks:
                self._periodic_checks()
        except (CatalogError, StartError) as error:
            self._report_once(f"{error}. The watcher keeps trying.")
            self._context.stop.wait(_RETRY_SECONDS)
            self._sweep()

    def close(self) -> None:
        self._drive_checks.close()
        self._immich_tasks.close()
        # On a thread, since removing a million inotify watches would delay the exit.
        threading.Thread(target=self._events.close, daemon=True).start()

    def _sweep(self) -> None:
        self._swept = time.monotonic()
        self._coordinator.queue.reset()
        self._coordinator.walks.sweep(first=self._events.renew)

    def _when_idle(self) -> None:
        self._coordinator.maintenance.after_backlog()
        sweeps = self._coordinator.walks.sweeps_done
        if sweeps > self._sweeps_tidied and self._coordinator.supervisor.is_ready:
            if not self._sweeps_tidied:
                self._context.report(
                    Notice(f"Up to date. Watching {', '.join(self._scope.folders)}")
                )
            self._sweeps_tidied = sweeps
            self._trouble = None
            self._coordinator.maintenance.after_sweep()

    def _periodic_checks(self) -> None:
        self._next_checks = time.monotonic() + min(
            _CHECK_SECONDS, self._context.settings.rescan_interval
        )
        try:
            settings = load_settings(must_exist=self._context.settings != Settings())
        except TaggerError as error:
            self._report_once(f"{error}. The earlier settings stay in force.")
            settings = self._context.settings
        interval = settings.rescan_interval
        if self._events.need_renewal:
            interval = min(interval, self._coordinator.walks.sweep_seconds / _RENEWAL_SHARE)
        if self._coordinator.walks.is_sweeping:
            self._swept = time.monotonic()
        elif settings != self._context.settings or time.monotonic() - self._swept > interval:
            if settings != self._context.settings:
                with self._catalog.write(durable=True) as connection:
                    notices = remember_settings(connection, settings)
                for notice in notices:
                    self._context.report(notice)
                self._context.settings = settings
                self._coordinator.maintenance.tags_changed()
            self._sweep()
        else:
            self._drive_checks.add(self._check_drives)
        self._coordinator.maintenance.follow_user()
        if self._context.settings.immich.is_watched:
            self._immich_tasks.add(self._follow_immich)
        self._coordinator.supervisor.stop_idle(_SPARE_WORKER_SECONDS, keep=self._ready_workers)
        self._coordinator.supervisor.warm_up(self._ready_workers)

    def _check_drives(self) -> None:
        if self._events.has_any_moved():
            self._coordinator.walks.sweep(first=self._events.renew)

    def _follow_immich(self) -> None:
        self._immich.step(self._context.settings)

    @cached_property
    def _immich(self) -> "Follower":
        from tagger.immich.follower import Follower  # and with it, all of HTTP

        return Follower(self._catalog.path, lambda text: self._context.inbox.put(Notice(text)))

    def _on_no_events(self, cause: str) -> None:
        every = f"{self._context.settings.rescan_interval:g} s"
        text = f"Some changes will be noticed only by the rescan every {every}: {cause}."
        self._context.inbox.put(Notice(text))

    def _report_once(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._context.report(Notice(trouble))
