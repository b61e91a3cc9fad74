"""What the user kept out stays out, until they let it in by name."""

import os
import shutil
from pathlib import Path

import pytest

from tagger import open_catalog, query
from tests.support.cli import tagger, write_settings
from tests.support.library import eventually, listed, notices, put, scan, sql, status, watching
from tests.support.released import restore_released

PUBLIC = {"2019/a.jpg": 0, "2020/b.jpg": 1}


@pytest.fixture
def library(library):
    """Folders are walked in reverse order, so `Private` comes before the years."""
    for name, number in (PUBLIC | {"Private/c.jpg": 2}).items():
        put(library / name, number)
    return library


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def ok(*arguments):
    result = tagger("scan", "--workers", 1, *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stderr


def test_each_form_of_a_pattern_holds_until_it_is_removed(library, monkeypatch):
    monkeypatch.chdir(library.parent.parent)
    for name in ("b.PNG", "2019/hidden/d.jpg", "[old]/e.jpg", "Cafe\u0301/f.jpg"):
        put(library / name)
    ok(library)
    everything = listed(library).keys()
    for pattern, excluded in {
        "*.png": "b.PNG",
        "Private/": "Private/c.jpg",
        "**/Private/**": "Private/c.jpg",
        "2019/hidden": "2019/hidden/d.jpg",
        "Photos/2020": "2020/b.jpg",
        str(library / "2020"): "2020/b.jpg",
        os.path.relpath(library / "2020"): "2020/b.jpg",
        "[old]": "[old]/e.jpg",
        "Café": "Cafe\u0301/f.jpg",
    }.items():
        ok(library, "--exclude", "", "--exclude", pattern)
        ok()
        assert everything - listed(library).keys() == {excluded}, pattern
    ok("--unexclude", "café")
    assert listed(library).keys() == everything


def test_excludes_add_up_and_go_one_by_one(library):
    put(library / "2019" / "Private" / "d.jpg", 3)
    ok(library, "--exclude", "Private")
    ok(library, "--exclude", "2020")
    ok(library / "2019", "--exclude", "*.gif")
    assert listed(library) == {"2019/a.jpg": 0}
    text = tagger("status").stdout
    assert "excluding 2020 Private" in text
    assert f"*.gif in {library / '2019'}" in text

    for arguments, words in [
        (["--unexclude", "Privat"], "The excludes are: *.gif, 2020, Private"),
        ([library / "2019", "--unexclude", "Private"], f"was excluded for {library}."),
    ]:
        result = tagger("scan", *arguments)
        assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
    ok(library, "--unexclude", "2020")
    assert listed(library) == PUBLIC


def test_no_other_way_in_reaches_an_excluded_folder(library, tmp_path):
    assert "Private: skipped" in ok(*library.iterdir(), "--exclude", "Private")
    ok(library)
    assert "c.jpg: skipped" in ok(library / "Private" / "c.jpg", library / "2019")
    assert tagger("forget", library).exit_code == 0
    put(tmp_path / "Other" / "d.jpg", 3)
    (tmp_path / "Other" / "shortcut").symlink_to(library / "Private")
    ok(library, tmp_path / "Other")
    assert (listed(library), listed(tmp_path / "Other")) == (PUBLIC, {"d.jpg": 3})


def test_a_folder_that_was_scanned_by_itself_can_be_excluded(library):
    ok(library / "Private")
    ok(library, "--exclude", "Private")
    ok()
    assert listed(library) == PUBLIC


def test_the_excludes_of_the_settings_outlast_a_wrong_or_emptied_file(library, monkeypatch):
    write_settings("excludes = ['Private']")
    ok(library, "--xmp")
    right = Path(os.environ["TAGGER_SETTINGS"])
    other = put(library.parent / "other.toml", b"excludes = []")
    for wrong in (library.parent / "none.toml", other):
        monkeypatch.setenv("TAGGER_SETTINGS", str(wrong))
        assert "Private stays excluded" in ok("--xmp")
        assert f"Private everywhere, by {right}" in tagger("status").stdout
    monkeypatch.setenv("TAGGER_SETTINGS", str(right))
    assert "Take it out there" in tagger("scan", "--unexclude", "Private").stderr
    write_settings("")
    ok("--xmp")
    assert (listed(library), names_in(library / "Private")) == (PUBLIC, ["c.jpg"])

    write_settings("excludes = ['*.gif']")
    assert "stays excluded" not in ok()
    assert "Private/c.jpg" in listed(library)
    right.unlink()
    ok("--unexclude", "*.gif")
    assert status()["excludes"] == []


def test_a_mistyped_name_of_the_settings_stops_even_the_first_scan(library, monkeypatch):
    write_settings("excludes = ['Private']")
    monkeypatch.setenv("TAGGER_SETTINGS", os.environ["TAGGER_SETTINGS"].replace("tings", "ings"))
    result = tagger("scan", library)
    assert (result.exit_code, "Did you mean settings.toml?" in result.stderr) == (1, True)


def test_a_watcher_keeps_its_settings_while_their_file_is_away(library):
    write_settings("rescan_interval = 0.1")
    with watching(library / "2019") as news:
        eventually(lambda: listed(library))
        write_settings("rescan_interval = 0.1\nexcludes = ['Private']")
        eventually(lambda: sql("SELECT 1 FROM excludes"))
        Path(os.environ["TAGGER_SETTINGS"]).unlink()
        eventually(lambda: "earlier settings stay" in str(notices(news)))
        put(library / "2019" / "Private" / "d.jpg", 3)
        write_settings("")
        put(library / "2019" / "later" / "e.jpg", 4)
        eventually(lambda: len(listed(library)) > 1)
    ok()
    assert listed(library) == {"2019/a.jpg": 0, "2019/later/e.jpg": 4}


def move_between_drives(old, new):
    shutil.copytree(old, new, dirs_exist_ok=True)
    shutil.rmtree(old)


@pytest.mark.parametrize(
    ("pattern", "move", "place", "scanned"),
    [
        ("Private", os.renames, "Moved", "Moved"),
        ("Photos/Private", os.renames, "Moved", "Moved"),
        ("{}/Private", move_between_drives, "Disk/2024/[all]", "Disk"),
        ("Private", shutil.copytree, "Moved", "Moved"),
        ("Private", move_between_drives, "Known", "Known"),
        ("Private", os.renames, "Known/inside", "Known"),
        ("Private", os.renames, "Moved", "Moved/*"),
        ("settings", os.renames, "Moved", "Moved"),
    ],
)
def test_a_moved_library_takes_its_excludes_along(library, tmp_path, pattern, move, place, scanned):
    put(tmp_path / "Known" / "own.jpg", 3)
    scan(tmp_path / "Known")
    if pattern == "settings":
        write_settings(f"excludes = ['{library / 'Private'}']")
    scan(library, excludes=() if pattern == "settings" else (pattern.format(library),))
    move(library, tmp_path / place)
    assert "so it excludes" in ok(*tmp_path.glob(scanned), "--xmp")
    ok(tmp_path / place)
    assert listed(tmp_path / place).items() - {("own.jpg", 3)} == PUBLIC.items()
    assert names_in(tmp_path / place / "Private") == ["c.jpg"]


def test_a_copy_is_recognised_when_only_its_excluded_part_has_arrived(library, tmp_path):
    scan(library, excludes=("Private",))
    shutil.copytree(library / "Private", tmp_path / "Copy" / "Private")
    scan(tmp_path / "Copy")
    assert listed(tmp_path) == {f"Photos/{name}": number for name, number in PUBLIC.items()}


def test_a_library_with_nothing_but_excluded_photos_can_be_moved(library, tmp_path):
    scan(library, excludes=("Private", "20*"))
    scan(library.rename(tmp_path / "Moved"))
    assert status()["counts"]["photos"] == 0


def test_an_exclude_that_was_removed_from_a_copy_does_not_return(library, tmp_path):
    scan(library, excludes=("Private",))
    scan(shutil.copytree(library, tmp_path / "Copy"))
    library.rename(tmp_path / "away")
    scan(tmp_path / "Copy", unexcludes=("Private",))
    assert listed(tmp_path / "Copy") == PUBLIC | {"Private/c.jpg": 2}


def test_other_libraries_do_not_get_the_excludes_of_one_whose_drive_is_away(library, tmp_path):
    scan(library, excludes=("Private",))
    library.rename(tmp_path / "away")
    photos = {"2019/a.jpg": 3, "Private/c.jpg": 4}
    for name, number in photos.items():
        put(tmp_path / "Other" / name, number)
    scan(tmp_path / "Other")
    assert listed(tmp_path / "Other") == photos


def test_the_excludes_of_a_released_catalog_hold_even_if_it_is_moved_first(tmp_path):
    restore_released(tmp_path / "old")
    put(tmp_path / "old" / "Private" / "c.jpg")
    ok((tmp_path / "old").rename(tmp_path / "new"))
    assert len(listed(tmp_path / "new")) == 5
    assert status()["folders"][0]["excludes"] == ["Private"]


@pytest.mark.parametrize("move", [os.renames, move_between_drives])
@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("{}/2020/Hidden", "2020", "Year 2020"),
        ("{}/2020/Hidden", "2020/Hidden", "2020/[Mine]"),
        ("{}/2020/Hidden", "2020/Hidden", "New/Deeper/Mine"),
        ("2020/Hidden/**", "2020", "2021"),
        ("Hidden", "2020/Hidden", "Mine"),
        ("settings", "2020/Hidden", "2019/Mine"),
    ],
)
def test_an_excluded_folder_stays_out_under_a_new_name(library, pattern, old, new, move):
    put(library / "2020/Hidden/d.jpg", 3)
    put(library / "2020/Hidden/trip/e.jpg", 4)
    if pattern == "settings":
        write_settings("excludes = ['Hidden']")
    scan(library, excludes=() if pattern == "settings" else (pattern.format(library),))
    move(library / old, library / new)
    if move is os.renames:
        put(library / "2020/Hidden/f.jpg", 5)
    assert "stays excluded, as it was" in ok("--xmp")
    assert set(listed(library).values()) == {0, 1, 2}
    assert not [*library.rglob("[def].jpg.xmp")]
    assert b"d.jpg" not in Path(os.environ["TAGGER_CATALOG"]).read_bytes()


