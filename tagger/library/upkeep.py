"""What follows from storing results: sidecars, taught actions and tidying."""

import time
from collections.abc import Collection
from functools import partial

from tagger.catalog.database import Catalog
from tagger.catalog.files import overview
from tagger.catalog.files.backlog import Scope
from tagger.catalog.files.exported import load_written
from tagger.catalog.files.forget import prune
from tagger.catalog.tags.taught import load_taught
from tagger.library.chores import Chores
from tagger.library.reports import Notice, Summary
from tagger.library.run import Run

_RELEARN_SECONDS = 120.0


class Upkeep:
    """Exports and teaching are imported only when needed: an unchanged rescan needs neither."""

    def __init__(self, run: Run, catalog: Catalog, scope: Scope, summary: Summary) -> None:
        self._run, self._scope, self._summary = run, scope, summary
        self._catalog = Catalog(catalog.path, run.settings)
        self._chores = Chores(run.inbox)
        self._has_stored = self._is_untidy = False
        self._relearnt = time.monotonic()
        self._may_lag = True  # sidecars, behind the tags
        self._told: set[str] = set()

    @property
    def is_idle(self) -> bool:
        return self._chores.is_idle

    def files_stored(self, file_ids: Collection[int]) -> None:
        self._has_stored = True
        self.files_touched(file_ids)
        if time.monotonic() - self._relearnt > _RELEARN_SECONDS:
            self.after_backlog()

    def files_touched(self, file_ids: Collection[int]) -> None:
        if file_ids:
            self._is_untidy = True
            chore = self._write_sidecars if self._run.options.xmp else self._check_sidecars
            self._chores.add(partial(chore, file_ids))

    def tags_changed(self) -> None:
        self._may_lag = True
        self._chores.add(self._follow_settings)

    def follow_user(self) -> None:
        """Verdicts and lessons come from other processes."""
        if self._run.options.xmp:
            self._chores.add(self._follow_user)

    def after_backlog(self) -> None:
        if self._has_stored:
            self._has_stored, self._relearnt = False, time.monotonic()
            self._chores.add(self._relearn)

    def after_sweep(self) -> None:
        self.after_backlog()
        self._chores.add(partial(self._tidy, self._is_untidy))
        self._is_untidy = False
        if self._may_lag and self._run.options.xmp:
            self._may_lag = False
            self._chores.add(partial(self._write_sidecars, None))

    def close(self) -> None:
        self._chores.close()
        self._catalog.close()

    def _follow_settings(self) -> None:
        """A slip in the settings file, made while a watcher runs, must not fail a chore."""
        if self._catalog.settings is not self._run.settings:
            self._catalog.close()
            self._catalog = Catalog(self._catalog.path, self._run.settings)

    def _tidy(self, has_changed: bool) -> None:
        with self._catalog.write() as connection:
            prune(connection, has_changed)

    def _relearn(self) -> None:
        with self._catalog.read() as connection:
            if not load_taught(connection):
                return
        from tagger.teaching.lessons import keep_current

        keep_current(self._catalog)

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
        from tagger.xmp.sync.export import note_vanished

        note_vanished(self._catalog, file_ids)

    def _write_sidecars(self, file_ids: Collection[int] | None) -> None:
        from tagger.xmp.sync.export import keep_current

        outcome = keep_current(self._catalog, self._run.settings, file_ids, where=self._scope.where)
        self._summary.sidecars += len(outcome.changes)
        for problem in outcome.problems:
            if problem not in self._told:
                self._told.add(problem)
                self._run.inbox.put(Notice(problem))
