"""The tables that Apple's export of iCloud Photos puts into each folder of photos."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from tagger.media.dates import Date, in_utc, parse_date
from tagger.media.partial_metadata import PartialMetadata

SUFFIX = ".csv"

_NAME = re.compile(r"Photo Details.*\.csv", re.IGNORECASE)  # a long table goes on in `-1`, `-2`
_FILE, _TAKEN, _DELETED = "imgname", "originalcreationdate", "deleted"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Sunday May 12,2019 11:20 AM GMT. `strptime` would expect the months in this machine's language.
_DATE = re.compile(
    rf"({'|'.join(_MONTHS)})\w* (\d\d?), ?(\d{{4}}) (\d\d?):(\d\d)\s?([ap])m (?:gmt|utc)$"
)
_TABLES_KEPT = 128


def is_photo_details(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def read_photo_details(
    paths: Iterable[Path], name: str, problems: dict[str, str]
) -> PartialMetadata:
    """Cameras reuse names. Where rows differ, none is known to be that of the file `name`."""
    rows: set[tuple[str, bool]] = set()
    for path in paths:
        try:
            status = path.stat()
            table = _table(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError as error:
            table = str(error.strerror)
        if isinstance(table, str):
            problems[path.name] = table
        else:
            rows.update(table.get(unicodedata.normalize("NFC", name), ()))
    if len(rows) != 1:
        return PartialMetadata()
    ((taken, is_deleted),) = rows
    return PartialMetadata(_dates(taken), trashed=is_deleted)


@lru_cache(_TABLES_KEPT)
def _table(path: Path, _stamp: object) -> dict[str, list[tuple[str, bool]]] | str:
    """By file name, each row's date and whether it was deleted. Or else what is wrong with it."""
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
                is_deleted = row.get(_DELETED, "").strip().lower() == "yes"
                table[unicodedata.normalize("NFC", row[_FILE].strip())].append((taken, is_deleted))
    except (csv.Error, UnicodeError) as error:
        return f"not a CSV file in UTF-8: {error}"
    return table


def _dates(text: str) -> tuple[Date, ...]:
    if not (found := _DATE.search(text)):
        return ()
    month, day, year, hour, minute, half = found.groups()
    hour = int(hour) % 12 + 12 * (half == "p")
    return in_utc(parse_date(f"{year}-{_MONTHS.index(month) + 1}-{day} {hour}:{minute}", "icloud"))
