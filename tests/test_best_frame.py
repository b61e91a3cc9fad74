import random
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter
from sqlalchemy import select

from tagger.analysis.quality import fingerprint, measure_quality
from tagger.catalog.files.forget import forget
from tagger.catalog.files.metadata import store_sidecar_metadata
from tagger.catalog.pictures.stacks import stack_picture
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count, matches
from tagger.catalog.storage.tables import files
from tagger.geometry import Box
from tagger.media.metadata import SidecarMetadata
from tagger.scene import EMBEDDING_SIZE, Person, Scene
from tagger.vision.embeddings import quantised
from tests.support.catalogs import frame, make_catalog, photo, video
from tests.support.cli import found
from tests.support.pictures import astronaut

SENT = {"camera": None, "taken_source": "file_name"}
SMALL = {"width": 200, "height": 150}


def burst(**sharp):
    return [
        frame("soft.jpg", 0.0, 0.3, running=0.9),
        frame("sharp.jpg", 0.5, 0.6, **sharp),
        frame("blurred.jpg", 1.0, 0.1, running=0.8),
    ]


def test_one_frame_of_each_burst_is_kept_among_those_that_match():
    make_catalog(*burst(), frame("dog.jpg", 1.5, 0.2, scene=1), photo("old.jpg"), video("v.mov"))
    assert found("--best", "--sort", "quality") == ["sharp.jpg", "dog.jpg", "v.mov", "old.jpg"]
    assert found("--best", "--action", "running") == ["soft.jpg"]
    stack = found("--stack", "/photos/soft.jpg", "--sort", "quality")
    assert stack == ["sharp.jpg", "soft.jpg", "blurred.jpg"]
    assert found("--stack", "/photos/old.jpg") == ["old.jpg"]


def test_stars_outrank_quality_and_a_rejected_frame_loses():
    make_catalog(*burst(rating=-1))
    assert found("--best") == ["soft.jpg"]
    make_catalog(frame("blurred.jpg", 1.0, 0.1, rating=1))
    assert found("--best") == ["blurred.jpg"]


@pytest.mark.parametrize("seed", range(4))
def test_the_original_wins_over_smaller_copies_in_whatever_order_they_come(seed):
    entries = [
        *burst(),
        frame("sent.jpg", 9e6, 0.8, camera=None, bits=0b11, keywords=("copy",), **SMALL),
        frame("tiny.jpg", None, 0.9, camera=None, width=40, height=30, keywords=("copy",)),
        frame("stripped.jpg", None, 0.7, camera=None),
    ]
    random.Random(seed).shuffle(entries)
    make_catalog(*entries)
    assert found("--best") == ["sharp.jpg"]
    assert found("--best", "--keyword", "copy") == ["sent.jpg"]


def test_a_frame_that_was_cropped_is_no_copy_of_the_next():
    make_catalog(*burst(**SMALL))
    assert found("--best") == ["sharp.jpg"]


def test_copies_are_found_wherever_their_fingerprints_differ():
    chance = random.Random(0)
    for scene in range(20):
        bits = sum(1 << bit for bit in chance.sample(range(63), 5))
        copy = frame(f"copy {scene}.jpg", None, 0.9, scene, bits, camera=None, **SMALL)
        make_catalog(frame(f"{scene}.jpg", None, 0.5, scene), copy)
    assert set(found("--best")) == {f"{scene}.jpg" for scene in range(20)}


def test_shots_are_folded_too_and_unique_does_not_drop_the_best():
    make_catalog(
        frame("a.jpg", 0, 0.5),
        frame("a copy.jpg", 0, 0.5, content="a.jpg"),
        frame("a.cr2", 0, 0.9, width=800, height=600),
        video("a.mov", duration=2.0, rating=5),
    )
    assert found("--best") == ["a.jpg"]
    make_catalog(frame("a.cr2", 0, 0.9, rating=3))
    assert found("--best", "--unique") == ["a.cr2"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"seconds": 86_400}),
        ({}, {"seconds": 2, "camera": "Another"}),
        ({}, {"seconds": 0, "scene": 1}),
        ({"camera": None}, {"seconds": 60, "camera": None}),
        (SENT, SENT | {"seconds": 0, "bits": 0xFFF}),
    ],
    ids=["tripod", "two cameras", "two scenes", "screenshots", "sent together"],
)
def test_what_only_looks_alike_or_is_only_near_in_time_stays_apart(first, second):
    make_catalog(frame("a.jpg", 0, 0.5, **first), frame("b.jpg", quality=0.4, **second))
    assert len(found("--best")) == 2


@pytest.mark.parametrize("seed", range(3))
def test_screenshots_of_one_app_that_their_names_date_all_stay(seed):
    sent = SENT | {"taken_precision": "day"}
    days = {"a.jpg": 0, "same day.jpg": 0, "b.jpg": 400, "c.jpg": 800}
    entries = [frame(name, day * 86_400, 0.5, **sent) for name, day in days.items()]
    entries.append(frame("new phone.jpg", 1200 * 86_400, 0.5, width=800, height=600, **sent))
    random.Random(seed).shuffle(entries)
    make_catalog(*entries)
    assert len(found("--best")) == 5
    make_catalog(frame("undated.jpg", None, 0.1, camera=None, **SMALL))
    assert {"b.jpg", "c.jpg", "new phone.jpg"} < set(found("--best"))


