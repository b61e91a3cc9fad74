import io
import os

import pytest
from PIL import Image, ImageCms

from tagger.web.thumbnails import ThumbnailCache
from tests.support.catalogs import photo
from tests.support.library import sql
from tests.support.pages import ids_by_name, on_disk
from tests.support.pictures import astronaut, difference, encoded, exif_for, linear_dng, stored


def tile(client, name):
    answer = client.get(f"media/{ids_by_name(client)[name]}/tile")
    assert answer.status_code == 200, answer.text
    return Image.open(io.BytesIO(answer.content))


def test_thumbnails_of_sideways_jpeg_heic_and_raw_are_upright(client, library):
    sideways = stored(astronaut(), 6)
    files = {
        "a.jpg": encoded(sideways, "JPEG", exif=exif_for(6)),
        "b.heic": encoded(sideways, "HEIF", exif=exif_for(6)),
        "c.dng": linear_dng(sideways, 6, preview=sideways),
    }
    for name, content in files.items():
        (library / name).write_bytes(content)
    on_disk(library, *map(photo, files))
    for name in files:
        assert tile(client, name).size == (500, 375)
        assert difference(tile(client, name), astronaut()) < 8


def test_a_thumbnail_keeps_the_colour_profile_and_drops_the_exif(client, library):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    astronaut().save(library / "a.jpg", icc_profile=profile, exif=exif_for(3), comment="private")
    on_disk(library, photo("a.jpg"))
    info = tile(client, "a.jpg").info
    assert info["icc_profile"] == profile
    assert not info.keys() & {"exif", "comment"}


def test_thumbnails_are_private_and_outlast_an_offline_drive(client, library, tmp_path):
    on_disk(library, photo("a.jpg"))
    before = tile(client, "a.jpg")
    (library / "a.jpg").unlink()
    assert tile(client, "a.jpg") == before
    for path in (tmp_path / "thumbnails", *(tmp_path / "thumbnails").iterdir()):
        assert os.name == "nt" or not path.stat().st_mode & 0o077


def test_a_cloud_placeholder_is_not_downloaded_for_its_thumbnail(client, library):
    on_disk(library, photo("a.jpg"))
    sql("UPDATE files SET placeholder = 1")
    assert "only in the cloud" in client.get(f"media/{ids_by_name(client)['a.jpg']}/tile").text


def test_the_cache_keeps_to_its_size_and_drops_what_was_used_longest_ago(tmp_path):
    for number in range(30):
        # A new one at times, as after a restart.
        if number % 7 == 0:
            cache = ThumbnailCache(tmp_path, most_bytes=1000)
        cache.get(f"other {number}", lambda: bytes(100))
        os.utime(tmp_path / f"other {number}.jpg", (number, number))
        cache.get("favourite", (lambda: bytes(100)) if number == 0 else pytest.fail)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1000
    assert (tmp_path / "other 28.jpg").exists()


def test_a_cache_that_cannot_be_written_costs_no_picture(tmp_path):
    (tmp_path / "file").touch()
    assert ThumbnailCache(tmp_path / "file" / "cache").get("a", lambda: b"jpeg") == b"jpeg"
