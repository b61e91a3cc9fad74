"""The views need nothing but SQLite, and agree with what `tagger query` lists."""

import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from tagger.actions.vocabulary import vocabulary
from tagger.catalog.tags.index import store_taught_scores
from tagger.catalog.tags.taught import remove_taught
from tagger.catalog.tags.verdicts import give_verdicts
from tests.support.catalogs import MANIFEST, add_taught, make_catalog, photo, video
from tests.support.cli import found, json_records
from tests.support.released import restore_released

ACTIONS = ["running", "walking", "walking_dog", "playing_guitar", "playing_instrument"]
SCORES = [0.01, 0.05, 0.3, 0.6, 0.9]


def rows(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return sorted(database.execute(sql))


def assert_views_agree_with_records(path):
    records = json_records()
    people = [(it["path"], n, one) for it in records for n, one in enumerate(it["people"], 1)]
    assert people
    assert rows(path, "SELECT path, person, time, x1, y1, x2, y2, score FROM library_people") == (
        sorted((file, n, one.get("time"), *one["box"], one["score"]) for file, n, one in people)
    )
    assert rows(path, "SELECT path, person, action, score FROM library_person_scores") == sorted(
        (file, n, *it) for file, n, one in people for it in one["scores"].items() if it[1] >= 0.05
    )
    assert rows(path, "SELECT path, person, action, score, source FROM library_person_tags") == (
        sorted((file, n, *tag.values()) for file, n, one in people for tag in one["tags"])
    )
    assert rows(path, "SELECT path, action, score, source FROM library_tags") == sorted(
        (it["path"], *tag.values()) for it in records for tag in it["tags"]
    )


def test_the_views_follow_models_teaching_and_verdicts():
    dice = random.Random(0)
    entries = [
        photo(
            f"{n}.jpg", people=[{it: dice.choice(SCORES) for it in ACTIONS} for _ in range(n % 3)]
        )
        for n in range(20)
    ]
    entries.append(video("v.mov", ("running", 0, 2, 0.9), ("walking_dog", 4, 6, 0.6)))
    strict = replace(MANIFEST, version="2", thresholds=dict.fromkeys(MANIFEST.actions, 0.7))
    make_catalog(*entries)
    with make_catalog(*entries[:8], manifest=strict) as catalog:
        assert_views_agree_with_records(catalog.path)
        taught = {n + 1: [dice.choice(SCORES) for _ in range(n % 3)] for n in range(20)}
        add_taught(catalog, "it's_mine", taught)
        for _ in range(60):
            n = dice.randrange(21)
            person, said = dice.choice([None, *range(n % 3)]), dice.choice([True, False, None])
            give_verdicts(catalog, dice.choice([*ACTIONS, "it's_mine"]), [n + 1], said, person)
        assert_views_agree_with_records(catalog.path)
        with catalog.write() as connection:
            remove_taught(connection, "it's_mine")
        assert_views_agree_with_records(catalog.path)


def test_a_released_catalog_gets_the_views_without_a_scan(tmp_path):
    assert_views_agree_with_records(restore_released(tmp_path / "library"))


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
def test_the_shell_lists_verdicts():
    with make_catalog(photo("a.jpg", people=[{"running": 0.9}, {}])) as catalog:
        give_verdicts(catalog, "running", [1], False, 0)
        give_verdicts(catalog, "skiing", [1], True)
    sql = """SELECT path, action, verdict, x1, y2, abs(julianday(given) - julianday()) < 0.01
        FROM library_verdicts ORDER BY action"""
    shell = subprocess.run(["sqlite3", "-readonly", catalog.path, sql], capture_output=True)
    assert shell.stdout.decode().splitlines() == [
        "/photos/a.jpg|running|rejected|0.0625|0.875|1",
        "/photos/a.jpg|skiing|confirmed|||1",
    ]


def test_a_taught_action_outranks_a_later_built_in_one_of_its_name():
    assert vocabulary()["walking_dog"].implies == "walking"
    earlier = replace(MANIFEST, version="0", thresholds={"running": 0.5})
    with make_catalog(photo("mine.jpg", people=[{}]), manifest=earlier) as catalog:
        add_taught(catalog, "walking_dog", {1: [0.8]})
        make_catalog(
            photo("mine.jpg", walking_dog=0.1),
            photo("other.jpg", walking_dog=0.9),
            video("other.mov", ("walking_dog", 0, 2, 0.9)),
        )
        with catalog.write() as connection:
            store_taught_scores(connection, "walking_dog", {1: [0.8]})
        assert found("--action", "walking_dog") == ["mine.jpg"]
        assert found("--action", "walking_dog", "--min-score", 0.01) == ["mine.jpg"]
        assert found("--action", "walking") == []
        assert_views_agree_with_records(catalog.path)
        with catalog.write() as connection:
            remove_taught(connection, "walking_dog")
        assert sorted(found("--action", "walking")) == ["other.jpg", "other.mov"]
        assert_views_agree_with_records(catalog.path)
