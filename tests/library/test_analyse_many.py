"""Scripts analyse many files, arrays and PIL images on a scan's workers."""

import io
import os
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image
from skimage import data as samples

import tagger
from tagger.media.in_memory import as_file
from tagger.media.opening import open_media
from tests.support.library import FAULTY_DECODER, jpeg, put, put_video, with_site_module


def test_each_input_gets_its_own_record_or_error_in_order(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", with_site_module(tmp_path, FAULTY_DECODER)["PYTHONPATH"])
    array, png, photo = samples.astronaut(), tmp_path / "a.png", put(tmp_path / "b.jpg", 1)
    Image.fromarray(array).save(png)
    os.mkfifo(tmp_path / "pipe.jpg")
    good = [put_video(tmp_path / "clip.mkv", 2), png, array, Image.open(png), str(photo), photo]
    bad = {
        put(tmp_path / "cut.jpg", jpeg(2)[:9000]): "cut.jpg: the file is cut off",
        put(tmp_path / "crash.jpg", 3): "crash.jpg: it crashed the decoder",
        tmp_path / "typo.jpg": "typo.jpg: no such file",
        tmp_path / "pipe.jpg": "not a regular file",
        None: "Give a path, a PIL image or an array",
    }
    results = list(tagger.analyse_many([*bad, *good], workers=2))
    errors, records = results[: len(bad)], results[len(bad) :]
    for error, words in zip(errors, bad.values(), strict=True):
        assert isinstance(error, tagger.TaggerError) and words in str(error)
    assert [record.width for record in records] == [192, 512, 512, 512, 511, 511]
    assert records[1] == tagger.analyse(png) and records[1].people
    in_memory = replace(records[1], path=Path("<image>"), identity=records[2].identity)
    assert records[2] == records[3] == tagger.analyse(array) == in_memory
    assert not Path(os.environ["TAGGER_CATALOG"]).exists()


def test_an_endless_source_is_read_as_needed_and_its_workers_end_with_the_loop(tmp_path):
    before, numbers = set(psutil.Process().children()), count()
    results = tagger.analyse_many((put(tmp_path / f"{it}.jpg", b"") for it in numbers), workers=1)
    assert len(list(islice(results, 3))) == 3
    assert set(psutil.Process().children()) > before
    results.close()
    assert set(psutil.Process().children()) <= before
    assert next(numbers) < 20


def test_more_bad_inputs_than_may_wait_at_once_are_all_reported(tmp_path):
    assert len(list(tagger.analyse_many([tmp_path / "typo.jpg"] * 512))) == 512
    with pytest.raises(tagger.TaggerError, match="give a list of files"):
        tagger.analyse_many(str(tmp_path))


def test_every_form_of_a_picture_gives_its_pixels():
    rgb = samples.astronaut()[:200, :300]
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(sideways := io.BytesIO(), "PNG", exif=exif)
    opaque = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
    for form in (
        rgb,
        rgb / 255,
        rgb * np.uint16(257),
        opaque,
        np.asfortranarray(rgb),
        Image.open(sideways),
    ):
        assert np.array_equal(open_media(as_file(form)).pixels(), rgb)
    grey = rgb[..., :1]
    for form in (grey, grey[..., 0], Image.fromarray(grey[..., 0]).convert("P")):
        assert np.array_equal(open_media(as_file(form)).pixels(), grey.repeat(3, axis=2))


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros((3, 20, 30), np.uint8), "height x width"),
        (np.zeros((0, 30, 3), np.uint8), "height x width"),
        (np.full((20, 30, 3), 200.0), "floats from 0 to 1, not float64 from 200.0"),
        (np.full((20, 30), np.nan), "floats from 0 to 1"),
    ],
)
def test_an_array_that_is_no_picture_is_refused_with_the_cause(array, words):
    with pytest.raises(tagger.TaggerError, match=words):
        tagger.analyse(array)
