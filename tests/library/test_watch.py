import os
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest
from watchdog.observers.api import BaseObserver

from tagger.actions.manifest import WEIGHTS_FILE, model_folder, read_manifest, write_model
from tagger.library.reports import Finished, Progress
from tests.support.cli import found, tagger, write_settings
from tests.support.library import (
    eventually,
    failures,
    in_namespace,
    jpeg,
    listed,
    notices,
    put,
    put_video,
    scan,
    status,
    watching,
    with_site_module,
)
from tests.support.pictures import astronaut_as

# A share that drops out for a moment: the first look at the file fails, and no event tells of it.
AWAY_ONCE = """
import os

def stat(path, *more, real=os.stat, **options):
    if str(path).endswith("a.jpg"):
        os.stat = real
        raise FileNotFoundError
    return real(path, *more, **options)

os.stat = stat
"""
NO_JPEG_XL = """
import os, sys, tempfile

def on_event(event, arguments):
    if event == "open" and str(arguments[0]).endswith("a.jxl"):
        tempfile.mkdtemp(prefix="tried ", dir=os.path.dirname(__file__))

sys.addaudithook(on_event)
sys.modules["pillow_jxl"] = None
"""


def analysed(news):
    return [it.path for it in news if isinstance(it, Finished) and it.outcome == "analysed"]


def until_caught_up(news):
    eventually(lambda: any("Up to date" in text for text in notices(news)))


def test_a_watcher_follows_arrivals_moves_edits_and_deletions(library, tmp_path, start):
    put(library / "old.jpg", 0)
    watcher = start("watch", library).until_it_says("Up to date")

    def shows(photos):
        watcher.until(lambda: listed(library) == photos)

    put(library / "2024" / "july" / "new.jpg", 10)
    shows({"old.jpg": 0, "2024/july/new.jpg": 10})
    (library / "2024").rename(library / "trip")
    (library / "old.jpg").rename(library / "trip" / "older.jpg")
    shows({"trip/older.jpg": 0, "trip/july/new.jpg": 10})
    put(tmp_path / "card" / "a.jpg", 1).parent.rename(library / "card")
    put(library / "trip" / "july" / "new.jpg", 11)
    shows({"trip/older.jpg": 0, "trip/july/new.jpg": 11, "card/a.jpg": 1})
    put(library / "card" / "b.jpg", 2)
    shutil.rmtree(library / "trip")
    put(library / "@eaDir" / "thumbnail.jpg", 3)
    shows({"card/a.jpg": 1, "card/b.jpg": 2})
    (library / "card").rename(tmp_path / "out")
    shows({})

    assert watcher.log.count("Tagged") == 2
    assert "\x1b" not in watcher.log
    assert {worker.nice() for worker in watcher.process.children()} == {watcher.process.nice()}
    assert watcher.process.nice() >= 10


def test_other_commands_work_beside_a_watcher_but_a_second_one_is_refused(library, tmp_path, start):
    put(library / "a.jpg", 0)
    watcher = start("watch", library, "--xmp").until_it_says("Up to date")
    assert status()["watcher"] == watcher.process.pid
    second = start("watch", library)
    assert second.process.wait(120) == 1
    assert "already running" in second.log
    assert f"process {watcher.process.pid}" in second.log

    put(library / "b.jpg", 1)
    assert tagger("scan", library, put(tmp_path / "other" / "c.jpg", 2).parent).exit_code == 0
    assert sorted(found()) == ["a.jpg", "b.jpg", "c.jpg"]
    assert tagger("backup", tmp_path / "copy.sqlite").exit_code == 0
    assert tagger("--catalog", tmp_path / "copy.sqlite", "query", "--count").lines == ["3"]

    tagger("confirm", "swimming", library / "a.jpg")
    sidecar = library / "a.jpg.xmp"
    watcher.until(lambda: sidecar.exists() and "swimming" in sidecar.read_text())
    write_settings("[actions.swimming]\nkeyword = 'Schwimmen'")
    watcher.until(lambda: "Schwimmen" in sidecar.read_text())
    written = sidecar.stat().st_mtime_ns
    write_settings("[actions.swimming")
    watcher.until_it_says("earlier settings stay")
    write_settings("[actions.swimming]\nkeyword = 'Schwimmen'")
    put(library / "d.jpg", 3)
    watcher.until(lambda: "d.jpg" in found())
    assert sidecar.stat().st_mtime_ns == written

    watcher.process.kill()
    watcher.process.wait()
    assert status()["watcher"] is None


