import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.analysis.results import Moment
from tagger.catalog.database import open_catalog
from tagger.catalog.pictures.store import rescore_picture, store_picture
from tagger.catalog.storage import connections
from tagger.catalog.storage.errors import CatalogError
from tagger.catalog.storage.packing import pack_scene, unpack_scene
from tagger.catalog.tags.verdicts import give_verdicts
from tagger.geometry import Box, Line
from tagger.scene import (
    CROP_SIZE,
    EMBEDDING_SIZE,
    OBJECTS,
    PARTS,
    CropFeatures,
    Object,
    Part,
    Person,
    Scene,
)
from tests.support.catalogs import MANIFEST, Entry, add_taught, make_catalog, photo
from tests.support.cli import COMMAND, found, json_records, tagger

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture
def path():
    return Path(os.environ["TAGGER_CATALOG"])


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def folder_state(path):
    return {it.name: (it.read_bytes(), it.stat().st_mtime_ns) for it in path.parent.iterdir()}


@posix_only
def test_only_its_owner_can_read_a_catalog(tmp_path):
    with open_catalog(tmp_path / "new ?#% é" / "catalog.sqlite") as catalog, catalog.write():
        made = [catalog.path.parent, *catalog.path.parent.iterdir()]
        assert Path(f"{catalog.path}-wal") in made
        assert [it for it in made if it.stat().st_mode & 0o077] == []


def test_the_option_beats_the_variable(tmp_path):
    make_catalog(photo("a.jpg"))
    make_catalog(photo("b.jpg"), path=tmp_path / "other.sqlite")
    assert tagger("--catalog", tmp_path / "other.sqlite", "query").lines == ["/photos/b.jpg"]


def test_many_may_create_one_catalog_at_once_and_no_lock_stays(path):
    def catalog_id(_):
        with open_catalog() as catalog:
            return catalog.id

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(catalog_id, range(4)))) == 1
    assert list(path.parent.glob("*lock*")) == []


@pytest.mark.parametrize("kind", ["text", "sqlite", "sqlite in use", "newer"])
def test_a_foreign_or_newer_file_is_refused_and_left_untouched(path, kind, tmp_path):
    if kind == "text":
        path.write_text("my notes")
    elif kind == "newer":
        make_catalog(photo("a.jpg"))
        run_sql(path, "UPDATE alembic_version SET version_num = '9999'")
    elif kind == "sqlite":
        run_sql(path, "CREATE TABLE alembic_version (version_num)")
    else:
        with closing(sqlite3.connect(tmp_path / "db")) as database:
            database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
            for suffix in ("", "-wal"):
                shutil.copy(tmp_path / f"db{suffix}", f"{path}{suffix}")
    before = folder_state(path)
    result = tagger("query")
    assert result.exit_code == 1
    assert str(path) in result.stderr
    assert ("newer version" if kind == "newer" else "not a tagger catalog") in result.stderr
    assert folder_state(path) == before


def test_a_damaged_catalog_is_called_damaged(path):
    make_catalog(photo("a.jpg"))
    os.truncate(path, 10_000)
    assert "the catalog is damaged" in tagger("query").stderr


def test_a_catalog_on_a_network_share_is_refused(path, monkeypatch):
    share = SimpleNamespace(mountpoint=str(path.parent), fstype="nfs4", opts="rw")
    mounts = [*psutil.disk_partitions(all=True), share]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert "network share" in tagger("query").stderr
    assert not path.exists()


def test_a_locked_catalog_can_be_read_and_a_writer_is_told_why_it_waited(path, monkeypatch):
    make_catalog(photo("a.jpg"))
    monkeypatch.setattr(connections, "LOCK_TIMEOUT", 0.05)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert found() == ["a.jpg"]
        result = tagger("confirm", "running", "/photos/a.jpg")
    assert result.exit_code == 1
    assert "another program has locked the catalog" in result.stderr


