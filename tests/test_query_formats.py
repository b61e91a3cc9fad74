import csv
import io
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tagger as api
from tests.support.catalogs import ACTIONS, add_taught, make_catalog, photo, video
from tests.support.cli import COMMAND, found, json_records, tagger, write_settings

ODD_NAMES = [
    "[red]a[/red].jpg",
    "é 😀.jpg",
    "two\nlines.jpg",
    "\x1b[2J.jpg",
    os.fsdecode(b"\xe9.jpg"),
]


def test_the_json_record_has_the_documented_fields():
    make_catalog(
        photo(
            "a.jpg", riding_horse=0.99, objects=["horse"], taken="2023-10-31T11:44:43", camera="X"
        )
    )
    [record] = json_records()
    tags = [{"action": "riding_horse", "score": 0.99, "source": "model"}]
    scores = record.pop("scores")
    assert (len(scores), scores["riding_horse"], scores["running"]) == (len(ACTIONS), 0.99, 0)
    head = {"line": [0.2, 0.1, 0.2, 0.2], "box": [0.15, 0.1, 0.25, 0.2], "score": 0.9}
    assert record == {
        "path": "/photos/a.jpg",
        "kind": "photo",
        "width": 400,
        "height": 300,
        "duration": None,
        "taken": "2023-10-31T11:44:43",
        "taken_source": None,
        "taken_precision": None,
        "labels": [],
        "description": None,
        "camera": "X",
        "latitude": None,
        "longitude": None,
        "place": None,
        "rating": None,
        "keywords": [],
        "names": [],
        "quality": None,
        "stack": None,
        "tags": tags,
        "people": [
            {
                "name": None,
                "box": [0.125, 0.125, 0.875, 0.875],
                "score": 0.99,
                "tags": tags,
                "scores": scores,
                "parts": {"head": head},
                "objects": [0],
            }
        ],
        "objects": [{"name": "horse", "box": [0.25, 0.5, 0.75, 1.0], "score": 0.9}],
        "segments": [],
    }


def test_a_video_says_when_in_every_format():
    segments = ("riding_horse", 724, 810, 0.9), ("running", 10, 12, 0.2)
    make_catalog(video("holiday.mov", *segments, duration=1000, objects=["horse"]))
    [record] = json_records()
    assert record["segments"] == [
        {"action": "riding_horse", "start": 724, "end": 810, "score": 0.9, "time": 767}
    ]
    assert [(it["time"], it["objects"]) for it in record["people"]] == [(11, [0]), (767, [1])]
    assert [it["time"] for it in record["objects"]] == [11, 767]
    assert "12:04 to 13:30" in tagger("query", "--format", "table").stdout
    assert "riding_horse 724.0-810.0" in tagger("query", "--format", "csv").stdout
    shown = tagger("show", "/photos/holiday.mov").stdout
    assert re.search(r"riding_horse +\[\.{20,}#{2,6}\.{5,12}\]  12:04 to 13:30", shown)
    assert len(json_records("--action", "running", "--min-score", 0.2)[0]["segments"]) == 2


def test_odd_names_reach_scripts_exactly_and_terminals_harmlessly():
    make_catalog(*(photo(name, running=0.9, camera="\x1b[31m") for name in ODD_NAMES))
    paths = sorted(f"/photos/{name}" for name in ODD_NAMES)
    assert sorted(tagger("query", "-0").stdout.split("\0")[:-1]) == paths
    assert sorted(record["path"] for record in json_records()) == paths
    table = tagger("query", "--format", "table").stdout_bytes.decode()
    assert len(table.splitlines()) == 1 + len(ODD_NAMES)
    for shown in ("[red]a[/red].jpg", "é 😀.jpg", "two\\nlines.jpg", "\\x1b[2J.jpg", "\\xe9.jpg"):
        assert shown in table
    for path in paths:
        result = tagger("show", path)
        assert result.exit_code == 0
        assert "\x1b" not in result.stdout_bytes.decode()


def test_csv_opens_in_a_spreadsheet_and_runs_no_formula():
    make_catalog(
        photo("=1+1.jpg", camera="=cmd()", keywords=["@a", "x"], latitude=-33.9, longitude=-70.6),
        photo('b;=2, "é".jpg', camera="+1"),
    )
    output = tagger("query", "--format", "csv", "--sort", "path").stdout_bytes
    assert output.startswith(b"\xef\xbb\xbfpath,")
    first, second = csv.DictReader(io.StringIO(output.decode("utf-8-sig"), newline=""))
    assert (first["path"], first["camera"]) == ("/photos/=1+1.jpg", "'=cmd()")
    assert (first["keywords"], first["latitude"]) == ("'@a; x", "-33.9")
    assert (second["path"], second["camera"]) == ('/photos/b;\'=2, "é".jpg', "'+1")


