"""Taking a selection away: a flat folder, a zip, and each shot's RAW and sidecars."""

import io
import zipfile

import pytest

from tagger.catalog.query.filters import Query
from tagger.export.archive import PROBLEMS, zip_stream
from tests.support.catalogs import photo, video
from tests.support.cli import tagger
from tests.support.exports import listed, scanned
from tests.support.sidecars import bag, export, snapshot, xmp
from tests.support.videos import paint

SHOTS = {
    "IMG_1.jpg": "x/IMG_1.jpg",
    "IMG_1.CR2": "x/IMG_1.CR2",
    "IMG_1.xmp": "x/IMG_1.xmp",
    "IMG_1 (2).png": "y/IMG_1.png",
    "IMG_1 (2).NEF": "y/IMG_1.NEF",
    "IMG_1 (2).NEF.xmp": "y/IMG_1.NEF.xmp",
    "IMG_2.jpg": "y/IMG_2.jpg",
}


@pytest.fixture
def photos(tmp_path):
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def shots(photos):
    """Two cameras that count alike, and a RAW of another year that only shares a name."""
    chosen = [photo(it, rating=5, taken="2024-07-14") for it in ("x/IMG_1.jpg", "y/IMG_1.png")]
    chosen.append(photo("y/IMG_2.jpg", rating=4, taken="2024-07-14"))
    raws = [photo(it, taken="2024-07-14") for it in ("x/IMG_1.CR2", "y/IMG_1.NEF")]
    catalog = scanned(photos, *chosen, *raws, photo("y/IMG_2.NEF", taken="2019-01-01"))
    for name in ("x/IMG_1.xmp", "y/IMG_1.NEF.xmp"):
        (photos / name).write_bytes(xmp(bag("dc:subject", name)))
    return catalog


def copy_best(out, stars=4):
    return export("links", out, "--copy", "--flat", "--rating", stars, "--sort", "path")


def test_copies_bring_their_raw_and_sidecars_under_names_that_still_pair(photos, out, shots):
    assert "3 files in" in copy_best(out).stderr
    before = snapshot(out)
    assert {name: data for name, (data, _) in before.items()} == {
        name: (photos / source).read_bytes() for name, source in SHOTS.items()
    }
    export("links", out, "--flat", "--rating", 4, "--sort", "taken")
    assert snapshot(out) == before


def test_a_shot_leaves_the_folder_whole(photos, out, shots):
    copy_best(out)
    export("links", out, "--flat", "--rating", 4, "--in", photos / "x")
    assert listed(out) == ["IMG_1.CR2", "IMG_1.jpg", "IMG_1.xmp"]


def test_a_copied_sidecar_follows_its_source_unless_that_is_damaged_or_it_was_edited(
    photos, out, shots
):
    copy_best(out)
    for name in ("y/IMG_1.NEF.xmp", "x/IMG_1.xmp"):
        (photos / name).write_bytes(newer := xmp(bag("dc:subject", name, "a newer keyword")))
    (out / "IMG_1 (2).NEF.xmp").write_bytes(edited := xmp(bag("dc:subject", "edited")))
    copy_best(out)
    (photos / "x/IMG_1.xmp").write_bytes(newer[:200])

    assert "IMG_1.xmp: " in copy_best(out).stderr
    assert listed(out) == sorted(SHOTS)
    assert (out / "IMG_1.xmp").read_bytes() == newer
    assert (out / "IMG_1 (2).NEF.xmp").read_bytes() == edited


def test_a_flat_folder_has_each_file_once_and_leaves_the_actions_folders_alone(photos, out):
    scanned(photos, photo("a.jpg", running=0.9, phoning=0.9), photo("b.jpg"))
    for options in ((), ("--flat",), ()):
        export("links", out, *options)
    assert listed(out) == ["a.jpg", "b.jpg", "phoning/a.jpg", "running/a.jpg"]
    assert (out / "b.jpg").samefile(photos / "b.jpg")


def test_a_zip_holds_the_same_files_as_a_flat_folder_and_names_those_it_lacks(photos, shots):
    (photos / "y/IMG_2.jpg").write_bytes(b"cut")
    data = b"".join(zip_stream(shots, Query(rating=4, sort="path")))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    assert found.pop(PROBLEMS).startswith(b"IMG_2.jpg: it has changed")
    assert found == {it: (photos / SHOTS[it]).read_bytes() for it in SHOTS.keys() - {"IMG_2.jpg"}}


def test_a_gallery_of_one_action_shows_that_actions_frame(photos, out):
    photos.mkdir()
    paint(photos / "a.mp4", 12, (2, 6), blue=[(8, 11)])
    scanned(photos, video("a.mp4", ("riding_horse", 2, 6, 0.95), ("playing_guitar", 8, 11, 0.7)))
    for options, frame in (((), 4000), (("--action", "playing_guitar"), 9500)):
        export("html", out, *options)
        page = (out / "index.html").read_text()
        assert f'<img src="pictures/1-{frame}-small.jpg" alt="a.mp4"' in page


def test_where_windows_allows_no_links_the_error_says_to_copy(out, shots, monkeypatch):
    def refuse(*_):
        error = OSError(22, "A required privilege is not held by the client")
        error.winerror = 1314
        raise error

    monkeypatch.setattr("pathlib.Path.symlink_to", refuse)
    result = tagger("export", "links", out, "--flat")
    assert (result.exit_code, result.stderr.count("--copy")) == (1, 1)
