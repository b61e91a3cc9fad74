"""Parsers for the kinds of value that filters take.

A parser takes what was typed, or a script's own value. It raises `ValueError` with the words that
follow the option's name in the message.
"""

import math
import os
import re
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime
from pathlib import Path
from typing import Any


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
