import json
from dataclasses import replace

import pytest
from pytest import approx

from tagger.media.opening import open_media
from tagger.training.datasets.coco import read_coco
from tests.support import family
from tests.support.catalogs import add_taught, photo, video
from tests.support.cli import json_records, tagger
from tests.support.exports import listed, scanned
from tests.support.videos import paint


@pytest.fixture(scope="module")
def seen(data):
    return family.embeddings(data)


def export(*arguments):
    result = tagger("export", *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stderr


def test_each_search_fills_and_tidies_a_folder_of_its_name(seen, tmp_path):
    scanned(
        tmp_path / "library",
        photo("a.jpg", embedding=seen["a giraffe"], taken="2021-03-01"),
        photo("b.jpg", embedding=seen["a train"], taken="2022-03-01", waving=0.9),
    )
    out = tmp_path / "out"
    export("links", out, "--text", "a giraffe")
    assert "Read as: shows" in export("links", out, "--search", '../"a train" 3/2022?')
    assert listed(out) == ["a giraffe/a.jpg", "a train 3 2022/b.jpg"]


def test_clips_are_the_spans_that_match(seen, tmp_path):
    (library := tmp_path / "library").mkdir()
    paint(library / "zoo.mp4", 20)
    shows = {2: "a giraffe", 4: "a giraffe", 6: "a giraffe", 12: "a train", 18: "a giraffe"}
    clip = video("zoo.mp4", duration=20.0)
    frames = {float(time): seen[shows.get(time, "a cake")] for time in range(0, 20, 2)}
    clip.analysis = replace(clip.analysis, frames=frames)
    scanned(library, clip)
    export("clips", out := tmp_path / "out", "--text", "a giraffe")
    assert listed(out) == ["a giraffe/zoo 00m01s-00m07s.mp4", "a giraffe/zoo 00m17s-00m19s.mp4"]
    assert open_media(out / listed(out)[0]).metadata.duration == approx(6, abs=0.5)
    export("clips", either := tmp_path / "either", "--search", "a train or a giraffe")
    assert [it[-17:-4] for it in listed(either)] == [
        "00m01s-00m07s",
        "00m11s-00m13s",
        "00m17s-00m19s",
    ]


def test_a_taught_actions_scene_is_one_clip(tmp_path):
    (library := tmp_path / "library").mkdir()
    paint(library / "farm.mp4", 12)
    stored = [("walking", time, time, 0.01) for time in (0, 0.4, 2, 4, 6, 8, 10)]
    catalog = scanned(library, video("farm.mp4", *stored, duration=12.0))
    add_taught(catalog, "milking", {1: [0.9] * 7})
    add_taught(catalog, "mucking_out", {1: [0.1, 0.1, 0.8, 0.9, 0.1, 0.7, 0.1]})
    export("clips", out := tmp_path / "out")
    assert listed(out) == [
        "milking/farm 00m00s-00m12s.mp4",
        "mucking_out/farm 00m01s-00m05s.mp4",
        "mucking_out/farm 00m07s-00m09s.mp4",
    ]
    export("clips", out := tmp_path / "typed", "--search", "mucking out")
    assert listed(out) == [
        f"mucking out/farm {it}.mp4" for it in ("00m01s-00m05s", "00m07s-00m09s")
    ]
    segment = json_records()[0]["segments"][1]
    assert (segment["time"], segment["score"]) == (4, approx(0.9, abs=0.001))


def test_two_segments_within_a_second_are_one_clip(tmp_path):
    (library := tmp_path / "library").mkdir()
    paint(library / "a.mp4", 4)
    jumps = ("jumping", 1.6, 1.8, 0.9), ("jumping", 2.2, 2.4, 0.9)
    scanned(library, video("a.mp4", *jumps, duration=4.0))
    assert len(json_records()[0]["segments"]) == 2
    assert "1 clip" in export("clips", out := tmp_path / "out")
    assert listed(out) == ["jumping/a 00m02s-00m02s.mp4"]


@pytest.mark.parametrize("words", ["skiing", "a skier"])
def test_what_a_search_finds_untagged_is_no_counter_example(seen, tmp_path, words):
    skier = {"embedding": seen["skiing"]}
    scanned(
        tmp_path,
        photo("tagged.jpg", skiing=0.9, **skier),
        photo("untagged.jpg", skiing=0.3, **skier),
        photo("waving.jpg", waving=0.9, **skier),
        photo("unboxed.jpg", **skier),
    )
    labels = tmp_path / "labels.json"
    assert "lack its tag: 3 files" in export("coco", labels, "--text", words, "--sort", "path")
    assert [("skiing" in it.covers, set(it.actions)) for it in read_coco(labels)] == [
        (True, {"skiing"}),
        (False, set()),
        (False, set()),
        (False, {"waving"}),
    ]
    assert ["actions" in it for it in json.loads(labels.read_text())["images"]].count(True) == 1
