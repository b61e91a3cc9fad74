"""When a file was taken, from whichever source knows best."""

import os
import sys
import time
import unicodedata
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tagger.media.dates import best_date, date_in_name, parse_date
from tagger.media.opening import open_media
from tagger.media.sidecars import read_sidecars
from tagger.media.video.tags import VideoTags
from tests.support.catalogs import make_catalog, photo
from tests.support.cli import found, json_records, tagger
from tests.support.pictures import encoded, exiftool
from tests.support.sidecars import xmp
from tests.support.videos import paint

GREY = Image.new("RGB", (16, 12), "grey")
ORIGINAL, DIGITIZED, SUB_SECOND = 0x9003, 0x9004, 0x9291
UUID = "19980312-7c1e-4f0a-9b3d-5a2e8c4d6f10"
UTC_TAG = {"creation_time": "2022-08-31T00:32:06Z"}
NEW_YORK = {"location": "+40.7128-074.0060/"}


@pytest.fixture
def in_tokyo():
    if sys.platform == "win32":
        pytest.skip("a process cannot change its time zone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def jpeg(tags=()):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update(tags)
    return encoded(GREY, "JPEG", exif=exif)


def dated(metadata):
    return metadata.taken and (str(metadata.taken), metadata.taken_source, metadata.taken_precision)


@pytest.mark.parametrize(
    ("name", "taken"),
    [
        ("IMG-20201018-WA0007.jpg", "2020-10-18 00:00:00"),
        ("VID-20201018-WA0007 (2).mp4", "2020-10-18 00:00:00"),
        ("WhatsApp Image 2020-10-18 at 14.23.11 (1).jpeg", "2020-10-18 14:23:11"),
        ("WhatsApp Image 2020-10-18 at 2.23.11 PM.jpeg", "2020-10-18 14:23:11"),
        ("WhatsApp Bild 2020-10-18 um 14.23.11_ab12cd34.jpg", "2020-10-18 14:23:11"),
        ("Imagen de WhatsApp 2020-10-18 a las 14.23.11.jpg", "2020-10-18 14:23:11"),
        ("00000012-PHOTO-2020-10-18-14-23-11.jpg", "2020-10-18 14:23:11"),
        ("signal-2020-10-18-142311_002.jpeg", "2020-10-18 14:23:11"),
        ("signal-2020-10-18-14-23-11-250.jpg", "2020-10-18 14:23:11.250000"),
        ("photo_2020-10-18_14-23-11.jpg", "2020-10-18 14:23:11"),
        ("photo_2020-10-18 14.23.11.jpeg", "2020-10-18 14:23:11"),
        ("photo_7@08-10-2020_14-23-11.jpg", "2020-10-08 14:23:11"),
        ("Screenshot_20201018-142311_Chrome.png", "2020-10-18 14:23:11"),
        ("Screenshot_2020-10-18-14-23-11-33_com.app.jpg", "2020-10-18 14:23:11"),
        ("Screenshot 2020-10-18 142311.png", "2020-10-18 14:23:11"),
        ("Screenshot from 2020-10-18 14-23-11.png", "2020-10-18 14:23:11"),
        (
            "Screen Shot 2020-10-18 at 12.23.11\N{NARROW NO-BREAK SPACE}AM.png",
            "2020-10-18 00:23:11",
        ),
        ("VID_20201018_142311.mp4", "2020-10-18 14:23:11"),
        ("IMG20201018142311.jpg", "2020-10-18 14:23:11"),
        ("20201018_142311_HDR.jpg", "2020-10-18 14:23:11"),
        ("00001IMG_00001_BURST20201018142311250.jpg", "2020-10-18 14:23:11.250000"),
        ("1965-07-14 wedding.tif", "1965-07-14 00:00:00"),
        ("Match_20201018_991234.jpg", "2020-10-18 00:00:00"),
        ("Wedding_20201018.jpg", "2020-10-18 00:00:00"),
        ("Stockholm 20201018.jpg", "2020-10-18 00:00:00"),
        (f"2020-10-18 {UUID}.jpg", "2020-10-18 00:00:00"),
        ("스크린샷 2020-10-18 오후 2.23.11.png", "2020-10-18 14:23:11"),
        (
            unicodedata.normalize("NFD", "스크린샷 2020-10-18 오후 2.23.11.png"),
            "2020-10-18 14:23:11",
        ),
        ("스크린샷 2020-10-18 오전 12.23.11.png", "2020-10-18 00:23:11"),
        ("截屏2020-10-18 下午2.23.11.png", "2020-10-18 14:23:11"),
        ("スクリーンショット 2020-10-18 午後2.23.11.png", "2020-10-18 14:23:11"),
        ("Captura de pantalla 2020-10-18 a la(s) 2.23.11 p. m..png", "2020-10-18 14:23:11"),
        ("Captura 2020-10-18 a las 2.23.11\xa0p.\xa0m..png", "2020-10-18 14:23:11"),
        ("Στιγμιότυπο 2020-10-18 2.23.11 μμ.png", "2020-10-18 14:23:11"),
        ("Screenshot_2020-10-18_at_2.23.11_PM.png", "2020-10-18 14:23:11"),
        ("2020-10-18 14.23.11 am Strand.jpg", "2020-10-18 14:23:11"),
        ("2020-10-18 09.23.11 em Lisboa.jpg", "2020-10-18 09:23:11"),
        ("Ảnh chụp Màn hình 2020-10-18 lúc 2.23.11 CH.png", "2020-10-18 14:23:11"),
        # These are in UTC.
        ("PXL_20201018_202311250.MP.jpg", "2020-10-19 05:23:11.250000"),
        ("FB_IMG_1603052591000.jpg", "2020-10-19 05:23:11"),
        ("IMG_2020.jpg", None),
        ("120201018.jpg", None),
        ("pexels-photo-19850412.jpeg", None),
        ("pexels-jane-doe-4711-19850412.jpg", None),
        ("shutterstock_20110523.jpg", None),
        ("stock-photo-horse-and-rider-20110523.jpg", None),
        ("iStock-20110523-612x612.jpg", None),
        ("19850412_10155012345678901_123456789_n.jpg", None),
        (f"{UUID}.jpg", None),
        (f"IMG_{UUID.upper()}.jpg", None),
        ("9f20201018c4e2.jpg", None),
        ("2020-13-18.jpg", None),
        ("20200231.jpg", None),
        ("20991018.jpg", None),
        ("01-02-2020.jpg", None),
        ("2020-10-18/a.jpg", None),
    ],
)
def test_a_file_with_no_date_of_its_own_takes_that_in_its_name(in_tokyo, name, taken):
    metadata = open_media(jpeg(), name).metadata
    assert (metadata.taken and str(metadata.taken)) == taken
    assert metadata.taken_source == (taken and "file_name")


@given(st.text("0129-_:.T @AMP٣²", max_size=30))
def test_no_text_is_too_odd_to_look_for_a_date_in(text):
    assert all(date.time.year >= 1826 for date in parse_date(text, "xmp") + date_in_name(text))


@pytest.mark.parametrize(
    ("written", "taken", "precision"),
    [
        ("1993:00:00 12:00:00", "1993-01-01 00:00:00", "year"),
        ("1993:  :     :  :  ", "1993-01-01 00:00:00", "year"),
        ("1993", "1993-01-01 00:00:00", "year"),
        ("1993:07:00 00:00:00", "1993-07-01 00:00:00", "month"),
        ("1993-07", "1993-07-01 00:00:00", "month"),
        ("1993:07:14   :  :  ", "1993-07-14 00:00:00", "day"),
        ("2020:00:00 00:00:00", "2020-01-01 00:00:00", "year"),
    ],
)
def test_a_partial_date_outranks_the_date_of_scanning(written, taken, precision):
    data = jpeg({ORIGINAL: written, DIGITIZED: "2020:11:19 10:00:00"})
    assert dated(open_media(data, "Scan_20201119.jpg").metadata) == (taken, "exif", precision)


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png"])
def test_each_source_gives_way_to_the_next(tmp_path, suffix):
    GREY.save(path := tmp_path / f"a.{suffix}")
    exiftool(path, "-EXIF:CreateDate=2001:01:01 01:01:01")
    assert dated(open_media(path).metadata) == ("2001-01-01 01:01:01", "digitized", "second")
    path = path.rename(path.with_stem("IMG-20020202-WA0001"))
    assert dated(open_media(path).metadata) == ("2002-02-02 00:00:00", "file_name", "day")
    for assignment, *expected in [
        ("-IPTC:DateCreated=2003:03:00", "2003-03-01 00:00:00", "iptc", "month"),
        ("-IPTC:DateCreated=2003:03:03", "2003-03-03 00:00:00", "iptc", "day"),
        ("-IPTC:TimeCreated=18:30:05+02:00", "2003-03-03 18:30:05", "iptc", "second"),
        ("-XMP:DateCreated=2003:03:03", "2003-03-03 18:30:05", "iptc", "second"),
        ("-XMP:DateCreated=2004", "2004-01-01 00:00:00", "xmp", "year"),
        ("-EXIF:DateTimeOriginal=2005:05:05 05:05:05", "2005-05-05 05:05:05", "exif", "second"),
    ]:
        exiftool(path, "-n", assignment)
        assert dated(open_media(path).metadata) == tuple(expected)


@pytest.mark.parametrize(
    ("name", "tags", "taken", "source"),
    [
        ("a.mp4", NEW_YORK, "2022-08-30 20:32:06", "video_utc"),
        ("a.mkv", NEW_YORK, "2022-08-30 20:32:06", "video_utc"),
        ("a.mp4", {}, "2022-08-31 09:32:06", "video_utc"),
        ("VID_20220830_203205.mp4", {}, "2022-08-30 20:32:05", "file_name"),
        ("VID_20190101_120000.mp4", {}, "2022-08-31 09:32:06", "video_utc"),
        ("a.mov", {"make": "Acme"}, "2022-08-31 00:32:06", "video_clock"),
        ("a.mp4", NEW_YORK | {"date": "2016-03-25T11:46:00Z"}, "2016-03-25 07:46:00", "video"),
        ("a.mp4", {"date": "1987"}, "1987-01-01 00:00:00", "video"),
    ],
)
def test_a_video_in_utc_gets_the_time_of_its_place_or_else_of_this_machine(
    tmp_path, in_tokyo, name, tags, taken, source
):
    video = paint(tmp_path / name, 0.2, tags=UTC_TAG | tags)
    assert dated(open_media(video).metadata)[:2] == (taken, source)


def test_a_position_in_a_sidecar_moves_a_videos_time_there(tmp_path, in_tokyo):
    video = paint(tmp_path / "a.mp4", 0.2, tags=UTC_TAG)
    (tmp_path / "a.xmp").write_bytes(xmp("", 'exif:GPSLatitude="40,43N" exif:GPSLongitude="74,0W"'))
    said = read_sidecars(video, ["a.xmp"], open_media(video).metadata.date)
    assert said.taken == datetime(2022, 8, 30, 20, 32, 6)


@pytest.mark.parametrize(
    "tag", ["UserData:DateTimeOriginal", "Keys:CreationDate", "ItemList:ContentCreateDate"]
)
def test_a_videos_own_local_time_outranks_that_of_its_container(tmp_path, tag):
    video = paint(tmp_path / "a.mp4", 0.2, tags=UTC_TAG)
    exiftool(video, f"-{tag}=2016:03:25 11:46:00+01:00")
    assert dated(open_media(video).metadata) == ("2016-03-25 11:46:00", "video", "second")


def test_a_cameras_own_atoms_give_its_local_time(in_tokyo):
    def taken(atoms):
        found = VideoTags("mov", UTC_TAG, atoms).capture()
        return str(best_date(found.dates, None).time)

    assert (
        taken({b"CNTH": b"\0\0\0\0CNDA" + jpeg({ORIGINAL: "2022:08:31 02:32:06"})})
        == "2022-08-31 02:32:06"
    )
    assert (
        taken({b"NCDT": b"NCTG\0\0\0\x12\0\x02\0\x142022:08:31 02:32:06\0"})
        == "2022-08-31 02:32:06"
    )
    assert taken({b"FIRM": b"HD7.01"}) == "2022-08-31 00:32:06"


def test_sub_seconds_put_a_burst_in_order():
    fractions = {"c.jpg": "05", "a.jpg": "5", "d.jpg": "", "b.jpg": "125"}
    frames = {
        name: open_media(jpeg({ORIGINAL: "2024:07:14 10:30:00", SUB_SECOND: it})).metadata.taken
        for name, it in fractions.items()
    }
    make_catalog(*(photo(name, taken=taken.isoformat()) for name, taken in frames.items()))
    assert found("--sort", "taken") == ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]
    assert {record["taken"] for record in json_records()} == {"2024-07-14T10:30:00"}


def test_a_partial_date_is_shown_as_far_as_it_is_known():
    make_catalog(photo("a.jpg", taken="1993-01-01", taken_source="exif", taken_precision="year"))
    assert tagger("query", "--format", "table").lines[1].startswith("1993    ")
    assert found("--after", "1993", "--before", "1994") == ["a.jpg"]
