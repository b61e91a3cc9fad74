"""Real networks, through the whole command."""

import shutil

import pytest
from PIL import Image

from benchmarks.filming import film, handheld
from tagger.geometry import Box
from tests.support.cli import json_records, tagger
from tests.support.pictures import SAVERS, encoded, exif_for, stored


def scanned(folder):
    result = tagger("scan", "--workers", 1, folder)
    assert result.exit_code == 0, result.stderr
    return {record["path"].rpartition("/")[2]: record for record in json_records()}


def actions(tagged):
    return {tag["action"] for tag in tagged["tags"]}


def rider(record):
    return next(Box(*it["box"]) for it in record["people"] if "riding_horse" in actions(it))


@pytest.fixture
def photo(data):
    with Image.open(data / "fullsize/people-nikon-d3s-horse-rider.jpg") as full:
        full.draft("RGB", (532, 354))
        return Image.frombytes("RGB", full.size, full.tobytes())


def test_a_photo_gets_the_same_tags_and_boxes_in_every_format_and_orientation(photo, tmp_path):
    for name, save in SAVERS.items():
        (tmp_path / name).write_bytes(save(photo))
    for orientation in range(2, 9):
        turned = encoded(stored(photo, orientation), "JPEG", quality=92, exif=exif_for(orientation))
        (tmp_path / f"turned-{orientation}.jpg").write_bytes(turned)
    (tmp_path / "grey.jpg").write_bytes(encoded(photo.convert("L"), "JPEG", quality=92))
    records = scanned(tmp_path)
    assert len(records) == len(SAVERS) + 8
    for name, record in records.items():
        assert actions(record) == {"riding_horse"}, name
        assert rider(record).iou(rider(records["plain.png"])) > 0.75, name


def test_real_clips_get_their_action_and_no_other(data, tmp_path):
    shutil.copytree(data / "videos", tmp_path / "videos")
    tagged = {name: actions(record) for name, record in scanned(tmp_path).items()}
    # They clear a fence, so `jumping` is no wrong tag. Its score lies at the threshold.
    tagged["riding-horse-1.mp4"].discard("jumping")
    assert tagged == {
        "hitting-baseball-1.mp4": {"playing_baseball"},
        "yoga-1.mp4": {"doing_yoga"},
        "playing-guitar-1.mp4": {"playing_guitar", "playing_instrument"},
        "riding-horse-1.mp4": {"riding_horse"},
        "riding-segway-1.mp4": set(),
    }


def test_an_action_late_in_a_video_is_found_with_its_time_and_its_people(photo, tmp_path):
    hedge = photo.crop((0, 0, 160, 100))
    pictures = [
        picture
        for source, seconds in ((hedge, 600), (photo, 8), (hedge, 5))
        for picture in [next(handheld(source, (480, 320), 1))] * seconds
    ]
    film(tmp_path / "holiday.mov", enumerate(pictures), rate=1, key_gap=lambda _: 30)
    record = scanned(tmp_path)["holiday.mov"]
    (segment,) = record["segments"]
    assert segment["action"] == "riding_horse"
    assert (segment["start"], segment["end"]) == pytest.approx((600, 608), abs=1.1)
    riders = [person for person in record["people"] if "riding_horse" in actions(person)]
    assert riders
    assert all(600 <= person["time"] <= 608 and person["parts"] for person in riders)
