"""Work kept off the coordinator's thread: writing sidecars, relearning and tidying."""

import threading
import time
from collections.abc import Callable, Collection, Hashable
from functools import partial

from tagger.catalog.database import Catalog
from tagger.catalog.files import overview
from tagger.catalog.files.backlog import Scope
from tagger.catalog.files.exported import load_written
from tagger.catalog.files.forget import prune
from tagger.catalog.tags.taught import has_lessons, load_learnt
from tagger.library.context import ScanContext
from tagger.library.reports import Notice, ScanSummary
from tagger.library.workers.protocol import Inbox

_LONGEST_REST = 30.0
_RELEARN_SECONDS = 120.0


class TaskThread:
    """Runs tasks in order. A daemon thread, so one that is stuck on a dead share delays no exit."""

    def __init__(self, inbox: Inbox, delay: float = 0.0, share: float = 1.0) -> None:
        """Tasks are gathered for `delay` seconds, and use at most `share` of a core."""
        self._inbox, self._delay, self._share = inbox, delay, share
        self._pending: dict[Hashable, Callable[[], None]] = {}
        self._changed = threading.Condition()
        self._is_busy = self._is_closed = False
        threading.Thread(target=self._work, daemon=True).start()

    def add(self, task: Callable[[], None], key: Hashable = None) -> None:
        """A task replaces a waiting one with the same key."""
        with self._changed:
            self._pending[key or task] = task
            self._changed.notify()

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not self._pending and not self._is_busy

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._is_closed)
                if self._changed.wait_for(lambda: self._is_closed, self._delay):
                    return
                tasks, self._pending, self._is_busy = self._pending, {}, True
            start = time.thread_time()
            for task in tasks.values():
                try:
                    if not self._is_closed:
                        task()
                except Exception as error:
                    self._inbox.put(error)
            self._is_busy = False
            self._inbox.put(None)
            time.sleep(min((time.thread_time() - start) * (1 / self._share - 1), _LONGEST_REST))


class Maintenance:
    """Exports and teaching are imported only when needed: an unchanged rescan needs neither."""

    def __init__(
        self, context: ScanContext, catalog: Catalog, scope: Scope, summary: ScanSummary
    ) -> None:
        self._context, self._scope, self._summary = context, scope, summary
        self._catalog = Catalog(catalog.path, context.settings)
        self._tasks = TaskThread(context.inbox)
        self._has_stored = self._is_untidy = False
        self._relearnt = time.monotonic()
        self._sidecars_may_lag = True
        self._reported: set[str] = set()

    def upgrade_taught_actions(self) -> None:
        """Must be over before a picture is stored, which would otherwise lose its taught tags."""
        with self._catalog.read() as connection:
            if all(action.is_current for action in load_learnt(connection).values()):
                return
        from tagger.teaching.relearning import upgrade_actions

        def report(text: str) -> None:
            self._context.report(Notice(text))

        report("Learning from your examples and verdicts again, for this version.")
        upgrade_actions(self._catalog, report, self._context.options.weights)

    @property
    def is_idle(self) -> bool:
        return self._tasks.is_idle

    def files_stored(self, file_ids: Collection[int]) -> None:
        self._has_stored = True
        self.files_touched(file_ids)
        if time.monotonic() - self._relearnt > _RELEARN_SECONDS:
            self.after_backlog()

    def files_touched(self, file_ids: Collection[int]) -> None:
        if file_ids:
            self._is_untidy = True
            task = self._write_sidecars if self._context.options.xmp else self._check_sidecars
            self._tasks.add(partial(task, file_ids))
            self._tasks.add(self._report_unreadable_sidecars)

    def tags_changed(self) -> None:
        self._sidecars_may_lag = True
        self._tasks.add(self._follow_settings)

    def follow_user(self) -> None:
        """Updates sidecars after verdicts and teaching, which happen in other processes."""
        if self._context.options.xmp:
            self._tasks.add(self._follow_user)

    def after_backlog(self) -> None:
        if self._has_stored:
            self._has_stored, self._relearnt = False, time.monotonic()
            self._tasks.add(self._relearn)

    def after_sweep(self) -> None:
        self.after_backlog()
        self._tasks.add(partial(self._tidy, self._is_untidy))
        self._is_untidy = False
        if self._sidecars_may_lag and self._context.options.xmp:
            self._sidecars_may_lag = False
            self._tasks.add(partial(self._write_sidecars, None))

    def close(self) -> None:
        self._tasks.close()
        self._catalog.close()

    def _follow_settings(self) -> None:
        """Tasks use the last settings that could be read, so a typo in the file fails none."""
        if self._catalog.settings is not self._context.settings:
            self._catalog.close()
            self._catalog = Catalog(self._catalog.path, self._context.settings)

    def _tidy(self, has_changed: bool) -> None:
        with self._catalog.write() as connection:
            prune(connection, has_changed)

    def _relearn(self) -> None:
        with self._catalog.read() as connection:
            if not has_lessons(connection):
                return
        from tagger.teaching.relearning import learn_from_new_pictures

        learn_from_new_pictures(self._catalog)

    def _follow_user(self) -> None:
        with self._catalog.read() as connection:
            if not overview.any_retagged(connection):
                return
        with self._catalog.write() as connection:
            file_ids = overview.take_retagged(connection, self._scope)
        self._write_sidecars(file_ids)

    def _check_sidecars(self, file_ids: Collection[int]) -> None:
        with self._catalog.read() as connection:
            if not load_written(connection, file_ids):
                return
        from tagger.sidecars.export import note_vanished

        note_vanished(self._catalog, file_ids)

    def _write_sidecars(self, file_ids: Collection[int] | None) -> None:
        from tagger.sidecars.export import keep_current

        outcome = keep_current(
            self._catalog, self._context.settings, file_ids, where=self._scope.where
        )
        self._summary.sidecars += len(outcome.changes)
        self._report_once(outcome.problems)

    def _report_unreadable_sidecars(self) -> None:
        with self._catalog.read() as connection:
            unreadable = overview.unreadable_sidecars(connection, self._scope)
        self._report_once([f"{it.path}: {it.reason}" for it in unreadable])

    def _report_once(self, problems: Collection[str]) -> None:
        for problem in problems:
            if problem not in self._reported:
                self._reported.add(problem)
                self._context.inbox.put(Notice(problem))