def test_a_full_disk_is_named_and_loses_nothing():
    catalog = make_catalog(photo("a.jpg", running=0.9))
    with catalog, pytest.raises(CatalogError, match="disk is full"), catalog.write() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        for number in range(500):
            store_picture(connection, photo(f"{number}.jpg", running=0.9).analysis, MANIFEST)
    assert found("--action", "running") == ["a.jpg"]


@posix_only
def test_a_catalog_that_cannot_be_written_whole_is_not_left_half_made(path):
    result = subprocess.run(
        ["sh", "-c", 'ulimit -f 40; exec "$@"', "-", *COMMAND, "query"],
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "full" in result.stderr) == (1, True), result.stderr
    assert [it.name for it in path.parent.iterdir() if it.stat().st_size] == []


numbers = st.floats(-2, 2, width=32)
boxes = st.builds(Box, numbers, numbers, numbers, numbers)
parts = st.builds(Part, boxes.map(lambda box: Line(*box)), boxes, numbers)
indexes = st.lists(st.integers(0, 99), max_size=3).map(tuple)
part_maps = st.dictionaries(st.sampled_from(PARTS), parts, max_size=2)
people = st.lists(
    st.builds(Person, boxes, numbers, part_maps, indexes, st.none(), st.none()), max_size=3
)
objects = st.lists(st.builds(Object, st.sampled_from(OBJECTS), boxes, numbers), max_size=3)


@given(
    st.builds(Scene, numbers, people.map(tuple), objects.map(tuple), st.none(), st.integers(0, 3))
)
def test_a_scene_comes_back_as_it_was_stored(scene):
    assert unpack_scene(pack_scene(scene)) == scene


def test_a_new_action_model_needs_no_pixels_and_keeps_what_the_user_made():
    model = SimpleNamespace(
        manifest=replace(MANIFEST, version="2", thresholds={"skiing": 0.3, "smoking": 0.3}),
        score=lambda scene: np.full((len(scene.people), 2), 0.4, np.float32),
    )
    with make_catalog(photo("a.jpg", running=0.9)) as catalog:
        add_taught(catalog, "bowling", {1: [0.8]})
        give_verdicts(catalog, "smoking", [1], False)
        with catalog.write() as connection:
            rescore_picture(connection, 1, model)
    [record] = json_records("--action", "skiing", "--action", "bowling", "--without", "running")
    assert [tag["action"] for tag in record["tags"]] == ["bowling", "skiing"]


def test_a_typical_photo_takes_under_8_kb_with_200_actions():
    random = np.random.default_rng(0)
    manifest = replace(MANIFEST, thresholds={f"action_number_{n}": 0.5 for n in range(200)})
    box = Box(0.1, 0.2, 0.3, 0.4)
    pose = dict.fromkeys(PARTS, Part(Line(*box), box, 0.9))

    def entry(number):
        count = random.integers(1, 6) if number % 10 < 7 else 0
        crop = CropFeatures(*(random.bytes(CROP_SIZE) for _ in CropFeatures._fields))
        people = [Person(box, 0.9, {}, (0,), random.bytes(EMBEDDING_SIZE))] * count
        cropped = random.choice([1, 2, 3], p=[0.4, 0.35, 0.25])
        people[:cropped] = [replace(it, parts=pose, crop=crop) for it in people[:cropped]]
        objects = tuple(Object(name, box, 0.9) for name in OBJECTS[:3])
        scene = Scene(1.5, tuple(people), objects, random.bytes(EMBEDDING_SIZE))
        scores = (random.random((count, 200)) ** 20 / 25).astype(np.float32)
        scores[:, number % 199 :][:, :2] = 0.3
        made = photo(f"2024/Summer holiday/IMG_{number:04}.jpg", taken="2024-07-01")
        moments = (Moment(None, scene, scores),)
        return Entry(made.name, replace(made.analysis, moments=moments, actions=manifest.actions))

    empty = make_catalog(entry(9), manifest=manifest).path.stat().st_size
    full = make_catalog(*map(entry, range(10, 310)), manifest=manifest).path.stat().st_size
    assert 5000 < (full - empty) / 300 < 8000