def test_a_renamed_folder_is_followed_again_and_can_be_let_in(library):
    ok(*library.iterdir(), "--exclude", "Private")
    (library / "Private").rename(library / "Second")
    ok(*library.iterdir())
    (library / "Second").rename(library / "Third")
    ok(library)
    assert listed(library) == PUBLIC
    ok("--unexclude", library / "Third")
    ok()
    assert listed(library) == PUBLIC | {"Third/c.jpg": 2}


@pytest.mark.parametrize("pattern", ["2020/secret*", "{}/2020/secret.jpg"])
def test_an_excluded_file_stays_out_when_it_or_its_folder_is_renamed(library, pattern):
    put(library / "2020/secret.jpg", 3)
    scan(library, excludes=(pattern.format(library),))
    for old, new in (("2020", "2021"), ("2021/secret.jpg", "2019/other.jpg")):
        (library / old).rename(library / new)
        scan()
        assert set(listed(library).values()) == {0, 1, 2}


def test_what_is_taken_out_of_an_excluded_folder_or_takes_its_place_comes_in(library):
    put(library / "Private/trip/d.jpg", 3)
    scan(library, excludes=("Private",))
    (library / "Private/trip").rename(library / "trip")
    os.renames(library / "Private/c.jpg", library / "2019/c.jpg")  # which removes the folder
    put(library / "New/e.jpg", 4)  # and this may get its inode
    scan()
    assert listed(library) == PUBLIC | {"trip/d.jpg": 3, "2019/c.jpg": 2, "New/e.jpg": 4}


