import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from tagger.actions.vocabulary import vocabulary
from tagger.catalog.database import open_catalog
from tagger.catalog.storage import tables, upgrade
from tests.support.catalogs import make_catalog, photo
from tests.support.cli import found, json_records, tagger
from tests.support.released import restore_released


@pytest.fixture
def released(tmp_path):
    return restore_released(tmp_path / "library")


@pytest.fixture
def add_revision(tmp_path, monkeypatch):
    """Makes this a later version of tagger, with one more revision."""

    def add(body):
        migrations = shutil.copytree(upgrade.MIGRATIONS, tmp_path / "migrations")
        (migrations / "versions" / "next.py").write_text(
            "from alembic import op\nfrom sqlalchemy import *\n"
            "from tagger.migrations.alter import alter_table\n"
            f"revision, down_revision = 'next', '{tables.REVISION}'\n"
            f"def upgrade():{body}"
        )
        monkeypatch.setattr(upgrade, "MIGRATIONS", migrations)
        monkeypatch.setattr(tables, "REVISION", "next")

    return add


def rows(path, sql):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql).fetchall()


def schema(path):
    """All that defines the tables, whatever the order of their columns."""
    facts = set()
    for table, sql in rows(path, "SELECT name, sql FROM sqlite_master WHERE type = 'table'"):
        sql = " ".join(sql.split())
        clauses = re.findall(r"AUTOINCREMENT|WITHOUT ROWID|\w+ \w+ GENERATED .*?\) STORED", sql)
        columns = [it[1:] for it in rows(path, f"PRAGMA table_xinfo({table})")]
        keys = [it[2:] for it in rows(path, f"PRAGMA foreign_key_list({table})")]
        unique = [
            tuple(it[2] for it in rows(path, f"PRAGMA index_info({name})"))
            for _, name, _, origin, _ in rows(path, f"PRAGMA index_list({table})")
            if origin == "u"
        ]
        facts |= {(table, fact) for fact in (*clauses, *columns, *keys, *unique)}
    indexes = rows(path, "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL")
    return facts | {" ".join(sql.split()) for (sql,) in indexes}


def test_the_revisions_lead_to_the_tables_of_a_new_catalog(released, tmp_path):
    first = tmp_path / "first.sqlite"
    with closing(sqlite3.connect(first)) as database:
        database.executescript((upgrade.MIGRATIONS / "initial.sql").read_text())
    assert schema(first) == schema(released)
    for path in (released, tmp_path / "new.sqlite"):
        open_catalog(path).close()
        assert rows(path, "SELECT * FROM alembic_version") == [(tables.REVISION,)]
    assert schema(released) == schema(tmp_path / "new.sqlite")


def test_a_released_catalog_opens_whole(released):
    tags = {
        Path(it["path"]).name: {tag["action"]: tag["source"] for tag in it["tags"]}
        for it in json_records()
    }
    telescope = {"looking_through_telescope": "model"}
    assert tags == {
        "cameraman.jpg": telescope,
        "clip.mp4": telescope,
        "astronaut.jpg": {"space_flight": "taught"},
        "pair.jpg": telescope | {"playing_guitar": "user", "playing_instrument": "user"},
        "cat.jpg": {"smoking": "user"},
    }
    filters = "--keyword tripod --rating 4 --camera r6 --after 2021 --near 52.5,13.25"
    assert found(*filters.split()) == ["cameraman.jpg"]
    assert rows(released, "SELECT count(*) FROM taught_examples") == [(5,)]
    assert rows(released, "SELECT count(*) FROM library_tags") == [(7,)]
    assert rows(released, "PRAGMA foreign_key_check") == []


def test_a_revision_can_alter_any_table(released, add_revision):
    records, before = json_records(), schema(released)
    rows(released, "UPDATE sqlite_sequence SET seq = 70")
    rows(released, 'CREATE VIEW "my view" AS SELECT count(*) FROM library_tags')
    add_revision("""
    for name in ("pictures", "scores", "files"):
        with alter_table(name) as table:
            table.add_column(Column("note", Integer, nullable=False, server_default="5"))
    with alter_table("files", Column("twice", Integer, Computed("2 * mark", True))) as table:
        table.alter_column("note", new_column_name="mark", nullable=True)
    for name in ("pictures", "scores"):
        with alter_table(name) as table:
            table.drop_column("note")
    """)
    assert json_records() == records
    assert before <= schema(released)
    assert len(schema(released) - before) == 3  # two columns, and the formula of one
    assert rows(released, "SELECT DISTINCT twice FROM files") == [(10,)]
    assert rows(released, "SELECT DISTINCT seq FROM sqlite_sequence") == [(70,)]
    assert rows(released, 'SELECT * FROM "my view"') == [(7,)]
    assert rows(released, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("fails", [False, True])
def test_an_upgrade_copies_the_catalog_first_and_is_all_or_nothing(add_revision, fails):
    path = make_catalog(photo("a.jpg", running=0.9)).path
    add_revision(f"""
    op.execute("UPDATE files SET width = 7")
    op.execute("{"nonsense" if fails else "SELECT 1"}")
    """)
    result = tagger("query", "--format", "jsonl")
    if fails:
        assert (result.exit_code, "cannot upgrade" in result.stderr) == (1, True)
        assert rows(path, "SELECT width FROM library") == [(400,)]
    else:
        assert json.loads(result.stdout)["width"] == 7
    [copy] = path.parent.glob("*.backup")
    assert rows(copy, "SELECT width FROM library") == [(400,)]


def test_a_change_to_the_vocabulary_needs_no_revision(monkeypatch):
    path = make_catalog(photo("a.jpg", walking_dog=0.9), photo("b.jpg", walking_dog=0.8)).path
    words = vocabulary()
    monkeypatch.setitem(
        words, "strolling", replace(words["smoking"], name="strolling", stanford40=None)
    )
    assert tagger("reject", "strolling", "/photos/b.jpg").exit_code == 0
    monkeypatch.setitem(words, "walking", replace(words["walking"], implies="strolling"))
    assert found("--action", "strolling") == found("--action", "walking_dog") == ["a.jpg"]
    assert sorted(rows(path, "SELECT file_id, action FROM library_tags")) == [
        (1, "strolling"),
        (1, "walking"),
        (1, "walking_dog"),
    ]
