import inspect
import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from tagger import analyse_many
from tagger.library.reports import Finished
from tagger.media.formats.heif_items import primary_item
from tests.support.cli import found, json_records, tagger
from tests.support.library import (
    FAULTY_DECODER,
    PROGRAM_FAULTS,
    eventually,
    failures,
    has_ended,
    in_namespace,
    listed,
    put,
    put_video,
    run,
    scan,
    sql,
    status,
    with_site_module,
)
from tests.support.pictures import astronaut, encoded
from tests.support.released import restore_released


@pytest.fixture
def faulty_decoder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", with_site_module(tmp_path, FAULTY_DECODER)["PYTHONPATH"])


def has_hung():
    return Path(os.environ["TAGGER_CATALOG"] + ".hung").exists()


def test_a_decoder_that_crashes_costs_that_one_file(library, faulty_decoder):
    photos = {f"{number}.jpg": number for number in range(5)}
    for name, number in photos.items():
        put(library / name, number)
    put(library / "crash.jpg", 5)
    scan(library)
    assert listed(library) == photos
    assert failures() == {"crash.jpg": "it crashed the decoder (Segmentation fault)"}
    assert not scan(library).outcomes


SLOW_TO_LOAD = """
import time

def delay(event, arguments):
    if event == "import" and arguments[0] == "tagger.analysis.analyser":
        time.sleep(0.5)

sys.addaudithook(delay)
"""


def test_files_that_crash_while_the_networks_load_stop_nothing(tmp_path, monkeypatch):
    slow = with_site_module(tmp_path, FAULTY_DECODER + SLOW_TO_LOAD)
    monkeypatch.setenv("PYTHONPATH", slow["PYTHONPATH"])
    *errors, record = analyse_many(
        [put(tmp_path / "crash.jpg"), put(tmp_path / "a.jpg")], workers=1
    )
    assert record.people and ["crashed the decoder" in str(it) for it in errors] == [True]


def test_a_heic_that_can_no_longer_be_decoded_has_failed(library):
    whole = encoded(astronaut(), "HEIF", tile_size=96, thumbnails=[320])
    tiles, setup = primary_item(whole).sources, whole.index(b"hvcC") + 32
    garbled = tiles[0].data[:6] + b"\x55" * (len(tiles[0].data) - 6)
    for name in ("header.heic", "tile.heic", "sound.heic"):
        put(library / name, whole)
    scan(library)
    for name in ("header.heic", "new.heic"):
        put(library / name, whole[:setup] + bytes(60) + whole[setup + 60 :])
    put(library / "tile.heic", whole.replace(tiles[0].data, garbled))
    scan(library)
    assert failures().keys() == {"header.heic", "new.heic", "tile.heic"}
    assert found() == ["sound.heic"]


def test_a_decoder_that_hangs_costs_that_one_file(library, faulty_decoder):
    put(library / "a.jpg", 0)
    put(library / "hang.jpg", 1)
    scan(library, deadline=3)
    assert (listed(library), failures()) == ({"a.jpg": 0}, {"hang.jpg": "its decoder hung for 3 s"})


def test_a_share_that_stops_answering_costs_no_tags_and_is_tried_again(library, faulty_decoder):
    pythonpath = os.environ.pop("PYTHONPATH")
    put(library / "stall.jpg", 0)
    scan(library)
    os.utime(library / "stall.jpg")
    with mock.patch.dict(os.environ, PYTHONPATH=pythonpath):
        scan(library, deadline=0.5)
    assert listed(library) == {"stall.jpg": 0}
    assert "its disk did not answer" in failures()["stall.jpg"]
    assert scan(library).outcomes == {"recognised": 1}
    assert failures() == {}


def test_a_drive_pulled_during_a_scan_blames_no_file(library, tmp_path):
    for number in range(600):
        put(library / str(number % 3) / f"{number}.jpg", 0)

    def pull(news):
        if isinstance(news, Finished) and library.exists():
            library.rename(tmp_path / "away")

    summary = scan(library, report=pull)
    assert (summary.failed, summary.gone) == (0, 0)
    assert 0 < len(listed(library)) < 600
    assert status()["folders"][0]["offline"]
    (tmp_path / "away").rename(library)
    scan(library)
    assert len(listed(library)) == 600


