"""When a picture was taken: the sources of a date, and which of them to believe."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

Source = Literal[
    "sidecar",
    "takeout",
    "exif",
    "video",
    "xmp",
    "iptc",
    "video_clock",
    "video_utc",
    "file_name",
    "icloud",
    "digitized",
    "upload",
]
"""The most trusted first. docs/metadata.md says what each one is."""
Precision = Literal["year", "month", "day", "minute", "second"]
Position = tuple[float, float]

_SOURCES: tuple[Source, ...] = get_args(Source)
_PRECISIONS: tuple[Precision, ...] = get_args(Precision)
_FIELDS_KNOWN = dict(zip(_PRECISIONS, (1, 2, 3, 5, 6), strict=True))
_NOT_OF_CAPTURE = ("digitized", "upload")
_FIRST_PHOTOGRAPH = 1826
_ZONES_APART = timedelta(hours=26)
_QUARTER_HOUR, _CLOCK_SLACK = 900, 2

_WRITTEN = re.compile(
    r"""\s*(\d{4})(?:(?:[:/.-]|(?=\d{2}))([\d ]?[\d ])(?:[:/.-]?([\d ]?[\d ])
    (?:[ T]+(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?)?)?(?!\d)""",
    re.VERBOSE,
)
# A 12-hour clock's words for the hours before and after noon. The first two stand before the time.
_AM_FIRST, _PM_FIRST = "오전|午前|上午|早上|清晨|凌晨|öö", "오후|午後|下午|中午|傍晚|晚上|ös"
_LAST = r"(?=[.]|[ ][(\d])"  # the end of a name: elsewhere `em` or `ch` is another word
_AM = rf"a\.?[ ]?m|π\.?μ|ص|(?:vorm|fm|dop|sa|pg){_LAST}"
_PM = rf"p\.?[ ]?m|μ\.?μ|م|(?:nachm|em|odp|ch|ptg){_LAST}"
_TIME = rf"""(?:(?:[-_ T]?(?:(?P<am_first>{_AM_FIRST})|(?P<pm_first>{_PM_FIRST}))[_ ]?
    |[-_ T]|[_ ][^\W\d_]{{1,3}}(?:[ ]la(?:s|\(s\))?)?[_ ]|[ ]-[ ])?
    (?P<hour>\d\d|\d(?=[.]))(?P<colon>[-_.: ]?)(?P<minute>[0-5]\d)(?P=colon)(?P<second>[0-5]\d)
    (?:[-.]?(?P<fraction>\d{{3}}))?(?!\d)(?:[_ ]?(?:(?P<am>{_AM})|(?P<pm>{_PM}))(?![^\W_]))?)"""
_MONTH, _DAY = r"(?P<month>0[1-9]|1[0-2])", r"(?P<day>[0-3]\d)"
_NAMES = [
    re.compile(pattern, re.VERBOSE | re.IGNORECASE)
    for pattern in (
        # WhatsApp Image 2020-10-18 at 14.23.11, signal-2020-10-18-142311, screenshots
        rf"(?<!\d)(?P<year>\d{{4}})(?P<dash>[-_.]){_MONTH}(?P=dash){_DAY}(?:{_TIME}|(?!\d))",
        # VID_20201018_142311, IMG-20201018-WA0007. Digits amid a hash or an id are no date.
        rf"(?:^[a-z]+|_burst|(?<![^\W_]))(?P<year>19[7-9]\d|20\d\d){_MONTH}{_DAY}"
        rf"(?:{_TIME}|(?![^\W_]|[-_][0-9a-f]{{9}}))",
        # Telegram's export of a chat: photo_7@18-10-2020_14-23-11
        rf"@{_DAY}-{_MONTH}-(?P<year>\d{{4}}){_TIME}",
    )
]
# A UUID, and a stock agency's number for a picture, may happen to read as a date.
_ID = re.compile(
    r"""[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}
    | (^|[-_ ])(
        (shutter|adobe|i|big|can|think|vector)stock(photos?)?|stock-(photo|vector|image)
        |gettyimages|alamy|dreamstime|depositphotos|fotolia|123rf|pexels|pixabay|unsplash
        |freepik|vecteezy
      )([-_ ].*?)??(?<!\d)\d{8}(?![-_ T]?\d{6})
    | (?<![a-z])id[-_ ]?\d{8}(?![-_ T]?\d{6})""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMED_IN_UTC = re.compile(r"PXL_|.*\d_iOS\b")  # Pixel phones, and OneDrive's uploads
_UNIX_MILLISECONDS = re.compile(r"(?:FB_IMG_|mmexport|wx_camera_)?(1[2-9]\d{11})\.\w+$")


@dataclass(frozen=True, slots=True)
class Date:
    time: datetime
    """On a local clock, or with a zone if it is in UTC. Of a partial date, its first moment."""
    source: Source
    precision: Precision = "second"


def parse_date(text: str, source: Source) -> tuple[Date, ...]:
    """The clock time as written, whatever zone follows it. Empty if it is no date.

    Parts that are missing, blank or zero are unknown, as in `1993:00:00 12:00:00`.
    """
    if not (found := _WRITTEN.match(text)):
        return ()
    year, month, day = (int((part or "").strip() or 0) for part in found.groups()[:3])
    if not (month and day):
        return _date(source, year, month) if month else _date(source, year)
    hour, minute, second, fraction = found.groups()[3:]
    clock = [int(hour) % 24, int(minute)] if hour else []
    return _date(source, year, month, day, *clock, *_seconds(second, fraction))


def date_in_name(name: str) -> tuple[Date, ...]:
    """As messengers, phones and screenshot tools name their files."""
    # macOS stores Korean letters in pieces, and puts narrow spaces into a time.
    dates = _named(_ID.sub("/", unicodedata.normalize("NFKC", name)))
    latest = datetime.now() + _ZONES_APART
    return tuple(it for it in dates if it.time.replace(tzinfo=None) <= latest)


def _named(name: str) -> tuple[Date, ...]:
    if found := _UNIX_MILLISECONDS.match(name):
        return from_unix_time(int(found[1]) / 1000, "file_name")
    if not (found := next(filter(None, (it.search(name) for it in _NAMES)), None)):
        return ()
    day = [int(found[part]) for part in ("year", "month", "day")]
    if found["hour"]:
        hour = int(found["hour"])
        is_pm = bool(found["pm"] or found["pm_first"])
        if hour <= 12 and (is_pm or found["am"] or found["am_first"]):
            hour = hour % 12 + 12 * is_pm
        clock = hour, int(found["minute"]), *_seconds(found["second"], found["fraction"])
        if dates := _date("file_name", *day, *clock):
            return in_utc(dates) if _NAMED_IN_UTC.match(name) else dates
    return _date("file_name", *day)


def from_unix_time(seconds: float, source: Source) -> tuple[Date, ...]:
    with suppress(OverflowError, ValueError):  # `fromtimestamp` stops at 1970 on Windows
        time = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
        if seconds and _FIRST_PHOTOGRAPH <= time.year < datetime.max.year:
            return (Date(time, source),)
    return ()


def in_utc(dates: Iterable[Date]) -> tuple[Date, ...]:
    return tuple(replace(it, time=it.time.replace(tzinfo=UTC)) for it in dates)


def _seconds(whole: str | None, fraction: str | None) -> list[int]:
    return [int(whole), int((fraction or "")[:6].ljust(6, "0"))] if whole else []


def _date(source: Source, *fields: int) -> tuple[Date, ...]:
    precision = next(it for it in reversed(_PRECISIONS) if _FIELDS_KNOWN[it] <= len(fields))
    try:
        time = datetime(*fields, *(1, 1)[len(fields) - 1 :])  # type: ignore[arg-type]
    except ValueError:
        return ()
    return (Date(time, source, precision),) if time.year >= _FIRST_PHOTOGRAPH else ()


def may_be_one_moment(one: Date, other: Date) -> bool:
    """In some two time zones. A date that lacks its day may be any moment."""
    if {one.precision, other.precision} & {"year", "month"}:
        return True
    return abs(one.time.replace(tzinfo=None) - other.time.replace(tzinfo=None)) <= _ZONES_APART


def best_date(dates: Iterable[Date], position: Position | None) -> Date | None:
    """That of the most trusted source, in local time, unless another says the same more exactly."""
    best = None
    for date in sorted(dates, key=lambda date: _SOURCES.index(date.source)):
        if not best or _improves(date, best, position):
            best = date
    return best and _local(best, position)


def _improves(date: Date, best: Date, position: Position | None) -> bool:
    if best.time.tzinfo:
        return not date.time.tzinfo and _replaces_utc(date, best, position)
    if date.source in ("file_name", *_NOT_OF_CAPTURE) and best.precision in ("year", "month"):
        return False  # a print that was scanned in the year that it was taken
    known, time = _FIELDS_KNOWN[best.precision], _local(date, position).time
    is_finer = _FIELDS_KNOWN[date.precision] > known or (
        bool(time.microsecond) and not best.time.microsecond
    )
    return is_finer and time.timetuple()[:known] == best.time.timetuple()[:known]


def _replaces_utc(clock: Date, utc: Date, position: Position | None) -> bool:
    """The camera's clock tells local time better than a time zone that we look up or guess."""
    apart = abs(clock.time.replace(tzinfo=UTC) - utc.time)
    if clock.source in _NOT_OF_CAPTURE:
        return False
    if clock.precision in ("year", "month"):
        return True  # only a person writes these, and Google Photos does not read them
    if clock.precision == "day" or apart > _ZONES_APART:
        return False
    if not position or clock.source == "file_name":
        return not position
    # Any other difference than whole time zones is a correction made in Google Photos.
    return (apart.total_seconds() + _CLOCK_SLACK) % _QUARTER_HOUR <= 2 * _CLOCK_SLACK


def _local(date: Date, position: Position | None) -> Date:
    """Without a position, by this machine's time zone."""
    if not date.time.tzinfo:
        return date
    try:
        time = date.time.astimezone(_zone_at(position) if position else None)
    except (OSError, OverflowError):  # Windows knows no local time before 1970
        time = date.time
    return replace(date, time=time.replace(tzinfo=None))


def _zone_at(position: Position) -> ZoneInfo | None:
    import tzfpy  # its map takes time and memory to load, and most libraries never need it

    latitude, longitude = position
    try:
        return ZoneInfo(tzfpy.get_tz(longitude, latitude))
    except (ZoneInfoNotFoundError, ValueError):
        return None
