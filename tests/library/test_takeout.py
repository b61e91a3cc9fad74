"""Folders as Google Takeout and messengers leave them."""

import json
from datetime import datetime
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.media.dates import Date
from tagger.media.sidecars import read_sidecars
from tagger.media.takeout import TakeoutNames
from tests.support.cli import found, json_records, tagger
from tests.support.library import eventually, put, scan, watching
from tests.support.sidecars import xmp
from tests.support.videos import paint

NOON = 1486123200  # 3 February 2017, UTC
DAY = 86_400
PARIS = {"latitude": 48.8584, "longitude": 2.2945}
SYDNEY = {"latitude": -33.8568, "longitude": 151.2153}
NOWHERE = {"latitude": 0.0, "longitude": 0.0}
LONG = "A long day at the seaside with all of the cousins"


def takeout(path, taken=NOON, place=PARIS, **more):
    fields = {
        "creationTime": {"timestamp": str(NOON + 900 * DAY)},
        "photoTakenTime": {"timestamp": str(taken)},
        "geoData": place,
    }
    return put(path, json.dumps(fields | more).encode())


def records():
    return {Path(record["path"]).name: record for record in json_records()}


@pytest.mark.parametrize(
    ("name", "json_name"),
    [
        ("IMG_1.jpg", "IMG_1.jpg.json"),
        ("IMG_1.jpg", "IMG_1.json"),
        ("IMG_1.jpg", "IMG_1.JPG.supplemental-metadata.json"),
        ("IMG_1(1).jpg", "IMG_1.jpg(1).json"),
        ("IMG_1(1).jpg", "IMG_1(1).jpg.json"),
        ("IMG_1(12).jpg", "IMG_1.jpg.supplemental-metadata(12).json"),
        ("IMG_1-edited.jpg", "IMG_1.jpg.supplemental-metadata.json"),
        ("IMG_1-edited.jpg", "IMG_1.HEIC.json"),
        ("IMG_1-edited(1).jpg", "IMG_1.jpg(1).json"),
        ("IMG_1(1)-bearbeitet.jpg", "IMG_1.jpg(1).json"),
        ("IMG_1-modifie\N{COMBINING ACUTE ACCENT}.jpg", "IMG_1.jpg.json"),
        ("IMG_1.MP4", "IMG_1.HEIC.supplemental-metadata.json"),
        ("IMG_1(1).MP4", "IMG_1.HEIC(1).json"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json"),
        (f"{LONG[:47]}(1).jpg", f"{LONG[:46]}(1).json"),
        (f"{LONG}-edited.jpg", f"{LONG[:46]}.json"),
        (f"{LONG[:43]}-edi.jpg", f"{LONG[:43]}.jp.json"),
    ],
)
def test_the_json_is_found_under_each_of_its_names(name, json_name):
    others = ["metadata.json", "IMG_11.jpg.json", "IMG_1.jpg(2).json"]
    assert TakeoutNames([json_name, *others]).of(name) == [json_name]


@pytest.mark.parametrize("number", ["", "(1)"])
def test_the_json_is_found_wherever_its_name_was_cut(number):
    for length in range(1, len(LONG)):
        stem = LONG[:length]
        json_name = f"{stem}.jpg.supplemental-metadata"[:46] + f"{number}.json"
        assert TakeoutNames([json_name]).of(f"{stem}{number}.jpg") == [json_name]


@pytest.mark.parametrize("name", ["IMG_1(1).jpg", "IMG_1.png", "IMG_1-2.jpg", "IMG_10.jpg"])
def test_no_file_takes_the_json_of_another(name):
    assert TakeoutNames(["IMG_1.jpg.supplemental-metadata.json"]).of(name) == []


@pytest.mark.parametrize("cut", [47, None])
def test_long_names_that_are_alike_each_get_their_own_json(tmp_path, cut):
    titles = [LONG, LONG, f"{LONG[:46]}X too"]
    jsons = [
        takeout(tmp_path / f"{LONG[:46]}{number}.json", NOON + day * DAY, title=f"{title}.jpg").name
        for day, (number, title) in enumerate(zip(["", "(1)", "(2)"], titles, strict=True))
    ]
    names = [f"{LONG[:cut]}.jpg", f"{LONG[:cut]}(1).jpg", f"{titles[2][:cut]}.jpg"]
    days = [read_sidecars(tmp_path / it, TakeoutNames(jsons).of(it)).taken.day for it in names]
    assert days == [3, 4, 5]


def days_of(folder, names, date=None, duration=None):
    """The day in February that each file gets from the folder's JSON files."""
    jsons = TakeoutNames([*names, *(it.name for it in folder.iterdir())])
    said = (read_sidecars(folder / it, jsons.of(it), date, None, duration) for it in names)
    return [it and it.taken and it.taken.day for it in said]


@pytest.mark.parametrize("stem", [LONG[:46], LONG[:47], LONG])
def test_a_long_name_that_begins_others_gets_only_its_own_json(tmp_path, stem):
    for names in permutations([f"{stem}.jpg", f"{stem} 2.jpg", f"{stem} 2 again.jpg"]):
        for day, (number, name) in enumerate(zip(["", "(1)", "(2)"], names, strict=True)):
            takeout(tmp_path / f"{LONG[:46]}{number}.json", NOON + day * DAY, title=name)
        assert days_of(tmp_path, names) == [3, 4, 5]
    assert days_of(tmp_path, [f"{stem} 3.jpg", f"{stem} 2 ag.jpg"]) == [None, None]


def test_namesakes_are_counted_apart_from_other_names_that_were_cut_alike(tmp_path):
    for day, (number, end) in enumerate(zip(["", "(1)", "(2)"], "aba", strict=True)):
        takeout(tmp_path / f"{LONG[:46]}{number}.json", NOON + day * DAY, title=f"{LONG}{end}.jpg")
    assert days_of(tmp_path, [f"{LONG}{it}.jpg" for it in ("a", "b", "a(1)")]) == [3, 4, 5]


def test_names_that_differ_in_case_do_not_share_a_json(tmp_path):
    takeout(tmp_path / "IMG_7.JPG.json", title="IMG_7.JPG")
    assert days_of(tmp_path, ["IMG_7.JPG", "IMG_7.jpg"]) == [3, None]
    assert days_of(tmp_path, ["IMG_7.jpg"], Date(datetime(2023, 1, 1), "exif")) == [None]
    takeout(tmp_path / "IMG_7.jpg.supplemental-metadata.json", NOON + DAY, title="IMG_7.jpg")
    assert days_of(tmp_path, ["IMG_7.JPG", "IMG_7.jpg"]) == [3, 4]


def test_a_json_named_without_an_extension_serves_the_file_in_its_title(tmp_path):
    takeout(tmp_path / "IMG_1.json", title="IMG_1.jpg")
    names = [put(tmp_path / it).name for it in ("IMG_1.jpg", "IMG_1.png")]
    assert days_of(tmp_path, names) == [3, None]


@pytest.mark.parametrize("letters", range(34, 47))
def test_a_name_with_emoji_is_cut_as_google_counts(tmp_path, letters):
    name = f"{LONG[:letters]}🎉🐴🎂.jpg"
    units = f"{name}.supplemental-metadata".encode("utf-16-le")[:92]
    takeout(tmp_path / f"{units.decode('utf-16-le', 'ignore')}.json", title=name)
    assert days_of(tmp_path, [name]) == [3]


@pytest.mark.parametrize("letters", range(39, 49))
def test_a_live_photos_clip_finds_its_stills_json_wherever_that_was_cut(tmp_path, letters):
    still = f"{LONG[:letters]}.HEIC"
    takeout(tmp_path / (f"{still}.supplemental-metadata"[:46] + ".json"), title=still)
    clip = [f"{LONG[:letters]}.MP4"]
    assert days_of(tmp_path, clip, duration=3) == [3]
    assert days_of(tmp_path, clip, duration=60) == [None]


def test_only_a_live_photos_clip_takes_the_json_of_a_photo(library):
    clips = {1: (2, "2023-05-06T10:00:00Z"), 2: (8, None), 3: (2, "2017-02-03T11:59:59Z")}
    for number, (seconds, time) in clips.items():
        tags = {"creation_time": time} if time else {}
        paint(library / f"IMG_{number}.mp4", seconds, rate=1, tags=tags)
    # The first scan reads the JSON files with their videos, and the second on their own.
    for people in ([], [{"name": "Emma"}]):
        for number in clips:
            takeout(library / f"IMG_{number}.JPG.json", people=people)
        scan(library)
        years = {name: (it["taken"] or "")[:4] for name, it in records().items()}
        assert years == {"IMG_1.mp4": "2023", "IMG_2.mp4": "", "IMG_3.mp4": "2017"}
        assert found("--near", "48.858,2.294") == ["IMG_3.mp4"]
    assert found("--keyword", "Emma") == ["IMG_3.mp4"]


def test_a_long_video_does_not_take_a_sidecar_that_says_it_is_a_photos(tmp_path):
    said = 'photoshop:SidecarForExtension="CR2" exif:DateTimeOriginal="2017-02-03T12:00:00"'
    put(tmp_path / "IMG_1.xmp", xmp("", said))
    assert read_sidecars(tmp_path / "IMG_1.CR2", ["IMG_1.xmp"]).taken
    assert not read_sidecars(tmp_path / "IMG_1.mp4", ["IMG_1.xmp"], duration=60).taken


def test_a_takeout_folder_answers_date_place_and_keyword_queries(library):
    year = library / "Google Photos" / "Photos from 2017"
    emma = {"people": [{"name": "Emma Smith"}], "description": "First ride\nin the park"}
    takeout(year / "IMG_1.jpg.supplemental-metadata.json", **emma)
    takeout(year / "IMG_1.jpg.supplemental-metadata(1).json", NOON + 400 * DAY, SYDNEY)
    takeout(
        year / f"{LONG[:46]}.json", NOON + DAY, NOWHERE, title=f"{LONG} 2.jpg", geoDataExif=PARIS
    )
    takeout(year / f"{LONG[:46]}(1).json", NOON + 2 * DAY, title=f"{LONG} 1.jpg")
    put(year / "metadata.json", b'{"title": "An album"}')
    put(year / "cut.jpg.json", b'{"photoTakenTime": {"timest')
    names = ["IMG_1", "IMG_1-edited", "IMG_1(1)", f"{LONG} 1", f"{LONG} 2", "cut"]
    for number, name in enumerate(names):
        put(year / f"{name}.jpg", number % 3)
    scan(library)

    assert {name[:-4]: it["taken"] for name, it in records().items()} == {
        "IMG_1": "2017-02-03T13:00:00",
        "IMG_1-edited": "2017-02-03T13:00:00",
        "IMG_1(1)": "2018-03-10T23:00:00",
        f"{LONG} 1": "2017-02-05T13:00:00",
        f"{LONG} 2": "2017-02-04T13:00:00",
        "cut": None,
    }
    first = records()["IMG_1.jpg"]
    assert (first["taken_source"], first["description"]) == ("takeout", emma["description"])
    assert found("--after", "2018") == found("--near", "-33.857,151.215") == ["IMG_1(1).jpg"]
    assert len(found("--near", "48.858,2.294")) == 4
    for filters in (["--keyword", "emma"], ["--description", "ride in"]):
        assert sorted(found(*filters)) == ["IMG_1-edited.jpg", "IMG_1.jpg"]
    assert "left out 1 file with no date" in tagger("query", "--after", "2016").stderr


def test_a_messenger_folder_answers_date_queries(library):
    names = [
        "signal-2022-01-02-030405.jpg",
        "photo_2021-05-06_07-08-09.jpg",
        "IMG-20201018-WA0008.jpg",
        "IMG-20201018-WA0007.jpg",
        "IMG-20150101-WA0001.jpg",
    ]
    for number, name in enumerate(names):
        put(library / name, number % 3)
    scan(library)
    assert found("--after", "2016") == names[:4]
    assert found("--after", "2020-10-18", "--before", "2020-10-19") == names[2:4]


def test_a_json_that_arrives_changes_or_leaves_after_its_photo_is_noticed(library):
    put(library / "a.jpg")
    with watching(library):
        eventually(records)
        path = takeout(library / "a.jpg.suppl.json", people=[{"name": "Emma"}])
        eventually(lambda: found("--keyword", "Emma", "--after", "2017"))
    takeout(path, place=SYDNEY)
    scan(library)
    assert (records()["a.jpg"]["taken"], found("--keyword", "Emma")) == ("2017-02-03T23:00:00", [])
    path.unlink()
    scan(library)
    assert (records()["a.jpg"]["taken"], records()["a.jpg"]["latitude"]) == (None, None)


@pytest.mark.parametrize(
    ("own", "is_replaced"),
    [
        (Date(datetime(2017, 2, 3, 17, 45), "exif"), False),  # the same moment, in Nepal
        (Date(datetime(2017, 1, 1), "exif", "year"), False),
        (Date(datetime(2000, 1, 1, 0, 3, 9), "exif"), True),  # put right in Google Photos
        (Date(datetime(2017, 2, 3, 12), "video_utc"), True),
        (Date(datetime(2017, 2, 3), "file_name", "day"), True),
    ],
)
def test_takeout_corrects_a_date_but_not_the_cameras_time_zone(tmp_path, own, is_replaced):
    said = read_sidecars(tmp_path / "a.jpg", [takeout(tmp_path / "a.jpg.json").name], own)
    assert said.taken == (datetime(2017, 2, 3, 13) if is_replaced else None)


def test_without_a_position_the_cameras_clock_stays_though_it_is_some_seconds_off(tmp_path):
    own = Date(datetime(2017, 2, 3, 21, 0, 17), "video")
    names = [takeout(tmp_path / "a.mov.json", place=NOWHERE).name]
    assert read_sidecars(tmp_path / "a.mov", names, own).taken is None


def test_the_date_of_the_upload_is_the_last_resort(tmp_path):
    names = [takeout(tmp_path / "a.jpg.json", NOON + 900 * DAY).name]
    named = Date(datetime(2015, 1, 1), "file_name", "day")
    assert read_sidecars(tmp_path / "a.jpg", names, named).taken is None
    assert read_sidecars(tmp_path / "a.jpg", names).taken_source == "upload"


def test_half_a_position_is_none(tmp_path):
    names = [takeout(tmp_path / "a.jpg.json", place=PARIS | {"latitude": None}).name]
    assert read_sidecars(tmp_path / "a.jpg", names).longitude is None


VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["timestamp", "latitude", "longitude", "name"]), inner)
    ),
    max_leaves=4,
)


@given(st.sampled_from(["photoTakenTime", "geoData", "people", "title", "description"]), VALUES)
def test_an_odd_field_costs_no_other(tmp_path_factory, name, value):
    path = tmp_path_factory.getbasetemp() / "odd.json"
    said = read_sidecars(path, [takeout(path, **{name: value}).name])
    assert said.latitude if name == "photoTakenTime" else said.taken
