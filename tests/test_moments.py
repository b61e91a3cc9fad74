"""The moments of a burst."""

import random
from dataclasses import replace
from datetime import datetime, timedelta

import av
import pytest
from sqlalchemy import select

from benchmarks.best_frame import jpeg
from tagger.catalog.files.metadata import store_sidecar_metadata
from tagger.catalog.storage.tables import files
from tagger.geometry import Box, Line
from tagger.media.metadata import SidecarMetadata
from tagger.scene import PARTS, Part
from tests.support.catalogs import frame, make_catalog
from tests.support.cli import found, json_records, tagger
from tests.support.library import scan


def posed(name, seconds, quality, pose, **scores):
    """Each number is a clearly different pose."""
    entry, chance = frame(name, seconds, quality, people=[scores]), random.Random(pose)
    lines = (Line(*(chance.random() for _ in range(4))) for _ in PARTS)
    parts = {name: Part(it, Box(*it), 0.9) for name, it in zip(PARTS, lines, strict=True)}
    (moment,) = entry.analysis.moments
    scene = replace(moment.scene, people=(replace(moment.scene.people[0], parts=parts),))
    entry.analysis = replace(entry.analysis, moments=(replace(moment, scene=scene),))
    return entry


def test_each_pose_keeps_its_sharpest_frame_unless_that_is_blurred():
    poses = [(0.5, 1), (0.6, 1), (0.55, 2), (0.5, 2), (0.2, 3)]
    make_catalog(*(posed(f"{n}.jpg", n / 4, *it) for n, it in enumerate(poses)))
    assert found("--best", "--sort", "path") == ["1.jpg", "2.jpg"]
    assert len(found("--stack", "/photos/0.jpg")) == 5


def test_among_sharp_frames_the_one_that_shows_the_action_wins():
    frames = [(0.6, 0.2), (0.55, 0.9), (0.3, 1.0)]
    make_catalog(*(frame(f"{n}.jpg", n / 4, q, jumping=p) for n, (q, p) in enumerate(frames)))
    assert found("--best") == ["1.jpg"]


def test_frames_of_one_moment_agree_in_their_tags_until_one_leaves():
    catalog = make_catalog(
        posed("a.jpg", 0.0, 0.6, 1, running=0.4),
        posed("b.jpg", 0.2, 0.6, 1, running=0.9),
        posed("blurred.jpg", 0.4, 0.2, 1, skiing=0.9),
        posed("other.jpg", 0.6, 0.6, 2, jumping=0.9),
    )
    assert found("--action", "running", "--sort", "path") == ["a.jpg", "b.jpg", "blurred.jpg"]
    assert (found("--action", "skiing"), found("--action", "jumping")) == ([], ["other.jpg"])
    assert all(it["people"][0]["tags"] == it["tags"] for it in json_records())
    assert tagger("reject", "running", "/photos/blurred.jpg").exit_code == 0
    assert found("--action", "running", "--sort", "path") == ["a.jpg", "b.jpg"]

    with catalog.write() as connection:
        file_id = connection.scalar(select(files.c.id).order_by(files.c.path).limit(1))
        store_sidecar_metadata(connection, file_id, SidecarMetadata(taken=datetime(2020, 1, 1)))
    assert found("--action", "running") == ["b.jpg"]


@pytest.mark.parametrize("edit", ["IMG_E0012.JPG", "IMG_0012-edited.jpg", "IMG_0012-Edit.tif"])
@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_beats_its_original_however_it_was_cropped(edit, order):
    entries = [
        frame("IMG_0012.HEIC", 0, 0.5),
        frame(edit, 0, 0.2, scene=1, width=200, height=200),
        frame("IMG_0013.HEIC", 0.5, 0.6),
    ]
    make_catalog(*entries[::order])
    assert found("--best") == [edit]
    assert len(found("--stack", f"/photos/{edit}")) == 3


def test_a_namesake_of_another_year_is_no_original():
    make_catalog(frame("IMG_0012.JPG", 0, 0.5), frame("IMG_E0012.JPG", 4e7, 0.5, scene=1))
    assert len(found("--best")) == 2


def test_json_and_csv_have_the_quality_and_the_stack():
    make_catalog(frame("a.jpg", 0, 0.5), frame("b.jpg", 1, 0.25), frame("c.jpg", 9, 0.0, scene=1))
    a, b, c = json_records("--sort", "path")
    assert (a["quality"], b["quality"], c["quality"], c["stack"]) == (0.5, 0.25, None, None)
    assert a["stack"] == b["stack"] is not None
    header, first, *_ = tagger("query", "--format", "csv", "--sort", "path").lines
    assert header.endswith(",quality,stack")
    assert first.endswith(f",0.5,{a['stack']}")


def test_a_batters_two_swings_and_each_yoga_pose_are_kept(tmp_path, data):
    for day, (name, count) in enumerate({"hitting-baseball": 30, "yoga": 10}.items(), 1):
        with av.open(str(data / "videos" / f"{name}-1.mp4")) as video:
            for number, it in enumerate(video.decode(video=0)):
                if number % (300 // count) == 0:
                    taken = datetime(2024, 7, day) + timedelta(seconds=it.time)
                    (tmp_path / f"{name} {number}.jpg").write_bytes(jpeg(it.to_image(), taken))
    scan(tmp_path)
    kept = [it.removesuffix(".jpg").split() for it in found("--best")]
    batter, yoga = (
        {int(n) for name, n in kept if name == it} for it in ("hitting-baseball", "yoga")
    )
    # By the frames' numbers in the videos, which were labelled by a model that looked at them.
    for swing in (range(60, 91), range(170, 201)):
        assert batter & set(swing), batter
    assert len(batter) <= 10
    for pose in ({0, 30}, {60}, {90}, {120}, {150, 180}, {210, 240}, {270}):
        assert yoga & pose, yoga
