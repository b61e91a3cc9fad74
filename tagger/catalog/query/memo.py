"""Doing slow work once for all the queries that one search runs."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, TypeVar

Result = TypeVar("Result")


class Memo:
    """It never learns that the catalog has changed, so it should last as long as one search."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._lock = RLock()  # The page asks for the matches and for their number at once.

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        with self._lock:
            if key not in self._results:
                self._results[key] = work()
            result: Result = self._results[key]
            return result