def test_a_watcher_keeps_out_a_folder_that_is_renamed(library):
    with watching(library, excludes=("Private",)) as news:
        eventually(lambda: "Up to date" in str(notices(news)))
        (library / "Private").rename(library / "Mine")
        eventually(lambda: "stays excluded" in str(notices(news)))
    assert listed(library) == PUBLIC


@pytest.mark.parametrize("scanned", ["Photos", "Photos/*"])
def test_a_new_exclude_in_the_settings_holds_before_any_scan(library, tmp_path, scanned):
    ok(*tmp_path.glob(scanned))
    with open_catalog() as running:
        write_settings("excludes = ['Private', 'b.*']")
        assert [it.path.name for it in query(running)] == ["a.jpg"]
    assert tagger("export", "links", tmp_path / "out", "--copy", "--flat").exit_code == 0
    assert [it.name for it in (tmp_path / "out").glob("*.jpg")] == ["a.jpg"]
    ok()
    assert listed(library) == {"2019/a.jpg": 0}
    write_settings("excludes = []")
    ok()
    assert len(listed(library)) == 3


def test_a_mistyped_folder_of_the_settings_stops_even_the_first_scan(library, monkeypatch):
    monkeypatch.setenv("TAGGER_SETTINGS", str(library.parent / "confg" / "settings.toml"))
    result = tagger("scan", library)
    assert (result.exit_code, "names a folder that is not there" in result.stderr) == (1, True)
