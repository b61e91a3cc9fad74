"""The files that an export takes: the query's matches, less those rated as rejected."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from operator import and_
from typing import TypeVar

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.files.exported import placeholders
from tagger.catalog.poster import found_for
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.query.search import understood
from tagger.catalog.records import REJECTED_RATING, Record
from tagger.catalog.tags.thresholds import load_rules
from tagger.export.originals import mode_for, open_scanned
from tagger.export.report import Report
from tagger.media.errors import IN_CLOUD, UnreadableError
from tagger.media.opening import Media

Result = TypeVar("Result")

_LEFT_OUT = "Left out as rated rejected (`--rating -1` exports those)"
_PRIVATE = "The export is closed to other users, as some originals are"
_THREADS = 4
_LONGEST_NAME = 100
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
"""Names that Windows keeps for itself."""


class Selection:
    def __init__(self, catalog: Catalog, query: Query) -> None:
        self._catalog, self._query = catalog, understood(catalog, query)
        self.report = Report()
        with catalog.read() as connection:
            self.rules = load_rules(connection, catalog.settings)
            self._in_cloud = placeholders(connection)
        self.actions = {self.rules.resolve(name) for group in query.actions for name in group}
        """Those that the query names."""
        self.phrases = [text for it in self._query.alternatives() for text in it.phrases]
        self.typed_actions = set(sum(self._query.actions_of_alternatives, ()))
        """Those that its line spells."""
        self.search = None if self.actions else _folder_name(" ".join(query.line or self.phrases))
        """The folder for what a search finds, in place of one for each action."""

    def records(self, people: bool = False) -> Iterator[Record]:
        rejected = 0
        for record in records(self._catalog, self._query, people=people):
            if record.rating == REJECTED_RATING and self._query.rating != REJECTED_RATING:
                self.note_rejected(rejected := rejected + 1)
            else:
                yield record

    def note_rejected(self, files: int) -> None:
        if files:
            self.report.notes[_LEFT_OUT] = files

    def is_empty(self) -> bool:
        return next(self.records(), None) is None

    def includes(self, action: str) -> bool:
        return not self.actions or action in self.actions

    def found_for(self, record: Record) -> Collection[str]:
        return found_for(record, self.actions, self.typed_actions)

    def owns(self, group: str) -> bool:
        """Whether this export fills and tidies that folder."""
        return group == self.search if self.search else self.includes(group)

    def strictest_mode(self, shown: Iterable[Record] | None = None) -> int:
        """The permissions for one file that shows these, or all of the selection."""
        modes = [mode_for(record.path) for record in shown or self.records()]
        if private := sum(not mode & 0o004 for mode in modes):
            self.report.notes[_PRIVATE] = private
        return reduce(and_, modes, 0o666)

    def open(self, record: Record) -> Media:
        if str(record.path) in self._in_cloud:
            raise UnreadableError(str(record.path), IN_CLOUD)
        return open_scanned(record.path, record.identity)

    def in_parallel(self, work: Callable[[Record], Result]) -> Iterator[Result]:
        """The results in order, less those of files that failed. Decoders release the GIL."""

        def guarded(record: Record) -> list[Result]:
            with self.report.attempt(record):
                return [work(record)]
            return []

        pending: deque[Future[list[Result]]] = deque()
        with ThreadPoolExecutor(_THREADS) as pool:
            for record in self.records(people=True):
                pending.append(pool.submit(guarded, record))
                if len(pending) > _THREADS:
                    yield from pending.popleft().result()
            for future in pending:
                yield from future.result()
        # With the library offline, an empty export would take the place of a good one.
        if self.report.problems and not self.report.exported:
            raise TaggerError("\n".join(["Nothing was exported.", *self.report.problems]))


def _folder_name(search: str) -> str | None:
    """One that every file system takes."""
    words = re.sub(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]', " ", search).split()
    name = " ".join(words).encode()[:_LONGEST_NAME].decode(errors="ignore").strip(". ")
    return f"{name} (search)" if _DEVICES.fullmatch(name) else name or None
