import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from tagger.base.excludes import Exclude
from tagger.catalog.database import open_catalog
from tagger.catalog.files.excludes import add_excludes, remove_excludes
from tagger.catalog.storage.connections import file_uri
from tagger.web.thumbnails import thumbnail_folder
from tests.support.catalogs import add_taught, make_catalog, photo
from tests.support.cli import COMMAND, found, tagger
from tests.support.library import in_namespace, sql
from tests.support.released import restore_released

PAGE = 4096
PRIVATE = Exclude("/photos", "Private")


@pytest.fixture
def live():
    with make_catalog(photo("a.jpg", running=0.9), photo("b.jpg", running=0.8)) as catalog:
        add_taught(catalog, "juggling_axes", {1: [0.9]})
        with catalog.write() as connection:
            add_excludes(connection, [PRIVATE])
    assert tagger("reject", "running", "/photos/a.jpg").exit_code == 0
    return catalog.path


@pytest.fixture
def backup(live, tmp_path):
    assert tagger("backup", tmp_path / "backup").exit_code == 0
    return tmp_path / "backup"


def command(*words):
    def change():
        assert tagger(*words).exit_code == 0

    return change


def excluding(write, exclude):
    def change():
        with open_catalog() as catalog, catalog.write() as connection:
            write(connection, [exclude])

    return change


def teaching():
    with open_catalog() as catalog:
        add_taught(catalog, "yodelling", {})


def test_a_backup_replaces_only_an_earlier_backup(live, backup, tmp_path):
    notes, other = tmp_path / "notes.txt", make_catalog(path=tmp_path / "other.sqlite").path
    notes.write_text("mine")
    assert tagger("backup", backup).exit_code == 0
    for precious in (notes, other, live, tmp_path):
        assert "no backup of this catalog" in tagger("backup", precious).stderr
    assert tagger("--catalog", backup, "query", "--action", "running").lines == ["/photos/b.jpg"]


def test_no_zeroed_page_spoils_the_last_good_backup(live, backup):
    whole, good = live.read_bytes(), backup.read_bytes()
    for start in range(PAGE, len(whole), PAGE):
        live.write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE :])
        result = tagger("backup", backup)
        if result.exit_code:
            assert f"{live}: the catalog is damaged" in result.stderr
            assert backup.read_bytes() == good
        else:  # The page was not in use.
            assert sql("PRAGMA integrity_check", catalog=backup) == [("ok",)]
            good = backup.read_bytes()
    assert list(backup.parent.iterdir()) == [backup]


@pytest.mark.parametrize(
    "change",
    [
        command("confirm", "skiing", "/photos/b.jpg"),
        command("confirm", "running", "/photos/a.jpg"),
        command("reject", "running", "/photos/a.jpg", "--undo"),
        command("forget", "--purge", "/photos/a.jpg"),
        command("teach", "juggling_axes", "--undo"),
        teaching,
        excluding(add_excludes, Exclude("/photos", "Taxes")),
        excluding(remove_excludes, PRIVATE),
    ],
)
def test_a_later_state_replaces_an_earlier_one_and_never_the_reverse(live, backup, change):
    change()
    before = live.read_bytes()
    result = tagger("--catalog", backup, "backup", live)
    assert (result.exit_code, f"of yours that {backup} lacks" in result.stderr) == (1, True)
    assert live.read_bytes() == before
    assert tagger("backup", backup).exit_code == 0


def test_a_catalog_that_has_lost_a_verdict_does_not_replace_its_backup(backup):
    sql("DELETE FROM verdicts")
    assert "holds verdicts of yours" in tagger("backup", backup).stderr
    assert sql("SELECT count(*) FROM verdicts", catalog=backup) == [(1,)]


def test_a_backup_that_is_in_use_or_damaged_is_left_alone(backup):
    with closing(sqlite3.connect(backup)) as other:
        other.execute("SELECT * FROM library").fetchall()
        assert "a program is using this" in tagger("backup", backup).stderr
    Path(f"{backup}-wal").touch()  # as a read-only shell leaves it
    assert tagger("backup", backup).exit_code == 0
    backup.write_bytes(damaged := backup.read_bytes()[: 3 * PAGE])
    assert "cannot be compared" in tagger("backup", backup).stderr
    assert backup.read_bytes() == damaged


def test_backups_of_version_0_1_0_are_replaced_and_protected_alike(tmp_path):
    live = restore_released(tmp_path / "library")
    old, nightly = (shutil.copy(live, tmp_path / name) for name in ("old", "nightly"))
    assert tagger("teach", "space_flight", "--undo").exit_code == 0
    assert tagger("backup", nightly).exit_code == 0
    assert tagger("--catalog", old, "backup", live).exit_code == 1

    # Upgrading a restored backup keeps the copy that was made at the first upgrade.
    [first] = live.parent.glob("*.backup")
    kept = first.read_bytes()
    sql("DELETE FROM verdicts", catalog=shutil.copy(old, live))
    assert len(found()) == 5
    assert (first.read_bytes(), len(list(live.parent.glob("*.backup")))) == (kept, 2)


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\nas\share\my backup"), "file:////nas/share/my%20backup"),
        (PureWindowsPath(r"C:\100%\a#b"), "file:///C:/100%25/a%23b"),
        (PurePosixPath("/a/b?mode=ro"), "file:///a/b%3Fmode%3Dro"),
    ],
)
def test_a_path_on_a_windows_share_has_a_uri_with_no_authority(path, uri):
    assert file_uri(path) == uri


