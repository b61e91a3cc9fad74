"""Stretches of the calendar, and the SQL for files that were taken in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, FromClause, func, or_

from tagger.catalog.storage.sql import unindexed

_DAY = timedelta(days=1)


class Period(NamedTuple):
    start: date
    end: date
    """The first day after it."""
    yearly: bool = False
    """The same days of every year."""

    def __str__(self) -> str:
        start, last = self.start, self.end - _DAY
        unit = _unit([self])

        def named(day: date) -> str:
            month = f"{day:%B}" if unit == "month" else f"{day.day} {day:%B}"
            return str(day.year) if unit == "year" else month + f" {day.year}" * (not self.yearly)

        if start == date.min:
            return f"before {named(self.end)}"
        if self.end == date.max:
            return f"since {named(start)}"
        if named(start) == named(last):
            return f"{'on' if unit == 'day' else 'in'} {named(start)}"
        return f"from {named(start)} to {named(last)}"


@dataclass(frozen=True, slots=True)
class Dates:
    """Any of some periods, which differ between the hemispheres if they are seasons."""

    north: tuple[Period, ...]
    south: tuple[Period, ...]
    lives_south: bool = False
    """Where a file without a position counts as taken."""

    def test(self, file: FromClause) -> ColumnElement[bool]:
        """A file of which only the year is known is in that year, but not in its January."""
        taken = unindexed(file.c.taken)
        within = _within(self.north, taken)
        if self.north != self.south:
            is_south = func.coalesce(file.c.latitude < 0, self.lives_south)
            within = func.iif(is_south, _within(self.south, taken), within) == 1
        return within & ~self._is_too_vague(file) if self._coarser else within

    def is_unsure(self, file: FromClause) -> ColumnElement[bool]:
        """Whether the file has no date, or one so vague that it may or may not be in a period."""
        taken, (start, end) = unindexed(file.c.taken), self.bounds
        if not self._coarser:
            return file.c.taken == ""
        overlaps = (taken < end) & (func.date(taken, "+1 " + file.c.taken_precision) > start)
        return (taken == "") | (self._is_too_vague(file) & overlaps)

    def _is_too_vague(self, file: FromClause) -> ColumnElement[bool]:
        # The first test spares most files a look beyond the index.
        starts_a_month = func.substr(file.c.taken, 9, 11) == "01T00:00:00"
        return starts_a_month & func.coalesce(file.c.taken_precision, "").in_(self._coarser)

    @property
    def bounds(self) -> tuple[str, str]:
        """Of all that `test` passes, as text to compare dates with."""
        periods = self.north + self.south
        if any(it.yearly for it in periods):
            return "0", "z"
        return str(min(it.start for it in periods)), str(max(it.end for it in periods))

    @property
    def _coarser(self) -> list[str]:
        return {"year": [], "month": ["year"], "day": ["year", "month"]}[_unit(self.north)]


def _unit(periods: Sequence[Period]) -> str:
    edges = {day for it in periods for day in it[:2]} - {date.min, date.max}
    if any(it.day != 1 for it in edges):
        return "day"
    return "month" if any(it.month != 1 for it in edges) else "year"


def _within(periods: Sequence[Period], taken: ColumnElement[Any]) -> ColumnElement[bool]:
    def test(period: Period) -> ColumnElement[bool]:
        start, end = str(period.start), str(period.end)
        if not period.yearly:
            return (taken >= start) & (taken < end)
        day = func.substr(taken, 6, 5)
        has_begun, goes_on = day >= start[5:], day < end[5:]
        return has_begun & goes_on if start[5:] < end[5:] else (has_begun | goes_on) & (taken != "")

    return or_(*map(test, periods))
