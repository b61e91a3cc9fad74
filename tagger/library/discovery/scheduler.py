"""When folders are listed: all in a *sweep*, and single ones after an event *hints* at a change."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tagger.base.paths import is_within
from tagger.catalog.database import Catalog
from tagger.catalog.files.backlog import Scope
from tagger.catalog.files.overview import offline_folders
from tagger.library.background import TaskThread
from tagger.library.context import ScanContext
from tagger.library.discovery.reconcile import Reconciler
from tagger.library.discovery.volumes import absence_of
from tagger.library.discovery.walk import Walker, notices_of_skipped
from tagger.library.reports import Notice
from tagger.library.workers.protocol import FolderChanged

_HINT_DELAY = 0.2  # gathers the many events of one copy
_HEAD_START = 1.0  # lets the first walk find the newest files before any is handed out


class WalkScheduler:
    """Hints have a thread of their own, so an arrival never waits for a sweep."""

    def __init__(self, context: ScanContext, catalog: Catalog, scope: Scope) -> None:
        self._context, self._catalog, self._scope = context, catalog, scope
        self._sweeps = TaskThread(context.inbox)
        self._hints = TaskThread(context.inbox, _HINT_DELAY, share=0.5)
        # With --xmp, a first scan causes one of these for each photo that it tags.
        self._sidecar_hints = TaskThread(context.inbox, _HINT_DELAY, share=0.05)
        self._reconciler: Reconciler | None = None
        self._began = time.monotonic()
        self._offline: set[str] = set()
        self._skipped: set[str] = set()
        self.sweeps_done = 0
        self.sweep_seconds = 0.0
        self.files_seen = 0

    @property
    def is_idle(self) -> bool:
        return self._hints.is_idle and self._sweeps.is_idle

    @property
    def is_sweeping(self) -> bool:
        return not self._sweeps.is_idle

    @property
    def is_beginning(self) -> bool:
        return not self.sweeps_done and time.monotonic() - self._began < _HEAD_START

    @property
    def listed(self) -> int | None:
        reconciler = self._reconciler
        return reconciler.listed if reconciler else None

    def sweep(self, first: Callable[[], None] | None = None, walker: Walker | None = None) -> None:
        self._sweeps.add(partial(self._sweep, first, walker), "sweep")

    def hint(self, folder: str, deep: bool, witnessed: bool = True, urgent: bool = True) -> None:
        def list_it() -> None:
            self._new_reconciler(fresh=self._context.is_watching).folder(folder, deep, witnessed)

        (self._hints if urgent else self._sidecar_hints).add(list_it, (folder, deep, witnessed))

    def list_again(self, path: str) -> None:
        """Lists the folder of a file that a worker found changed."""
        folder = str(Path(path).parent)
        if any(is_within(folder, top) for top in self._scope.folders):
            self.hint(folder, deep=False, witnessed=False)
            self._hints.add(partial(self._sweep_if_gone, folder), folder)
        else:
            self._hints.add(lambda: self._new_reconciler(False).files(folder, {path}), path)

    def close(self) -> None:
        self._sweeps.close()
        self._hints.close()
        self._sidecar_hints.close()

    def _sweep_if_gone(self, folder: str) -> None:
        """Its drive may have been pulled, with much of the backlog on it."""
        if absence_of(folder) and not self.is_sweeping:
            self.sweep()

    def _new_reconciler(self, fresh: bool) -> Reconciler:
        return Reconciler(self._context, self._catalog, fresh)

    def _sweep(self, first: Callable[[], None] | None, walker: Walker | None) -> None:
        began = time.monotonic()
        if first:
            first()
        fresh = self._context.is_watching and self.sweeps_done > 0
        reconciler = self._reconciler = Reconciler(self._context, self._catalog, fresh, walker)
        try:
            for top in self._scope.folders:
                reconciler.tree(top)
            self._check_named_files(reconciler)
        finally:
            self._reconciler = None
        self._report_offline()
        for notice in notices_of_skipped(reconciler.walker.skipped - self._skipped):
            self._context.inbox.put(notice)
        self._skipped = reconciler.walker.skipped
        self.files_seen = reconciler.listed
        self.sweep_seconds = time.monotonic() - began
        self.sweeps_done += 1
        self._context.inbox.put(FolderChanged(0, ()))  # another scan may have left a backlog

    def _check_named_files(self, reconciler: Reconciler) -> None:
        by_folder = defaultdict(set)
        for path in self._scope.files:
            by_folder[str(Path(path).parent)].add(path)
        for folder, paths in by_folder.items():
            reconciler.files(folder, paths)

    def _report_offline(self) -> None:
        with self._catalog.read() as connection:
            offline = [it for top in self._scope.folders for it in offline_folders(connection, top)]
        for folder in offline:
            if folder.path not in self._offline:
                text = f"{folder.path} is offline ({folder.reason}). Its files keep their tags."
                self._context.inbox.put(Notice(text))
        self._offline = {folder.path for folder in offline}
