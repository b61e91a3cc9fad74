"""Keeping the server current while a watcher runs."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from filelock import Timeout

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.storage.connections import connect as connect_to_catalog
from tagger.catalog.storage.errors import explain_errors
from tagger.immich.client import AwayError
from tagger.immich.export import Export, Options, ledger_lock
from tagger.immich.report import Report
from tagger.immich.server import Server, connect
from tagger.settings import Settings

POLL_SECONDS = 20.0


class Follower:
    """Each rescan interval starts with a full listing. In between it asks only for changes."""

    def __init__(self, catalog: Path, say: Callable[[str], object]) -> None:
        self._path, self._say = catalog, say
        self._open = ExitStack()
        self._server: Server | None = None
        self._database: sqlite3.Connection
        self._settings: Settings | None = None
        self._next_listing = self._next_poll = 0.0
        self._followed: tuple[int, int] | None = None
        """What `_versions` gave at the start of the last pass."""
        self._said: set[str] = set()
        self._trouble: str | None = None

    def step(self, settings: Settings) -> None:
        """To be called every few seconds, on one thread. It does nothing until something is due."""
        now = time.monotonic()
        if settings != self._settings:
            self._settings, self._next_listing, self._next_poll = settings, 0.0, 0.0
        if not settings.immich.is_watched:  # turned off while this step was queued
            return
        if self._trouble and now < self._next_poll:
            return
        if now >= self._next_listing:
            self.close()
        try:
            with (
                Catalog(self._path, settings) as catalog,
                suppress(Timeout),  # An export is at work.
                ledger_lock(catalog).acquire(timeout=0),
            ):
                self._follow(catalog, is_poll=now >= self._next_poll)
        except (TaggerError, OSError) as error:
            self._report_trouble(error)
            self._next_poll = time.monotonic() + min(POLL_SECONDS, settings.rescan_interval)

    def close(self) -> None:
        self._open.close()
        self._server = self._followed = None

    def _follow(self, catalog: Catalog, is_poll: bool) -> None:
        interval = catalog.settings.rescan_interval
        if is_poll:
            self._next_poll = time.monotonic() + min(POLL_SECONDS, interval)
        if not self._server:
            self._database = self._open.enter_context(closing(connect_to_catalog(self._path)))
            self._server = self._open.enter_context(connect(catalog.settings))
            self._next_listing = float("inf")
        elif is_poll:
            for account in self._server.accounts:
                account.list_changes()
                account.list_new()
        if (versions := self._versions(self._server)) == self._followed:
            return
        report, is_first = Report(), self._followed is None
        export = Export(catalog, self._server, report, Options(quick=not is_first))
        export.fetch_names()
        export.follow_settings()
        self._followed = versions
        if is_first:
            self._next_listing = time.monotonic() + interval
        if self._trouble:
            self._trouble = None
            self._say("Immich has caught up.")
        lines = {it: it for it in report.problems}
        for key, line in (lines | {it: report.warning_line(it) for it in report.warnings}).items():
            if key not in self._said:
                self._said.add(key)
                self._say(f"Immich: {line}")

    def _versions(self, server: Server) -> tuple[int, int]:
        """Two numbers, which differ after any write to the catalog and any change to an asset."""
        with explain_errors(self._path):
            written = self._database.execute("PRAGMA data_version").fetchone()[0]
        return written, sum(account.changes for account in server.accounts)

    def _report_trouble(self, error: Exception) -> None:
        """A server that restarts fails in several ways, which are one piece of news."""
        self.close()
        trouble = "away" if isinstance(error, AwayError) else str(error)
        if trouble != self._trouble:
            self._trouble = trouble
            cause = " ".join(str(error).splitlines()).rstrip(".")
            self._say(f"{cause}. The watcher keeps trying, and Immich will catch up.")