def test_a_photo_that_arrives_slowly_is_tagged_once_when_whole(library):
    with watching(library) as news:
        until_caught_up(news)
        with (library / "slow.jpg").open("wb", buffering=0) as file:
            file.write(jpeg(10)[:9000])
            eventually(failures)
            assert listed(library) == {}
            file.write(jpeg(10)[9000:20000])
            time.sleep(0.5)
            file.write(jpeg(10)[20000:])
        put(library / "sent.jpg.part", 11)
        time.sleep(0.5)
        (library / "sent.jpg.part").rename(library / "sent.jpg")
        eventually(lambda: len(analysed(news)) == 2)
    assert (listed(library), failures()) == ({"slow.jpg": 10, "sent.jpg": 11}, {})


def test_an_arrival_goes_ahead_of_the_backlog_and_of_a_long_video(library):
    put_video(library / "long.mkv", 900)
    for number in range(10, 110):
        put(library / "backlog" / f"{number}.jpg", number)
    os.utime(library / "long.mkv")
    with watching(library) as news:
        eventually(lambda: any(isinstance(it, Progress) and it.videos for it in news))
        os.utime(put(library / "arrival.jpg", 200), (0, 0))
        eventually(lambda: str(library / "arrival.jpg") in analysed(news))
    assert len(analysed(news)) < 100
    assert str(library / "long.mkv") not in analysed(news)


def test_rescans_find_what_events_miss_and_dead_observers_are_replaced(library, tmp_path):
    # No event comes from behind a link, just as none comes from NFS.
    (tmp_path / "share").mkdir()
    (library / "share").symlink_to(tmp_path / "share")
    with watching(library) as news:
        until_caught_up(news)
        put(tmp_path / "share" / "a.jpg", 0)
        put(library / "b.jpg", 1)
        eventually(lambda: listed(library))
        assert listed(library) == {"b.jpg": 1}
        dead = [it for it in threading.enumerate() if isinstance(it, BaseObserver)]
        for observer in dead:
            observer.stop()
        put(library / "c.jpg", 2)
        write_settings("rescan_interval = 0.3")
        eventually(lambda: listed(library) == {"share/a.jpg": 0, "b.jpg": 1, "c.jpg": 2})
        put(tmp_path / "share" / "d.jpg", 3)
        eventually(lambda: "share/d.jpg" in listed(library))
        assert any(isinstance(it, BaseObserver) and it not in dead for it in threading.enumerate())


@pytest.mark.parametrize(
    ("made", "moved", "target", "inside"),
    [("2024", "trip", "2024/trip", "2024/trip"), ("trip/best", "trip", "Rome", "Rome/best")],
)
def test_a_folder_is_still_watched_after_a_move_that_closely_follows_a_mkdir(
    library, start, made, moved, target, inside
):
    put(library / "trip" / "a.jpg", 0)
    watcher = start("watch", library).until_it_says("Up to date")
    watcher.process.suspend()  # so that both have happened before it hears of the first
    (library / made).mkdir()
    (library / moved).rename(library / target)
    watcher.process.resume()
    watcher.until(lambda: listed(library) == {f"{target}/a.jpg": 0})
    for number in (1, 2):  # a single rescan cannot account for both
        put(library / inside / "b.jpg", number)
        watcher.until(lambda number=number: listed(library).get(f"{inside}/b.jpg") == number)
    assert "Warning" not in watcher.log


