"""A rescan with no change ends early, and misses nothing that a full scan would do or say."""

import os
import re
import time
from collections import Counter
from dataclasses import replace

import pytest

from tagger.catalog.files.forget import KEEP_MISSING
from tagger.library.discovery import walk
from tests.support.cli import found, tagger, write_settings
from tests.support.library import jpeg, listed, put, run, scan, sql, status


@pytest.fixture
def scanned(library):
    for number, name in enumerate(("2019/a.jpg", "2020/b.jpg", "2020/c.jpg")):
        put(library / name, number)
    scan(library)
    return library


@pytest.fixture
def full_scans(monkeypatch):
    """The scans from now on that did not end early."""
    from tagger.library import full_scan

    calls, real = [], full_scan.full_scan
    monkeypatch.setattr(full_scan, "full_scan", lambda *it: calls.append(it) or real(*it))
    return calls


def test_it_says_what_a_full_scan_says_without_loading_its_libraries(scanned, monkeypatch):
    for name in ("Private/d.jpg", "Recently Deleted/e.jpg", "caf\udce9/f.jpg"):
        put(scanned / name, 3)
    put(scanned / "empty.jpg", b"")
    put(scanned / "code.ts", b"let x")
    (scanned / "away.jpg").symlink_to("/nowhere/away.jpg")
    write_settings("excludes = ['Private']")
    monkeypatch.setattr("tagger.library.coordinator._GRACE_SECONDS", 0)
    scan()
    sql("DELETE FROM properties WHERE name = 'scan_receipt'")
    full = tagger("scan").stderr
    sql("UPDATE roots SET scanned_at = NULL")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    quick = run("scan", scanned).stderr
    assert "xxhash" in quick and not re.search("typer|sqlalchemy|pydantic|numpy|lxml", quick)
    said = [re.sub(r"import time:.*\n| in [\d.]+ s", "", it) for it in (full, quick)]
    assert said[0] == said[1]
    for words in ("Recently Deleted", "source code", "placeholder", "1 file could"):
        assert words in said[1]
    assert status()["folders"][0]["scanned_at"]


def edit_in_secret(library):
    times = (photo := library / "2019/a.jpg").stat()
    put(photo, jpeg(0).replace(b"JFIF", b"JFIX"))
    os.utime(photo, ns=(times.st_atime_ns, times.st_mtime_ns))


CHANGES = {
    "an edit that keeps size and time": edit_in_secret,
    "a new folder": lambda library: put(library / "2021/d.jpg", 3),
    "a folder's last file": lambda library: (library / "2019/a.jpg").unlink(),
    "a marker": lambda library: put(library / "2019/.tagger-ignore", b""),
    "the settings": lambda _: write_settings("[xmp]\nenabled = true"),
    "a forgotten file": lambda library: tagger("forget", library / "2020/b.jpg"),
    "a backlog": lambda _: sql("UPDATE files SET due = 1"),
    "another model's scores": lambda _: sql("UPDATE models SET version = 'old'"),
    "another version's receipt": lambda _: sql(
        "UPDATE properties SET value = '{\"a\": 1}' WHERE name = 'scan_receipt'"
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_change_brings_a_full_scan(scanned, full_scans, change):
    assert scan().files == 3 and not full_scans
    CHANGES[change](scanned)
    scan()
    assert len(full_scans) == 1


@pytest.mark.parametrize(
    "name", ["code_version", "reader_version", "read_manifest", "fitted_digest"]
)
def test_so_does_an_upgrade(scanned, full_scans, monkeypatch, name):
    from tagger.library import unchanged

    monkeypatch.setattr("tagger.library.coordinator._GRACE_SECONDS", 0)
    put(scanned / "empty.jpg", b"")
    scan(), scan()
    new = replace(unchanged.read_manifest(), version="new") if name == "read_manifest" else "new"
    monkeypatch.setattr(unchanged, name, lambda *_: new)
    scan()
    assert len(full_scans) == 2


def test_a_scan_of_one_folder_does_not_vouch_for_the_others(scanned, tmp_path):
    scan(put(tmp_path / "alone.jpg", 3))
    scan(scanned)
    put(tmp_path / "alone.jpg", 4)
    scan()
    assert listed(tmp_path)["alone.jpg"] == 4
    tagger("forget", tmp_path / "alone.jpg")
    write_settings(f"folders = ['{put(tmp_path / 'More/d.jpg', 3).parent}']")
    scan(scanned)
    scan()
    assert "d.jpg" in found()


def test_a_deleted_file_is_still_dropped_in_time(scanned, monkeypatch):
    (scanned / "2020/b.jpg").unlink()
    scan()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + KEEP_MISSING + 1)
    scan()
    assert sql("SELECT count(*) FROM files WHERE missing_since") == [(0,)]


def test_an_excluded_folder_that_arrives_alone_is_followed(scanned):
    scan(scanned, excludes=("Private",))
    put(scanned / "Private/d.jpg", 3)
    scan()
    (scanned / "Private").rename(scanned / "Mine")
    scan()
    assert "d.jpg" not in found()


def test_folders_before_the_first_change_are_listed_only_once(scanned, monkeypatch):
    times, real = Counter(), walk.list_folder
    monkeypatch.setattr(
        walk, "list_folder", lambda it, *rest: times.update([it]) or real(it, *rest)
    )
    put(scanned / "2019/d.jpg", 3)
    assert (scan().files, len(found())) == (4, 4)
    assert times[str(scanned)] == times[str(scanned / "2020")] == 1