def test_a_slow_pan_does_not_join_its_two_ends():
    start, end = np.random.default_rng(0).normal(size=(2, EMBEDDING_SIZE))
    views = [quantised(start * np.cos(it) + end * np.sin(it)) for it in np.linspace(0, 1.6, 20)]
    make_catalog(*(frame(f"{n}.jpg", n, 0.5, embedding=it) for n, it in enumerate(views)))
    stack = found("--stack", "/photos/0.jpg")
    assert "1.jpg" in stack
    assert "19.jpg" not in stack


def test_stacks_follow_pictures_that_come_go_or_get_another_date():
    catalog = make_catalog(frame("a.jpg", 0, 0.9), frame("c.jpg", 5, 0.5))
    assert len(found("--best")) == 2
    make_catalog(frame("b.jpg", 2.5, 0.7), frame("d.jpg", 6, 0.1))
    assert found("--best") == ["a.jpg"]
    forget(catalog, [Path("/photos/a.jpg")])
    assert found("--best") == ["b.jpg"]
    with catalog.write() as connection:
        file_id = connection.scalar(select(files.c.id).where(files.c.path == Path("/photos/b.jpg")))
        later = SidecarMetadata(taken=datetime(2024, 7, 14) + timedelta(days=9))
        store_sidecar_metadata(connection, file_id, later)
    assert found("--best") == ["b.jpg", "c.jpg"]


def test_a_frame_that_a_ranking_leaves_out_does_not_hide_its_burst():
    code = bytes([1] * 64)
    make_catalog(
        frame("example.jpg", 0, 0.5, scene=1, running=0.9, code=code),
        frame("soft.jpg", 60, 0.3, running=0.9, code=code),
        frame("softer.jpg", 61, 0.2, running=0.9, code=code),
        frame("nobody.jpg", 62, 0.9),
    )
    assert found("--like", "/photos/example.jpg", "--best") == ["soft.jpg"]


def test_the_order_of_quality_goes_on_after_a_cursor():
    catalog = make_catalog(*burst(), photo("old.jpg"), frame("dog.jpg", 1.5, 0.2, scene=1))
    query = Query(best=True, sort="quality")
    first, *rest = matches(catalog, query)
    assert list(matches(catalog, query, first.cursor)) == rest
    assert count(catalog, query) == 3


def quality(image, *boxes, scores=()):
    scene = Scene(1.0, tuple(Person(box, 0.9, {}, ()) for box in boxes), ())
    return measure_quality(np.asarray(image), scene, np.array(scores, np.float32).reshape(-1, 1))


def test_blur_and_bad_exposure_lower_the_quality_and_keep_the_fingerprint():
    good = astronaut().copy()
    good.thumbnail((480, 480))
    brightness = ImageEnhance.Brightness(good)
    for bad in (good.filter(ImageFilter.GaussianBlur(1.5)), *map(brightness.enhance, (0.3, 2.5))):
        assert quality(bad) < 0.9 * quality(good)
    assert quality(good.reduce(3)) < quality(good)
    assert (fingerprint(np.asarray(good)) ^ fingerprint(np.asarray(good.reduce(3)))).bit_count() < 6


def test_motion_along_either_diagonal_lowers_the_quality_alike():
    smeared = astronaut().copy()
    for _ in range(3):
        smeared = smeared.filter(ImageFilter.Kernel((5, 5), np.eye(5).ravel().tolist()))
    mirrored = smeared.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert quality(mirrored) == pytest.approx(quality(smeared), rel=0.01)


def test_quality_is_that_of_the_person_who_acts():
    image = astronaut().copy().resize((480, 360))
    image.paste(image.filter(ImageFilter.GaussianBlur(3)).crop((0, 0, 240, 360)))
    people = Box(0, 0, 0.45, 1), Box(0.55, 0, 1, 1)
    assert quality(image, *people, scores=[0.1, 0.9]) > 1.5 * quality(
        image, *people, scores=[0.9, 0]
    )


@pytest.mark.parametrize("size", [(1, 1), (480, 1), (2, 480)])
def test_a_blank_sliver_has_no_quality(size):
    image = Image.new("RGB", size, "grey")
    assert quality(image, Box(0.5, 0.5, 0.5, 0.5), scores=[0.9]) == pytest.approx(0, abs=1e-3)
    assert 0 <= fingerprint(np.asarray(image)) < 2**63


def test_stacking_a_photo_takes_no_more_work_for_its_many_copies():
    def steps_with(copies):
        catalog = make_catalog(*(frame(f"{it}.jpg", 0, 0.5, content="a") for it in range(copies)))
        steps = []
        with catalog.write() as connection:
            sqlite = connection.connection.driver_connection
            sqlite.set_progress_handler(lambda: steps.append(1), 1)
            stack_picture(connection, 1)
            sqlite.set_progress_handler(None, 1)
        return len(steps)

    few = steps_with(50)
    assert 0 < steps_with(400) < 1.2 * few
