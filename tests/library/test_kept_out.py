"""Deleted and derived files stay out, and the user hears of them. A purge leaves no trace."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tagger.media.opening import open_media
from tagger.web.thumbnails import thumbnail_folder
from tests.support.cli import found, tagger
from tests.support.library import jpeg, listed, put, scan, sql, status


def said_by_scan(*paths):
    result = tagger("scan", "--workers", 1, *paths)
    assert result.exit_code == 0, result.stderr
    return result.stderr


def takeout_json(photo, **more):
    said = {"title": photo.name, "photoTakenTime": {"timestamp": "1500000000"}} | more
    put(photo.with_name(f"{photo.name}.json"), json.dumps(said).encode())


def test_a_photo_in_googles_bin_stays_out_whenever_its_json_arrives(library):
    first, second = put(library / "a.jpg", 0), put(library / "b.jpg", 1)
    takeout_json(first, trashed=True)
    assert "Skipped 1 file: deleted in Google Photos" in said_by_scan(library, "--xmp")
    assert listed(library) == {"b.jpg": 1} and not (library / "a.jpg.xmp").exists()
    takeout_json(second, trashed=True)
    assert "Skipped 2 files" in said_by_scan()
    assert listed(library) == {} and list(status()["skipped"].values()) == [2]
    put(library / "a.jpg.json", b'{"title": ')
    takeout_json(second)
    scan()
    assert listed(library) == {"b.jpg": 1}


def test_a_photo_of_googles_locked_folder_stays_out_with_or_without_its_json(library):
    takeout_json(put(library / "Google Fotos/Gesperrt/a.jpg", 0), inLockedFolder=True)
    for name in ("Google Photos/Locked Folder/b.jpg", "Google Photos/Bin/c.jpg", "Bin/d.jpg"):
        put(library / name, 1)
    said = said_by_scan(library)
    assert "Skipped 1 file: in the Locked Folder" in said and "Locked Folder: photos that" in said
    assert listed(library) == {"Bin/d.jpg": 1}


@pytest.mark.parametrize("named", ["Photos", "Photos/*"])
def test_icloud_s_recently_deleted_stays_out(library, named):
    put(library / "Photos/a.jpg", 0)
    put(library / "Recently Deleted/b.jpg", 1)
    assert "Recently Deleted: deleted photos" in said_by_scan(*library.parent.glob(named))
    assert listed(library) == {"Photos/a.jpg": 0}


@pytest.mark.parametrize("has_markers", [True, False])
def test_of_immichs_media_folder_only_the_originals_come_in(library, has_markers):
    own = {"immich/upload/u/ab/cd/a.jpg": 0, "immich/library/admin/b.jpg": 1, "profile/me.jpg": 2}
    derived = ["thumbs/u/a-preview.jpeg", "thumbs/u/a.webp", "encoded-video/c.mp4", "profile/d.jpg"]
    for name, number in (own | {f"immich/{it}": 3 for it in derived}).items():
        put(library / name, number)
    for folder in (library / "immich").iterdir() if has_markers else ():
        put(folder / ".immich", b"")
    assert f"Skipped 2 files in {library / 'immich/thumbs'}: Immich's" in said_by_scan(library)
    said_by_scan(*(library / "immich").iterdir())
    assert listed(library) == own


def test_an_apple_library_is_mentioned_and_gives_only_its_originals_when_named(library):
    bundle = library / "Photos Library.photoslibrary"
    put(bundle / "originals/A/a.jpeg", 0)
    put(bundle / "resources/derivatives/A/a_1_105_c.jpeg", 1)
    assert f"Skipped {bundle}: another program's library" in said_by_scan(library)
    assert found() == []
    assert f"Skipped 1 file in {bundle / 'resources'}" in said_by_scan(bundle)
    assert "another program's" not in said_by_scan(library)
    assert found() == ["a.jpeg"]


def edit(photo):
    return put(photo, 1)


def edit_in_two_steps(photo):
    put(photo, jpeg(1)[:9000])
    scan()
    return put(photo, 1)


def edit_and_rename(photo):
    put(photo, 1)
    scan()
    return photo.rename(photo.with_name("renamed.jpg"))


def edit_and_rename_its_folder(photo):
    put(photo, 1)
    scan()
    return photo.parent.rename(photo.parent.with_name("renamed")) / photo.name


def forget(photo):
    assert "Kept 1 verdict" in tagger("forget", photo).stderr
    photo.unlink()
    return photo


def delete_long_ago(photo):
    photo.unlink()
    scan()
    sql("UPDATE files SET missing_since = 1 WHERE missing_since")
    return photo


@pytest.mark.parametrize(
    "change",
    [edit, edit_in_two_steps, edit_and_rename, edit_and_rename_its_folder, forget, delete_long_ago],
)
def test_a_purge_reaches_what_the_file_showed_before(library, tmp_path, monkeypatch, change):
    monkeypatch.setattr("tagger.web.thumbnails.cache_folder", lambda: tmp_path)
    photo, other = put(library / "2020/secret.jpg", 0), put(library / "other.jpg", 2)
    scan(library)
    identity = open_media(photo).identity
    thumbnail = put(thumbnail_folder() / f"{identity.hex()}-500-None.jpg")
    assert tagger("confirm", "skiing", photo, other).exit_code == 0
    photo = change(photo)
    scan()
    assert "Dropped 1 verdict" in tagger("forget", "--purge", photo).stderr
    stored = Path(os.environ["TAGGER_CATALOG"]).read_bytes()
    assert not (identity in stored or b"secret" in stored or thumbnail.exists())
    assert found("--action", "skiing") == ["other.jpg"]


def test_a_purge_spares_an_earlier_picture_that_a_copy_still_shows(library):
    shutil.copy(photo := put(library / "a.jpg", 0), library / "copy.jpg")
    scan(library)
    tagger("confirm", "skiing", photo)
    scan(edit(photo))
    assert tagger("forget", "--purge", photo).exit_code == 0
    assert found("--action", "skiing") == ["copy.jpg"]