def test_no_match_is_no_error_and_an_empty_catalog_says_what_to_do():
    result = tagger("query")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "tagger scan" in result.stderr
    make_catalog(photo("a.jpg"))
    result = tagger("query", "--action", "running", "--format", "csv")
    assert (result.exit_code, len(result.lines), result.stderr) == (0, 1, "")


def test_a_closed_pipe_ends_quietly():
    make_catalog(*(photo(f"{number}.jpg", running=0.9) for number in range(100)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "query", "--format", "jsonl"], **pipes) as process:
        assert process.stdout.readline().startswith(b"{")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_table():
    make_catalog(photo("a.jpg", running=0.9))
    terminal, side = os.openpty()
    subprocess.run([*COMMAND, "query"], stdout=side, check=True)
    os.close(side)
    with open(terminal, "rb") as screen:  # noqa: PTH123
        assert screen.readline().split() == [b"TAKEN", b"ACTIONS", b"FILE"]


def test_show_numbers_the_people_and_says_who_does_what():
    people = [{"riding_horse": 0.9}, {"photographing": 0.8, "waving": 0.3}]
    make_catalog(photo("a.jpg", people=people, objects=["horse"]))
    lines = tagger("show", "/photos/a.jpg").lines
    assert "Person 1 (left): riding_horse 0.90" in lines
    assert "Person 2 (right): photographing 0.80" in lines
    assert "  not tagged: waving 0.30" in lines
    result = tagger("show", "/photos/other.jpg")
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: /photos/other.jpg: there is no such file\n",
    )


def test_actions_lists_every_action_with_its_count():
    with make_catalog(photo("a.jpg", playing_guitar=0.9), photo("b.jpg", smoking=0.9)) as catalog:
        add_taught(catalog, "curling", {1: [0.9], 2: [0.9]})
    write_settings("actions.smoking.enabled = false")
    rows = {line.split()[0]: line.split()[1:3] for line in tagger("actions").lines[1:]}
    assert len(rows) == len(ACTIONS) + 1
    assert (rows["curling"], rows["playing_instrument"]) == (["2", "0.50"], ["1", "0.50"])
    assert rows["smoking"] == ["0", "off"]


def test_the_sql_views_agree_with_queries():
    catalog = make_catalog(
        photo("a.jpg", walking_dog=0.9, smoking=0.8, keywords=["Emma"], objects=["dog"]),
        photo("b.jpg", playing_guitar=0.6, playing_violin=0.7, cutting_vegetables=0.5, running=0.4),
        video("c.mov", ("skiing", 1, 5, 0.75), ("skiing", 7, 9, 0.2), ("running", 3, 4, 0.9)),
    )
    tagger("reject", "smoking", "/photos/a.jpg")
    tagger("reject", "running", "/photos/c.mov")
    tagger("confirm", "eating", "/photos/a.jpg")
    with catalog:
        add_taught(catalog, "bowling", {2: [0.6]})
    tags = sorted((it["path"], *tag.values()) for it in json_records() for tag in it["tags"])
    with closing(sqlite3.connect(catalog.path)) as database:

        def rows(columns, view):
            return sorted(database.execute(f"SELECT {columns} FROM {view}"))

        assert rows("path, action, score, source", "library_tags") == tags
        assert rows("action, start, end", "library_segments") == [("skiing", 1, 5)]
        assert rows("path, keyword", "library_keywords") == [("/photos/a.jpg", "Emma")]
        assert rows("path, object", "library_objects") == [("/photos/a.jpg", "dog")]
        assert rows("count(*), max(taken)", "library") == [(3, None)]


def test_a_script_queries_with_the_same_filters():
    make_catalog(photo("a.jpg", swimming=0.9, taken="2024-05-01"), photo("b.jpg", swimming=0.9))
    with api.open_catalog() as catalog:
        [record] = api.query(catalog, action="swimming", after="2024")
    assert (record.path, record.tags[0].action) == (Path("/photos/a.jpg"), "swimming")
    assert found("--action", "swimming", "--after", 2024) == [record.path.name]