def test_workers_that_cannot_start_are_an_error_and_no_file_is_blamed(
    library, tmp_path, monkeypatch
):
    dying = "import os; os._exit(3)"
    monkeypatch.setenv("PYTHONPATH", with_site_module(tmp_path, dying)["PYTHONPATH"])
    put(library / "a.jpg", 0)
    result = tagger("scan", library)
    assert result.exit_code == 1
    assert "workers cannot start (exit code 3)" in result.stderr
    assert (failures(), status()["counts"]["waiting"]) == ({}, 1)


@pytest.mark.parametrize(
    ("command", "number", "exit_code"),
    [("scan", signal.SIGINT, 130), ("watch", signal.SIGTERM, 0), ("scan", signal.SIGKILL, -9)],
)
def test_no_worker_outlives_a_signal_even_when_hung(
    library, faulty_decoder, start, command, number, exit_code
):
    put(library / "hang.jpg", 0)
    running = start(command, library)
    running.until(has_hung)
    workers = running.process.children(recursive=True)
    assert running.stop(number) == exit_code
    eventually(lambda: all(map(has_ended, workers)), seconds=30)
    assert "Traceback" not in running.log
    assert (failures(), status()["counts"]["waiting"]) == ({}, 1)


def test_ctrl_c_does_not_wait_for_a_long_video(library, start):
    put_video(library / "long.mkv", 900)
    put(library / "a.jpg", 10)
    running = start("scan", library, "--workers", 1)
    running.until(lambda: sql("SELECT 1 FROM files WHERE width AND NOT missing"))
    assert running.stop(signal.SIGINT) == 130
    assert "Stopped" in running.log
    assert (listed(library), status()["counts"]["waiting"]) == ({"a.jpg": 10}, 1)


def test_after_kill_9_the_next_scan_gives_the_results_of_an_unbroken_one(tmp_path, start):
    photos = tmp_path / "Photos"
    for number in range(24):
        put(photos / str(number % 3) / f"{number}.jpg", number)
    status()

    running = start("scan", photos, "--workers", 1)
    running.until(lambda: sql("SELECT 1 FROM pictures"))
    running.stop(signal.SIGKILL)
    assert sql("PRAGMA integrity_check") == [("ok",)]
    assert status()["counts"]["waiting"] > 0
    scan(photos)
    resumed = json_records("--sort", "path")
    os.environ["TAGGER_CATALOG"] = str(tmp_path / "unbroken.sqlite")
    scan(photos)
    assert resumed == json_records("--sort", "path")


def test_a_worker_killed_from_outside_costs_no_file(library, start):
    for number in range(10, 34):
        put(library / f"{number}.jpg", number)
    running = start("scan", library, "--workers", 1)
    running.until(lambda: sql("SELECT 1 FROM files WHERE width AND NOT missing"))
    running.process.children()[0].kill()
    assert running.process.wait(120) == 0
    assert (len(listed(library)), failures()) == (24, {})


def test_a_locked_catalog_is_a_clear_error_and_does_not_delay_ctrl_c(library, monkeypatch, start):
    monkeypatch.setattr("tagger.catalog.storage.connections.LOCK_TIMEOUT", 0.1)
    put(library / "a.jpg")
    catalog = os.environ["TAGGER_CATALOG"]
    with closing(sqlite3.connect(catalog)) as other:
        other.execute("BEGIN IMMEDIATE")
        running = start("scan", library)
        running.until(
            lambda: any(it.path == f"{catalog}-wal" for it in running.process.open_files())
        )
        assert running.stop(signal.SIGINT) == 130
        assert "locked" not in running.log
        result = tagger("scan", library)
    assert result.exit_code == 1
    assert "locked the catalog" in result.stderr
    scan(library)
    assert listed(library) == {"a.jpg": 0}


