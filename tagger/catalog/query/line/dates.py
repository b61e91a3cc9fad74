"""Reading dates: `2021`, `14 march`, `2015-2017`, `last summer`, `since christmas 2020`."""
# ruff: noqa: SIM905

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from tagger.catalog.query.periods import Period

FIRST_YEAR = 1850
_DAY = timedelta(days=1)
_MONTH_NAMES = """january february march april may june july august september october november
december""".split()
_MONTHS = {it: n for n, name in enumerate(_MONTH_NAMES, 1) for it in (name, name[:3])} | {"sept": 9}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
"""The first month of each, in the north."""
_NUMBER_NAMES = "zero one two three four five six seven eight nine ten eleven twelve".split()
NUMBERS = {name: number for number, name in enumerate(_NUMBER_NAMES)} | {"a": 1, "few": 3}


def _days(first: date, count: int = 1) -> Period:
    return Period(first, first + count * _DAY)


def _months(year: int, month: int, count: int = 1) -> Period:
    """The month may lie outside 1 to 12."""
    start, end = (divmod(year * 12 + it - 1, 12) for it in (month, month + count))
    return Period(date(start[0], start[1] + 1, 1), date(end[0], end[1] + 1, 1))


def _easter(year: int) -> date:
    """Sunday, by Gauss's rule as Lichtenberg completed it."""
    century, golden = year // 100, year % 19
    solar = (3 * century + 3) // 4
    seed = (19 * golden + 15 + solar - (8 * century + 13) // 25) % 30
    full_moon = date(year, 3, 21) + (seed - (seed + golden // 11) // 29) * _DAY
    return full_moon + (7 - full_moon.isoweekday() % 7) * _DAY


_HOLIDAYS: dict[str, Callable[[int], Period]] = {
    "(?:christmas|xmas) eve": lambda year: _days(date(year, 12, 24)),
    "(?:christmas|xmas) day": lambda year: _days(date(year, 12, 25)),
    "(?:christmas|xmas)": lambda year: _days(date(year, 12, 24), 3),
    "new year'?s? eve": lambda year: _days(date(year, 12, 31), 2),
    "new year'?s? day": lambda year: _days(date(year, 1, 1)),
    "new year'?s?": lambda year: _days(date(year - 1, 12, 31), 2),
    "valentine'?s(?: day)?": lambda year: _days(date(year, 2, 14)),
    "easter": lambda year: _days(_easter(year) - 2 * _DAY, 4),
    "halloween": lambda year: _days(date(year, 10, 31)),
    "thanksgiving": lambda year: _days(date(year, 11, 22 + (3 - date(year, 11, 22).weekday()) % 7)),
}
_HOLIDAY_STARTS = ("christmas", "xmas", "new", "val", "easter", "hallo", "thanks")
_DATE_STARTS = (
    *"0123456789'\u2018\u2019",
    *_MONTHS,
    *_SEASONS,
    *_HOLIDAY_STARTS,
    *"today yesterday night day week month year".split(),
)
"""Every date has a word that starts so. Other lines need not compile the patterns."""
_YEAR, _ORDINAL = r"(1[89]\d\d|20\d\d)", r"(\d\d?)(?:st|nd|rd|th)?"
_MONTH = f"({'|'.join(_MONTHS)})"
_UNIT, _COUNT = "(day|weekend|week|month|year)s?", rf"(\d{{1,3}}|{'|'.join(NUMBERS)})"
_TO = "(?:to|-|until|till|through)"
_OPENERS = {
    "before": "before|prior to|(?:older|earlier) than",
    "after": "after|(?:newer|later) than",
    "since": "since",
    "until": "until|till|up (?:to|until)",
}
"""Words before a date that leave one end open."""
_CLOSERS = {
    "since": "onwards?|(?:or|and) (?:later|newer|after)|(?:to|until|till) (?:now|today)",
    "until": "(?:or|and) (?:earlier|older|before)",
}
"""Words after a date that do so."""


class Found(NamedTuple):
    words: int
    """How many it takes."""
    periods: tuple[Period, ...]
    is_bare: bool = False
    """It is only the name of a month, season or holiday, which may mean something else."""
    is_occasion: bool = False
    """A season or a holiday, after which people also name folders."""


def read_date(keys: Sequence[str], today: date, south: bool) -> Found | None:
    """The date with which these words begin, as seen from one hemisphere."""
    if not any(it.startswith(_DATE_STARTS) for it in keys):
        return None
    with suppress(ValueError, OverflowError):  # such as 31 February
        return _Reader(today, south).stretch([_in_full(it, today) for it in keys])
    return None


class _Reader:
    def __init__(self, today: date, south: bool) -> None:
        self._today, self._south = today, south

    def stretch(self, keys: Sequence[str]) -> Found | None:
        lead, rest = keys[0], keys[1:]
        if found := self._open_ended(keys):
            return found
        if lead in ("early", "mid", "late") and (found := self._point(rest)):
            return found._replace(words=found.words + 1)  # People differ on where those end.
        if lead == "between" and (found := self._range(rest, "and")):
            return found._replace(words=found.words + 1)
        found = self._range(keys, _TO) or self._list(keys)
        if not found and len(ends_typed := re.split(r"-|\.\.", lead)) == 2:
            found = self._range([ends_typed[0], "-", ends_typed[1], *rest], _TO)
            return found and found._replace(words=found.words - 2)
        return found

    def _open_ended(self, keys: Sequence[str]) -> Found | None:
        side, opening = _said(_OPENERS, keys)
        if not (found := self._point(own := keys[opening:])):
            return None
        closing = 0
        if not side:
            side, closing = _said(_CLOSERS, own[found.words :])
            # In `2015 or after 2020`, `after` opens another date.
            if not side or self._point(own[found.words + closing :]):
                return None
        start, end = found.periods[0].start, found.periods[-1].end
        if found.is_bare:  # `since march` is since the last one.
            start, end, _ = self._latest(partial(self._in_year, own, found.words))
        ends = {
            "before": (date.min, start),
            "after": (end, date.max),
            "since": (start, date.max),
            "until": (date.min, end),
        }
        return Found(opening + found.words + closing, (Period(*ends[side]),))

    def _list(self, keys: Sequence[str]) -> Found | None:
        """`march or april 2021` shares its year, and `summer 2019 and 2021` its season."""
        if not (first := self._point(keys)):
            return None
        own, rest = keys[: first.words], keys[first.words + 1 :]
        is_listed = "".join(keys[first.words : first.words + 1]) in ("or", "and", ",")
        if not (is_listed and rest and self._recurring(" ".join(own) + " ")):
            return first
        if not first.is_bare and re.fullmatch(_YEAR, own[-1]) and re.fullmatch(_YEAR, rest[0]):
            others, shared = self._list([*own[:-1], *rest]), len(own) - 1
        elif first.is_bare and (others := self._list(rest)) and not others.is_bare:
            year = rest[others.words - 1]
            is_named = self._recurring(" ".join(rest) + " ") and re.fullmatch(_YEAR, year)
            if not (is_named and (dated := self._point([*own, year]))):
                return first
            first, shared = dated._replace(words=first.words), 0
        else:
            return first
        if not others:
            return first
        words = first.words + 1 + others.words - shared
        return Found(words, first.periods + others.periods, False, first.is_occasion)

    def _range(self, keys: Sequence[str], joint: str) -> Found | None:
        if days := re.match(
            rf"(\d\d?[a-z]*) (?:{joint}) \d\d?[a-z]* ([a-z]+) ", " ".join(keys) + " "
        ):
            # `24 to 27 december` is `24 december to 27 december`.
            found = self._range([days[1], days[2], *keys[1:]], joint)
            if found:
                return found._replace(words=found.words - 1)
        first = self._point(keys)
        if not (first and re.fullmatch(joint, "".join(keys[first.words : first.words + 1]))):
            return None
        if not (last := self._point(keys[first.words + 1 :])):
            return None
        one, other = first.periods[0], last.periods[-1]
        if first.is_bare and not last.is_bare:  # `june to august 2020`
            named = (self._in_year(keys, first.words, other.start.year - it) for it in (0, 1))
            one = next(it for it in named if it.start <= other.start)
        elif last.is_bare and not first.is_bare:
            rest = keys[first.words + 1 :]
            named = (self._in_year(rest, last.words, one.start.year + it) for it in (0, 1))
            other = next(it for it in named if it.end > one.start)
        if one.yearly and other.yearly:
            whole = Period(one.start, other.end, yearly=True)
        else:
            whole = Period(min(one.start, other.start), max(one.end, other.end))
        return Found(first.words + 1 + last.words, (whole,))

    def _in_year(self, keys: Sequence[str], words: int, year: int) -> Period:
        if not (named := self._recurring(" ".join(keys[:words]) + " ")):
            raise ValueError(keys)
        return named[1](year)

    def _point(self, keys: Sequence[str]) -> Found | None:
        text = " ".join(keys[:8]) + " "
        return self._named(text) or self._relative(text) or self._numeric(text)

    def _named(self, text: str) -> Found | None:
        """Something that comes round every year, in one year or in all."""
        before = re.match(rf"(?:(last|this|past)|{_YEAR}) |", text)
        assert before
        if not (named := self._recurring(text[before.end() :])):
            return None
        length, in_year, is_occasion = named
        end = before.end() + length
        after = re.match(
            rf"(?:, |of |in )?(?:{_YEAR}(?:[-/](\d\d|\d{{4}}))?|(last|this) year) ", text[end:]
        )
        if before[1]:
            periods = [self._latest(in_year, has_ended=before[1] != "this")]
        elif before[2]:
            if text[end:].partition(" ")[0] not in ("", ",", "or", "and", "in", "to"):
                return None  # `2020 christmas tree`
            periods = self._calendar_years(in_year, int(before[2]), int(before[2]))
        elif after:
            end += after.end()
            first = int(after[1]) if after[1] else self._today.year - (after[3] == "last")
            last = _year_after(first, after[2]) if after[2] else first
            is_one_season = last == first + 1 and _spans_years(in_year(first))
            periods = (
                [in_year(first)] if is_one_season else self._calendar_years(in_year, first, last)
            )
        else:
            return _found(text[:end], self._every_year(in_year), True, is_occasion)
        return _found(text[:end], periods, False, is_occasion)

    def _recurring(self, text: str) -> tuple[int, Callable[[int], Period], bool] | None:
        """How many characters name it, when it is in a year, and whether it is an occasion."""
        if match := re.match(f"{_ORDINAL} (?:of )?{_MONTH} |{_MONTH} (?:the )?{_ORDINAL} ", text):
            month, day = _MONTHS[match[2] or match[3]], int(match[1] or match[4])
            return match.end(), lambda year: _days(date(year, month, day)), False
        word = text.partition(" ")[0]
        if word in _MONTHS:
            return len(word) + 1, lambda year: _months(year, _MONTHS[word]), False
        if word in _SEASONS:
            first = (_SEASONS[word] + 6 * self._south - 1) % 12 + 1
            return len(word) + 1, lambda year: _months(year, first, 3), True
        if word.startswith(_HOLIDAY_STARTS):
            for pattern, in_year in _HOLIDAYS.items():
                if match := re.match(f"{pattern} ", text):
                    return match.end(), in_year, True
        return None

    def _latest(self, in_year: Callable[[int], Period], has_ended: bool = False) -> Period:
        periods = (in_year(self._today.year - back) for back in range(-1, 3))
        return next(it for it in periods if (it.end if has_ended else it.start) <= self._today)

    def _every_year(self, in_year: Callable[[int], Period]) -> list[Period]:
        leap, next_leap = in_year(2000), in_year(2004)
        if str(leap.start)[5:] == str(next_leap.start)[5:]:
            return [leap._replace(yearly=True)]
        return [in_year(year) for year in range(1950, self._today.year + 1)]

    @staticmethod
    def _calendar_years(in_year: Callable[[int], Period], first: int, last: int) -> list[Period]:
        """A season that spans New Year has its months at both ends of a year."""
        years = range(first, max(first, last) + 1)
        if not _spans_years(in_year(first)):
            return [in_year(year) for year in years]
        return [it for year in years for it in (_months(year, 1, 2), _months(year, 12))]

    def _relative(self, text: str) -> Found | None:
        today = self._today
        if match := re.match("(?:this day|today in history) ", text):
            return _found(match[0], [_days(today.replace(year=2000))._replace(yearly=True)])
        if match := re.match("last night ", text):
            return _found(match[0], [_days(today - _DAY, 2)])
        if match := re.match("this time last year ", text):
            return _found(match[0], [_days(today - (365 + 14) * _DAY, 29)])
        if match := re.match("(today|yesterday) ", text):
            return _found(match[0], [self._ago("day", match[1] == "yesterday")])
        if match := re.match(f"(this|last) {_UNIT} ", text):
            return _found(match[0], [self._ago(match[2], match[1] == "last")])
        if match := re.match(f"{_COUNT} years? ago today ", text):
            month = self._ago("month", 12 * _count(match[1]))
            return _found(match[0], [_days(self._same_day_in(month))])
        if match := re.match(f"{_COUNT} {_UNIT} ago ", text):
            return _found(match[0], [self._ago(match[2], _count(match[1]))])
        if match := re.match(f"(?:last|past) (?:{_COUNT} )?{_UNIT} ", text):
            count, unit = _count(match[1] or "1"), match[2]
            if unit in ("month", "year"):
                month = self._ago("month", count * (12 if unit == "year" else 1))
                start = self._same_day_in(month)
            else:
                start = today - count * (1 if unit == "day" else 7) * _DAY
            return _found(match[0], [Period(start, today + _DAY)])
        return None

    def _same_day_in(self, month: Period) -> date:
        return min(month.start + (self._today.day - 1) * _DAY, month.end - _DAY)

    def _ago(self, unit: str, count: int) -> Period:
        today = self._today
        monday = today - (today.weekday() + 7 * count) * _DAY
        if unit == "weekend":  # On a weekday, `this weekend` is the one just gone.
            is_ahead = monday + 5 * _DAY > today
            return _days(monday + (5 - 7 * is_ahead) * _DAY, 2)
        if unit in ("day", "week"):
            return _days(today - count * _DAY) if unit == "day" else _days(monday, 7)
        if unit == "month":
            return _months(today.year, today.month - count)
        return _months(today.year - count, 1, 12)

    def _numeric(self, text: str) -> Found | None:
        word = text.partition(" ")[0]
        periods: list[Period] = []
        if match := re.fullmatch(rf"{_YEAR}[-/.](\d\d?)[-/.](\d\d?)", word):
            periods = [_days(date(*map(int, match.groups())))]
        elif match := re.fullmatch(rf"(\d\d?)([-/.])(\d\d?)\2{_YEAR}", word):
            # With slashes, either number may be the month.
            one, other = int(match[1]), int(match[3])
            for month, day in dict.fromkeys([(other, one), (one, other)][: 1 + (match[2] != ".")]):
                with suppress(ValueError):
                    periods.append(_days(date(int(match[4]), month, day)))
        elif match := re.fullmatch(
            rf"{_YEAR}[-/.](0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/.]{_YEAR}", word
        ):
            periods = [_months(int(match[1] or match[4]), int(match[2] or match[3]))]
        elif match := re.fullmatch(rf"{_YEAR}(?:[-/](\d\d|\d{{4}}))?", word):
            first, last = sorted([int(match[1]), _year_after(int(match[1]), match[2] or match[1])])
            if FIRST_YEAR <= first <= self._today.year + 1:
                periods = [_months(first, 1, 12 * (last - first + 1))]
        elif match := re.fullmatch(r"'?(1[89]|20|)(\d0)'?s", word):
            century = match[1] or ("20" if int(match[2]) <= self._today.year % 100 else "19")
            periods = [_months(int(century + match[2]), 1, 120)]
        return Found(1, tuple(sorted(periods))) if periods else None


def _said(wordings: Mapping[str, str], keys: Sequence[str]) -> tuple[str, int]:
    """The meaning of the wording with which the keys begin, and its number of words."""
    for meaning, pattern in wordings.items():
        if match := re.match(f"(?:{pattern}) ", " ".join(keys[:2]) + " "):
            return meaning, len(match[0].split())
    return "", 0


def _in_full(key: str, today: date) -> str:
    """`'19` is the latest year that ends so."""
    if not re.fullmatch(r"['\u2018\u2019]\d\d", key):
        return key
    return str(today.year - (today.year - int(key[1:])) % 100)


def _found(text: str, periods: list[Period], *flags: bool) -> Found:
    return Found(len(text.split()), tuple(periods), *flags)


def _spans_years(period: Period) -> bool:
    """True of a season only: New Year's Eve is not cut in two."""
    return period.start.day == 1 and period.start.year != (period.end - _DAY).year


def _count(word: str) -> int:
    return NUMBERS[word] if word in NUMBERS else int(word)


def _year_after(first: int, digits: str) -> int:
    """`2015-17` ends in 2017, and `1998-02` would in 2002."""
    last = int(digits) if len(digits) == 4 else first + (int(digits) - first) % 100
    if not re.fullmatch(_YEAR, str(last)):  # `2021-13` is a slip, and does not end in 2113.
        raise ValueError(digits)
    return last
