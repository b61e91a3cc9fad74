"""The tables that Apple's export of iCloud Photos puts into each folder of photos."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tagger.media.dates import Date, in_utc, parse_date
from tagger.media.kinds import LIVE_PHOTO_SECONDS, kind_of
from tagger.media.partial_metadata import PartialMetadata

_NAME = re.compile(r"Photo Details.*\.csv", re.IGNORECASE)  # a long table goes on in `-1`, `-2`
_FILE, _TAKEN = "imgname", "originalcreationdate"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Sunday May 12,2019 11:20 AM GMT. `strptime` would expect the months in this machine's language.
_DATE = re.compile(
    rf"({'|'.join(_MONTHS)})\w* (\d\d?), ?(\d{{4}}) (\d\d?):(\d\d)\s?([ap])m (?:gmt|utc)$"
)
_TABLES_KEPT = 128


def is_photo_details(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


class _Row(NamedTuple):
    name: str
    taken: str
    is_hidden: bool
    is_deleted: bool


def read_photo_details(
    paths: Iterable[Path], name: str, duration: float | None, problems: dict[str, str]
) -> PartialMetadata:
    """Cameras reuse names. Where their dates differ, none is known to be that of `name`."""
    name = unicodedata.normalize("NFC", name)
    of_shot: list[_Row] = []
    for path in paths:
        try:
            status = path.stat()
            table = _table(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError as error:
            table = str(error.strerror)
        if isinstance(table, str):
            problems[path.name] = table
        else:
            of_shot += table.get(_shot(name), ())
    rows = [it for it in of_shot if it.name == name]
    dates = {it.taken for it in rows}
    if not rows and kind_of(name) == "video" and (duration or 0) <= LIVE_PHOTO_SECONDS:
        rows = of_shot  # A Live Photo's clip stays out with its photo.
    return PartialMetadata(_dates(*dates) if len(dates) == 1 else (), withheld=_withheld(rows))


def _withheld(rows: list[_Row]) -> str | None:
    """Among namesakes, showing a hidden photo is worse than leaving out another."""
    if any(it.is_hidden for it in rows):
        return "hidden in iCloud Photos"
    return "deleted in iCloud Photos" if rows and all(it.is_deleted for it in rows) else None


def _shot(name: str) -> str:
    return name.rpartition(".")[0].removesuffix("_HEVC")


@lru_cache(_TABLES_KEPT)
def _table(path: Path, _stamp: object) -> dict[str, list[_Row]] | str:
    """The rows of each shot. Or else what is wrong with the table."""
    table = defaultdict(list)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = file.readline().lower()
            separator = max(",;\t", key=header.count)  # a spreadsheet may have saved it
            columns = [it.strip(' "\r\n') for it in header.split(separator)]
            if not {_FILE, _TAKEN} <= set(columns):
                return "its first line does not name the columns imgName and originalCreationDate"
            rows = csv.DictReader(
                file, columns, restval="", delimiter=separator, skipinitialspace=True
            )
            for row in rows:
                taken = " ".join(row[_TAKEN].lower().split())
                name = unicodedata.normalize("NFC", row[_FILE].strip())
                flags = (row.get(it, "").strip().lower() == "yes" for it in ("hidden", "deleted"))
                table[_shot(name)].append(_Row(name, taken, *flags))
    except (csv.Error, UnicodeError) as error:
        return f"not a CSV file in UTF-8: {error}"
    return table


def _dates(text: str) -> tuple[Date, ...]:
    if not (found := _DATE.search(text)):
        return ()
    month, day, year, hour, minute, half = found.groups()
    hour = int(hour) % 12 + 12 * (half == "p")
    return in_utc(parse_date(f"{year}-{_MONTHS.index(month) + 1}-{day} {hour}:{minute}", "icloud"))
