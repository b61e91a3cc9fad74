"""What goes wrong around the catalog or the command line is survived, or named."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tagger.catalog.storage.watcher_lock import sole_watcher
from tests.support.catalogs import make_catalog, photo
from tests.support.cli import COMMAND, found, tagger
from tests.support.library import in_namespace, run, sql
from tests.support.released import restore_released

READ_ONLY = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1"'


@pytest.mark.parametrize("copied", [[""], ["", "-wal"], ["", "-wal", "-shm"]], ids="".join)
def test_a_catalog_on_a_read_only_disk_can_be_queried_and_backed_up(tmp_path, copied):
    live, disk = make_catalog(photo("a.jpg"), photo("b.jpg")).path, tmp_path / "disk"
    disk.mkdir()
    with closing(sqlite3.connect(live)) as holder:
        if "-wal" in copied:  # The verdict is then only in the log, as in a disk's snapshot.
            holder.execute("SELECT * FROM library").fetchall()
        tagger("confirm", "skiing", "/photos/b.jpg")
        for suffix in copied:
            shutil.copy(f"{live}{suffix}", disk)

    def there(*words):
        return run("--catalog", disk / live.name, *words, prefix=in_namespace(READ_ONLY, disk))

    result = there("query", "--action", "skiing")
    assert (result.stdout, result.stderr) == ("/photos/b.jpg\n", "")
    assert there("backup", tmp_path / "copy").returncode == 0
    assert sql("SELECT count(*) FROM verdicts", catalog=tmp_path / "copy") == [(1,)]
    assert "read-only" in there("confirm", "skiing", "/photos/a.jpg").stderr


def test_an_old_catalog_on_a_read_only_disk_says_how_to_use_it(tmp_path):
    old = restore_released(tmp_path / "library")
    assert "makes a copy" in run("query", prefix=in_namespace(READ_ONLY, old.parent)).stderr


def test_a_disk_that_fills_during_an_upgrade_is_named(tmp_path):
    old, disk = restore_released(tmp_path / "library"), tmp_path / "disk"
    # More rows than SQLite's cache holds, so that it writes in the midst of copying their table.
    sql("UPDATE files SET camera_id = NULL, embedded_taken = printf('%.*c', 400000, 'x')")
    disk.mkdir()
    script = 'mount -t tmpfs -o size=$3 none "$1" && cp "$2" "$1"'
    small = in_namespace(script, disk, old, 2 * old.stat().st_size + 300_000)
    error = run("--catalog", disk / old.name, "query", prefix=small).stderr
    assert "cannot upgrade the catalog (the disk is full" in error


def test_a_catalog_is_not_upgraded_under_an_older_watcher(tmp_path):
    old = restore_released(tmp_path / "library")
    with sole_watcher(old):
        result = tagger("query")
    assert (result.exit_code, "Restart that watcher" in result.stderr) == (1, True)
    assert sql("SELECT * FROM alembic_version") == [("0001",)]
    assert len(found()) == 5


@pytest.mark.parametrize(
    "words",
    [
        ["teach", "x", "--text"],
        ["teach"],
        ["query"],
        ["query", "--keyword"],
        ["export", "html", "out", "--title"],
    ],
)
def test_words_that_are_not_utf_8_are_refused(words):
    result = tagger(*words, "caf\udce9")
    assert (result.exit_code, r"'caf\xe9' is not UTF-8" in result.stderr) == (2, True)


def test_a_path_need_not_be_utf_8():
    make_catalog(photo("caf\udce9/a.jpg"), photo("b.jpg"))
    result = subprocess.run([*COMMAND, "query", "--in", b"/photos/caf\xe9"], capture_output=True)
    assert result.stdout == b"/photos/caf\xe9/a.jpg\n"