def test_a_photo_that_is_away_for_the_instant_it_is_due_is_still_tagged(
    library, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", with_site_module(tmp_path, AWAY_ONCE)["PYTHONPATH"])
    put(library / "a.jpg", 0)
    with watching(library):
        eventually(lambda: listed(library) == {"a.jpg": 0})


def test_a_model_replaced_under_a_watcher_is_never_recorded_as_the_old_one(
    library, tmp_path, start
):
    model = shutil.copytree(model_folder("default"), tmp_path / "mine")
    watcher = start("watch", library, "--model", model).until_it_says("Up to date")
    retrained = replace(read_manifest(model), version="retrained")
    write_model(model, retrained, (model / WEIGHTS_FILE).read_bytes())
    watcher.process.children()[0].kill()
    assert watcher.process.wait(120) == 1  # and a service manager starts it with the new one
    assert "retrained" in watcher.log
    assert "start it again" in watcher.log


def test_a_flood_of_events_causes_no_analysis_and_a_drive_may_come_and_go(library, tmp_path):
    photo = put(library / "a.jpg", 0)
    with watching(library) as news:
        until_caught_up(news)
        for _ in range(5000):
            photo.chmod(0o644)
        library.rename(tmp_path / "away")
        eventually(lambda: any("is offline" in text for text in notices(news)))
        assert listed(library) == {"a.jpg": 0}
        put(tmp_path / "away" / "b.jpg", 1)
        (tmp_path / "away").rename(library)
        eventually(lambda: listed(library) == {"a.jpg": 0, "b.jpg": 1})
        put(library / "c.jpg", 2)
        eventually(lambda: "c.jpg" in listed(library))
    assert analysed(news) == []


@pytest.mark.parametrize("folders_at_start", [0, 30])
def test_too_many_folders_for_inotify_give_one_message(library, start, folders_at_start):
    write_settings("rescan_interval = 0.5")
    for number in range(folders_at_start):
        (library / f"old {number}").mkdir()
    limited = in_namespace("echo 5 > /proc/sys/user/max_inotify_watches")
    watcher = start("watch", library, prefix=limited).until_it_says("Up to date")
    for number in range(30):
        (library / str(number)).mkdir()
    watcher.until_it_says("max_user_watches")
    put(library / "29" / "a.jpg", 0)
    watcher.until(lambda: listed(library))
    assert len(watcher.log.splitlines()) == 2


def test_a_missing_decoder_is_told_once_and_its_files_are_tagged_when_it_is_there(
    library, tmp_path, monkeypatch
):
    write_settings("rescan_interval = 0.1")
    put(library / "a.jxl", astronaut_as("plain.jxl"))
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", with_site_module(tmp_path, NO_JPEG_XL)["PYTHONPATH"])
        with watching(library) as news:
            eventually(lambda: len(list(tmp_path.glob("tried *"))) >= 3)
    assert len([it for it in news if isinstance(it, Finished)]) == 1
    assert "needs an extra" in failures()["a.jxl"]
    scan(library)
    assert (list(listed(library)), failures()) == (["a.jxl"], {})


def test_a_watcher_outlasts_a_locked_catalog(library, monkeypatch):
    monkeypatch.setattr("tagger.catalog.storage.connections.LOCK_TIMEOUT", 0.5)
    with watching(library) as news:
        until_caught_up(news)
        with closing(sqlite3.connect(os.environ["TAGGER_CATALOG"])) as other:
            other.execute("BEGIN IMMEDIATE")
            put(library / "a.jpg", 0)
            eventually(lambda: any("locked" in text for text in notices(news)))
        eventually(lambda: listed(library) == {"a.jpg": 0})


def test_arrivals_get_an_action_taught_while_the_watcher_runs(library, data):
    bowling = sorted((data / "unknown" / "bowling").iterdir())
    for photo in sorted((data / "willow").glob("*/*"))[::14]:
        shutil.copy(photo, library)
    with watching(library) as news:
        until_caught_up(news)
        assert tagger("teach", "bowling", *bowling[:10]).exit_code == 0
        for photo in bowling[10:16]:
            shutil.copy(photo, library / f"arrival {photo.name}")
        eventually(lambda: sum(name.startswith("arrival") for name in found()) == 6)
        assert sum(name.startswith("arrival") for name in found("--action", "bowling")) >= 3


def test_a_watcher_outlasts_workers_that_cannot_start(library, tmp_path, monkeypatch):
    dying = with_site_module(tmp_path, "import os; os._exit(3)")
    monkeypatch.setenv("PYTHONPATH", dying["PYTHONPATH"])
    put(library / "a.jpg", 0)
    with watching(library) as news:
        eventually(lambda: any("cannot start" in text for text in notices(news)))
        (tmp_path / "sitecustomize.py").unlink()
        eventually(lambda: listed(library) == {"a.jpg": 0})