@pytest.fixture
def on_a_full_disk(live, tmp_path):
    """Runs a command with the catalog copied to a disk that is then filled."""
    disk = tmp_path / "disk"
    disk.mkdir()
    script = (
        'mount -t tmpfs -o size=2m none "$1" && for it in "$2" "$2-wal"; do cp "$it" "$1"; done'
        ' 2>/dev/null; ! cat /dev/zero > "$1/filler" 2>/dev/null'
    )

    def run(*words, catalog=disk / live.name):
        command = [*in_namespace(script, disk, live), *COMMAND, "--catalog", catalog, *words]
        return subprocess.run(command, capture_output=True, text=True)

    return disk, run


def test_a_full_disk_stops_neither_a_query_nor_a_backup_elsewhere(live, on_a_full_disk, tmp_path):
    _, run = on_a_full_disk
    with closing(sqlite3.connect(live)) as holder:  # The last verdict is then only in the log.
        holder.execute("SELECT * FROM library").fetchall()
        tagger("confirm", "skiing", "/photos/b.jpg")
        result = run("query", "--action", "skiing")
        assert (result.stdout, result.stderr) == ("/photos/b.jpg\n", "")
        assert run("backup", tmp_path / "copy").returncode == 0
    assert sql("SELECT count(*) FROM verdicts", catalog=tmp_path / "copy") == [(2,)]


def test_a_full_disk_names_the_file_that_could_not_be_written(live, on_a_full_disk):
    disk, run = on_a_full_disk
    assert (
        f"{disk / live.name}: the disk is full" in run("confirm", "skiing", "/photos/a.jpg").stderr
    )
    assert f"{disk / 'copy'}: the disk is full" in run("backup", disk / "copy", catalog=live).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_named(live):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*COMMAND, "query"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr == "Error: standard output: No space left on device\n"


def catalog_bytes(path):
    return b"".join(it.read_bytes() for it in path.parent.glob(f"{path.name}*"))


def test_a_purge_leaves_nothing_of_the_file_in_the_catalog(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGGER_CACHE", str(tmp_path))
    about = {"camera": "Minox Spy", "taken": "1987-06-05T04:03:02", "running": 0.9}
    secret = photo("Hideout/diary.jpg", keywords=["Oncology", "Sea"], **about)
    others = [photo(f"{n}.jpg", keywords=["Sea"], running=0.9) for n in range(60)]
    make_catalog(*others[:30], photo(secret.name, keywords=["Erstwhile"], **about))
    catalog = make_catalog(secret, *others[30:])
    tagger("confirm", "skiing", "/photos/Hideout/diary.jpg")
    thumbnail_folder().mkdir()
    for entry in (secret, others[0]):
        (thumbnail_folder() / f"{entry.analysis.identity.hex()}-500-None.jpg").touch()
    traces = [b"Hideout", b"diary", b"Oncology", b"Erstwhile", b"Minox", b"1987-06"]
    traces.append(secret.analysis.identity)
    with closing(sqlite3.connect(catalog.path)) as watcher:  # keeps the log from being deleted
        watcher.execute("SELECT * FROM library").fetchall()
        assert all(it in catalog_bytes(catalog.path) for it in traces)
        assert tagger("forget", "--purge", "/photos/Hideout/diary.jpg").exit_code == 0
        assert [it for it in traces if it in catalog_bytes(catalog.path)] == []
    assert len(found("--keyword", "sea", "--action", "running")) == 60
    assert len(list(thumbnail_folder().iterdir())) == 1


def test_a_purge_that_a_reader_held_up_says_so_and_can_be_finished(monkeypatch):
    monkeypatch.setattr("tagger.catalog.storage.connections.LOCK_TIMEOUT", 0.05)
    path = make_catalog(photo("a.jpg"), photo("diary.jpg")).path
    with closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM library")
        result = tagger("forget", "--purge", "/photos/diary.jpg")
        assert (result.exit_code, "Run the same command again" in result.stderr) == (1, True)
        reader.rollback()
        assert "Erased" in tagger("forget", "--purge", "/photos/diary.jpg").stderr
        assert b"diary" not in catalog_bytes(path)


def test_a_purge_drops_a_taught_example_with_its_copy_of_the_photo(tmp_path):
    path = restore_released(library := tmp_path / "library")
    open_catalog().close()
    next(path.parent.glob("*.backup")).unlink()
    [(identity,)] = sql("SELECT identity FROM pictures WHERE id = 3")
    sql("UPDATE taught_examples SET identity = ? WHERE name = ?", identity, b"/examples/0.jpg")
    previews = dict(sql("SELECT name, substr(preview, 1000, 32) FROM taught_examples"))
    result = tagger("forget", "--purge", library / "astronaut.jpg", "/examples/1.jpg")
    assert (result.exit_code, "Dropped 2 taught examples" in result.stderr) == (0, True)
    stored = catalog_bytes(path)
    left = {name for name, preview in previews.items() if name in stored or preview in stored}
    assert left == {b"/examples/2.jpg", b"/examples/3.jpg", b"/examples/4.jpg"}
    assert sql("SELECT name FROM taught_actions") == [("space_flight",)]