def test_a_full_disk_is_a_clear_error_and_loses_nothing(library, tmp_path):
    put(library / "a.jpg", 0)
    scan(library)
    tagger("confirm", "swimming", library / "a.jpg")
    for number in range(400):
        put(library / "more" / f"{number:0200}.jpg", b"")
    catalog, small = Path(os.environ["TAGGER_CATALOG"]), tmp_path / "small disk"
    small.mkdir()
    script = """
        mount -t tmpfs -o size=$3 none "$2" && cp "$1" "$2/c" && from=$2 to=$1 && shift 3 &&
        { TAGGER_CATALOG="$from/c" "$@"; code=$?; cp "$from/c" "$to"; cp "$from/c-wal" "$to-wal"
          exit $code; }"""
    full = in_namespace(script, catalog, small, catalog.stat().st_size + 150_000)
    result = run("scan", prefix=full)
    assert result.returncode == 1
    assert "the disk is full" in result.stderr
    assert "Traceback" not in result.stderr
    assert sql("PRAGMA integrity_check") == [("ok",)]
    assert tagger("query", "--action", "swimming", "--count").lines == ["1"]
    assert scan().failed == 400


@pytest.mark.parametrize("place", ["open_media", "analyse", "_open", "_analyse"])
def test_a_fault_in_the_program_is_not_blamed_on_the_file(library, tmp_path, place):
    put(library / "a.jpg", 0)
    put(library / "unlucky.jpg", 10)
    with mock.patch.dict(os.environ, with_site_module(tmp_path, PROGRAM_FAULTS), FAILS_IN=place):
        result = tagger("scan", library, "--workers", 1)
    reason = "a fault in tagger or one of its libraries (TypeError: no such argument)"
    assert f"unlucky.jpg: {reason}" in result.stderr
    assert "For 1 of them the fault is tagger's" in result.stderr
    assert "through a fault in tagger" in tagger("status").stdout
    assert (listed(library), failures()) == ({"a.jpg": 0}, {"unlucky.jpg": reason})
    assert sql("SELECT count(*) FROM files WHERE due NOT NULL") == [(1,)]


def test_workers_that_cannot_import_a_library_say_which(library, tmp_path, monkeypatch):
    broken = "import sys; sys.modules['PIL'] = None"
    monkeypatch.setenv("PYTHONPATH", with_site_module(tmp_path, broken)["PYTHONPATH"])
    put(library / "a.jpg", 0)
    result = tagger("scan", library, "--workers", 1)
    assert result.exit_code == 1
    assert re.search("cannot start: a fault in tagger .*ModuleNotFoundError.*PIL", result.stderr)
    assert failures() == {}


def test_what_the_released_version_called_damaged_is_tried_once_more(tmp_path):
    library = tmp_path / "Photos"
    restore_released(library)
    # As that version stored every video under PyAV 19.
    blame = "the file is damaged or cut off (open() got an unexpected keyword argument)"
    sql("UPDATE files SET picture_id = NULL, problem = ? WHERE kind = 'video'", blame)
    news = []
    scan(library, report=news.append)
    assert str(library / "damaged.jpg") in [it.path for it in news if isinstance(it, Finished)]
    assert (found("--kind", "video"), list(failures())) == (["clip.mp4"], ["damaged.jpg"])
    assert not scan(library).outcomes


def test_a_failed_file_is_tried_again_when_tagger_or_a_decoder_changes(library, tmp_path):
    put(library / "cut.jpg", b"")
    scan(library)
    site = tmp_path / "site"
    package = Path(inspect.getfile(Finished)).parents[1]
    shutil.copytree(package, site / "tagger")

    def is_tried_again():
        with mock.patch.dict(os.environ, PYTHONPATH=str(site), PYTHONSAFEPATH="1"):
            result = run("scan")
        assert result.returncode == 0, result.stderr
        return "1 unreadable" in result.stderr

    assert not is_tried_again()
    with (site / "tagger" / "media" / "opening.py").open("a") as source:
        source.write("# A later commit with the same version number.\n")
    assert is_tried_again()
    put(site / "rawpy-99.dist-info" / "METADATA", b"Name: rawpy\nVersion: 99\n")
    assert is_tried_again()
    assert not is_tried_again()
