"""How a filter is declared, and parsers for the kinds of value that filters take.

A parser takes what was typed, or a script's own value. It raises `ValueError` with the words that
follow the option's name in the message.
"""

import math
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection

from tagger.catalog.query.criteria import Context, Criterion, Passes, Ranking
from tagger.catalog.tags.thresholds import TagRules


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All that the commands, the page, Python and the planner know of one field of `Query`."""

    flag: str = ""
    """Such as `--min-score`, which is `min-score` in the page's address and `min_score` in Python.
    Without one, only tagger's own code sets the field."""
    python_name: str = ""
    """In place of a flag that is a reserved word."""
    metavar: str | None = None
    """None for a switch."""
    help: str = ""
    """Without one, the commands do not offer it."""
    parse: Callable[[Any], Any] = bool
    repeats: bool = False
    """The field is then a tuple of parsed values."""
    needs: str | None = None
    """Another field, without which this one means nothing."""
    choices: Callable[[TagRules], Iterable[str]] | None = None
    """For shell completion and the page's lists."""

    on_page: bool | Callable[[str], Any] = True
    """False, or a parser of its own, where `parse` would let an address read any file."""
    label: str | None = None
    """Gives it a field in the page's form."""
    example: str = ""

    where: Callable[[Any, Context], Iterable[Criterion]] | None = None
    """Tests that each file passes or fails on its own."""
    keep: Callable[[Any, Passes], ColumnElement[bool]] | None = None
    """A test of a row of `files` against the other files that match."""
    rank: Callable[[Any, Context], Ranking] | None = None
    """Only the ranked pictures match, and `--sort score` goes by their scores."""
    ends: bool = False
    """It ranks only what matches, so in another order a limit takes the first, not the best."""
    default_limit: int | None = None
    unknown: Callable[[Any, Connection], Iterable[str | None]] | None = None
    """A sentence for each name that the catalog lacks."""

    @property
    def parameter(self) -> str:
        return self.flag.removeprefix("--")

    @property
    def keyword(self) -> str:
        return self.python_name or self.parameter.replace("-", "_")

    @property
    def is_switch(self) -> bool:
        return self.metavar is None

    def field(self) -> Any:
        unset = () if self.repeats else False if self.flag and self.is_switch else None
        return field(default=unset, metadata={"filter": self})


def each(value: object) -> list[Any]:
    """The items of a collection, or else the one value."""
    is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if is_many else [value]  # type: ignore[call-overload]


def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError(f"must be text, not {value!r}")
    if not str(value).strip():
        raise ValueError("is empty")
    return str(value).strip()


def names(value: object) -> tuple[str, ...]:
    """`A,B`, or a collection."""
    items = value.strip(", ").split(",") if isinstance(value, str) else each(value)
    return tuple(map(text, items or [""]))


def path(value: object) -> Path:
    if not isinstance(value, str | bytes | os.PathLike):
        raise ValueError(f"must be a path, not {value!r}")
    # An unset shell variable would otherwise mean the current folder.
    if not (name := os.fsdecode(value)) or "\0" in name:
        raise ValueError(f"must be a path, not {name!r}" if name else "is empty")
    return Path(name)


def switch(value: object) -> bool:
    if value not in (True, False, "true", "false"):
        raise ValueError(f"must be true or false, not {value!r}")
    return value in (True, "true")


def choice(choices: Collection[str]) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if (name := str(value).strip().lower()) not in choices:
            raise ValueError(f"must be {' or '.join(choices)}, not {value!r}")
        return name

    return parse


def number(least: float, most: float) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            parsed = math.nan if isinstance(value, bool) else float(value)
        except (ValueError, TypeError, OverflowError):
            parsed = math.nan
        if not least <= parsed <= most:
            raise ValueError(f"must be a number from {least:,} to {most:,}, not {value!r}")
        return parsed

    return parse


def whole(least: int, most: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not (parsed := number(least, most)(value)).is_integer():
            raise ValueError(f"must be a whole number, not {value!r}")
        return int(parsed)

    return parse


_DATE = re.compile(
    r"(\d{4})(?:[-/:.](\d\d?)(?:[-/:.](\d\d?)(?:[T ]+(\d\d?)(?::(\d\d)(?::(\d\d))?)?)?)?)?", re.I
)


def moment(value: object) -> datetime:
    """The start of the year, month, day or minute. Of a `datetime`, the time on its own clock."""
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    typed = value.isoformat() if isinstance(value, date) else str(value).strip()
    if not (match := _DATE.fullmatch(typed)):
        raise ValueError(
            "must be a date such as 2024, 2024-07, 2024-07-14 or 2024-07-14T18:30, "
            f"on the camera's clock, not {value!r}"
        )
    year, month, day = (int(part or 1) for part in match.groups()[:3])
    hour, minute, second = (int(part or 0) for part in match.groups()[3:])
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError as error:
        raise ValueError(f"{typed} is no date: {error}") from error
