"""The one query that commands, exports, the web page and scripts share, and its text form."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar

from tagger.base.errors import UsageError

Sort = Literal["score", "taken", "path", "doubt"]
Kind = Literal["photo", "video"]
Choice = TypeVar("Choice", bound=str)

NEAR_KM = 1.0
LIKE_LIMIT = 100


@dataclass(frozen=True, slots=True)
class Near:
    latitude: float
    longitude: float
    km: float = NEAR_KM


@dataclass(frozen=True, slots=True)
class Like:
    file: Path | int
    """A path, or a file's id."""
    person: int | None = None
    """An index into its people. By default the main person."""


@dataclass(frozen=True, slots=True)
class Query:
    """A file matches when it passes every filter that is set."""

    actions: tuple[tuple[str, ...], ...] = ()
    """At least one action of each group."""
    without: tuple[str, ...] = ()
    objects: tuple[tuple[str, ...], ...] = ()
    min_score: float | None = None
    people: tuple[int, int | None] | None = None
    """The least and the most."""
    after: datetime | None = None
    before: datetime | None = None
    keywords: tuple[str, ...] = ()
    rating: int | None = None
    camera: str | None = None
    folders: tuple[Path, ...] = ()
    """Inside any of them."""
    near: Near | None = None
    kind: Kind | None = None
    like: Like | None = None
    file_ids: tuple[int, ...] | None = None
    picture_ids: tuple[int, ...] | None = None
    unique: bool = False
    sort: Sort | None = None
    """`doubt` is the review queue: not yet judged, and nearest to the threshold first."""
    limit: int | None = None


def parse_query(
    *,
    action: Sequence[str] | str | None = None,
    without: Sequence[str] | str | None = None,
    object: Sequence[str] | str | None = None,
    min_score: float | str | None = None,
    people: int | str | None = None,
    after: str | None = None,
    before: str | None = None,
    keyword: Sequence[str] | str | None = None,
    rating: int | str | None = None,
    camera: str | None = None,
    folder: Sequence[Path | str] | Path | str | None = None,
    near: str | None = None,
    within: float | str | None = None,
    kind: str | None = None,
    like: Path | str | int | None = None,
    unique: bool = False,
    sort: str | None = None,
    limit: int | str | None = None,
) -> Query:
    """Takes each filter as it is typed on the command line."""
    if within is not None and near is None:
        raise UsageError("--within needs --near LAT,LON")
    folders = [folder] if isinstance(folder, str | Path) else folder or ()
    return Query(
        actions=_groups("--action", action),
        without=sum(_groups("--without", without), ()),
        objects=_groups("--object", object),
        min_score=None if min_score is None else _number("--min-score", min_score, 0, 1),
        people=None if people is None else _people(str(people)),
        after=None if after is None else _date("--after", str(after)),
        before=None if before is None else _date("--before", str(before)),
        keywords=tuple(_text("--keyword", it) for path in _each(keyword) for it in path.split("|")),
        rating=None if rating is None else _whole("--rating", str(rating).removesuffix("+"), -1, 5),
        camera=None if camera is None else _text("--camera", camera),
        folders=tuple(Path(path) for path in folders),
        near=None if near is None else _near(near, within),
        kind=_choice("--kind", kind, ("photo", "video")),
        like=None if like is None else Like(like if isinstance(like, int) else Path(like)),
        unique=unique,
        sort=_choice("--sort", sort, ("score", "taken", "path", "doubt")),
        limit=None if limit is None else _whole("--limit", limit, 0, 10**12),
    )


def _each(texts: Sequence[str] | str | None) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts or ()


def _text(option: str, text: str) -> str:
    if not text.strip():
        raise UsageError(f"{option} is empty")
    return text.strip()


def _groups(option: str, texts: Sequence[str] | str | None) -> tuple[tuple[str, ...], ...]:
    return tuple(
        tuple(_text(option, name) for name in text.strip(", ").split(",")) for text in _each(texts)
    )


def _choice(option: str, text: str | None, choices: tuple[Choice, ...]) -> Choice | None:
    if text is None:
        return None
    for choice in choices:
        if choice == text.lower():
            return choice
    raise UsageError(f"{option} must be {' or '.join(choices)}, not {text!r}")


def _number(option: str, text: float | str, least: float, most: float) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not least <= number <= most:
        raise UsageError(f"{option} must be a number from {least:,} to {most:,}, not {text!r}")
    return number


def _whole(option: str, text: int | str, least: int, most: int) -> int:
    number = _number(option, text, least, most)
    if number != int(number):
        raise UsageError(f"{option} must be a whole number, not {text!r}")
    return int(number)


def _people(text: str) -> tuple[int, int | None]:
    if not (match := re.fullmatch(r"(\d{1,9})(\+?)", text.strip())):
        raise UsageError(f"--people must be a number such as 2, or 2+ for more too, not {text!r}")
    return int(match[1]), None if match[2] else int(match[1])


_DATE = re.compile(
    r"(\d{4})(?:[-/:.](\d\d?)(?:[-/:.](\d\d?)(?:[T ]+(\d\d?)(?::(\d\d)(?::(\d\d))?)?)?)?)?", re.I
)


def _date(option: str, text: str) -> datetime:
    """The start of the year, month, day or minute."""
    if not (match := _DATE.fullmatch(text.strip())):
        raise UsageError(
            f"{option} must be a date such as 2024, 2024-07, 2024-07-14 or 2024-07-14T18:30, "
            f"on the camera's clock, not {text!r}"
        )
    year, month, day = (int(part or 1) for part in match.groups()[:3])
    hour, minute, second = (int(part or 0) for part in match.groups()[3:])
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError as error:
        raise UsageError(f"{option} {text} is no date: {error}") from error


def _near(text: str, within: float | str | None) -> Near:
    # Maps and encyclopedias write a typographic minus.
    degrees = text.strip("() ").replace("\N{MINUS SIGN}", "-").split(",")
    if len(degrees) != 2:
        raise UsageError(f"--near must be LAT,LON in degrees, such as 52.46,13.32, not {text!r}")
    return Near(
        _number("The latitude of --near", degrees[0], -90, 90),
        _number("The longitude of --near", degrees[1], -180, 180),
        NEAR_KM if within is None else _number("--within", within, 0, 40_000),
    )
