"""Folders as Apple's export of iCloud Photos leaves them."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from tagger.media.dates import Date
from tagger.media.sidecars import read_sidecars
from tests.support.cli import json_records
from tests.support.library import listed, put, scan

HEADER = "imgName,fileChecksum,favorite,hidden,deleted,originalCreationDate,viewCount,importDate"
SUNDAY = "Sunday May 12,2019 11:20 AM GMT"
TABLE = "Photo Details.csv"


def row(name, taken=SUNDAY, hidden="no", deleted="no"):
    return f'{name},AAAA,no,{hidden},{deleted},"{taken}",3,"Monday May 13,2019 8:02 AM GMT"'


def table(path, *rows, encoding="utf-8"):
    return put(path, "\r\n".join([HEADER, *rows, ""]).encode(encoding)).name


def here(*fields):
    return datetime(*fields, tzinfo=UTC).astimezone().replace(tzinfo=None)


def test_photos_without_a_date_get_that_of_their_folders_tables(library):
    for name in ("a.jpg", "b.jpg", "twice.jpg", "Other/a.jpg"):
        put(library / name)
    table(library / TABLE, row("a.jpg"), row("twice.jpg"))
    scan(library)
    later = "Friday October 06,2023 12:05\N{NARROW NO-BREAK SPACE}AM GMT"
    table(library / "Photo Details-1.csv", row("b.jpg", later), row("twice.jpg", later))
    assert scan(library).outcomes["analysed"] == 0
    records = {Path(it["path"]).relative_to(library).as_posix(): it for it in json_records()}
    assert {name: it["taken"] for name, it in records.items()} == {
        "a.jpg": here(2019, 5, 12, 11, 20).isoformat(),
        "b.jpg": here(2023, 10, 6, 0, 5).isoformat(),
        "twice.jpg": None,
        "Other/a.jpg": None,
    }
    assert records["a.jpg"]["taken_source"] == "icloud"


def test_the_table_gives_local_time_and_leaves_a_cameras_date(tmp_path):
    names = [table(tmp_path / TABLE, row("Zoë.jpg"), encoding="utf-8-sig")]
    path = tmp_path / "Zoe\N{COMBINING DIAERESIS}.jpg"
    assert read_sidecars(path, names, None, (35.68, 139.69)).taken == datetime(2019, 5, 12, 20, 20)
    assert read_sidecars(path, names, Date(datetime(2011, 1, 1), "exif")).taken is None


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_table_that_a_spreadsheet_has_saved_says_the_same(tmp_path, separator):
    lines = ["IMGNAME|originalCreationDate ", f"a.jpg|{SUNDAY}"]
    put(tmp_path / TABLE, "\n".join(lines).replace("|", separator).encode())
    assert read_sidecars(tmp_path / "a.jpg", [TABLE]).taken == here(2019, 5, 12, 11, 20)


def test_hidden_and_deleted_photos_stay_out_and_are_counted(library):
    for number, name in enumerate("abc"):
        put(library / f"{name}.jpg", number)
    scan(library)
    table(library / TABLE, row("a.jpg"), row("b.jpg", deleted="yes"), row("c.jpg", hidden="yes"))
    assert scan(library).skipped == {"deleted in iCloud Photos": 1, "hidden in iCloud Photos": 1}
    assert listed(library) == {"a.jpg": 0}
    table(library / TABLE, row("a.jpg"), row("b.jpg"), row("c.jpg"))
    scan(library)
    assert len(listed(library)) == 3


@pytest.mark.parametrize(
    ("name", "duration", "stays_out"),
    [
        ("live.MOV", 2.9, True),
        ("live_HEVC.MOV", 2.9, True),
        ("live.MOV", 60, False),
        ("live.PNG", None, False),
        ("one hidden.jpg", None, True),
        ("one deleted.jpg", None, False),
        ("both deleted.jpg", None, True),
    ],
)
def test_what_stays_out_among_namesakes(tmp_path, name, duration, stays_out):
    later = "Monday May 13,2019 8:02 AM GMT"
    rows = [row("live.HEIC", hidden="yes")]
    rows += [row("one hidden.jpg"), row("one hidden.jpg", later, hidden="yes")]
    rows += [row("one deleted.jpg"), row("one deleted.jpg", later, deleted="yes")]
    rows += [row("both deleted.jpg", it, deleted="yes") for it in (SUNDAY, later)]
    said = read_sidecars(tmp_path / name, [table(tmp_path / TABLE, *rows)], duration=duration)
    assert (bool(said.withheld), said.taken) == (stays_out, None)


@pytest.mark.parametrize("data", [HEADER.encode("utf-16"), row("a.jpg").encode(), b""])
def test_a_table_that_cannot_be_read_is_named(tmp_path, data):
    put(tmp_path / TABLE, data)
    assert list(read_sidecars(tmp_path / "a.jpg", [TABLE]).problems) == [TABLE]
