"""A verdict on a built-in action reaches the photos like the judged one, and no others."""

import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image, ImageOps
from safetensors.numpy import save

from benchmarks.filming import film
from tagger.actions.manifest import Manifest, write_model
from tagger.actions.matcher import matcher
from tagger.actions.model import load_model
from tagger.base.errors import TaggerError
from tagger.catalog.database import open_catalog
from tagger.catalog.storage.backup import back_up
from tagger.catalog.tags.index import store_taught_scores
from tagger.teaching.relearning import upgrade_actions
from tagger.training.cache import analyse_photos
from tagger.vision.embeddings import unit, vectors
from tests.support.catalogs import analysed_catalog
from tests.support.cli import found, json_records, tagger
from tests.support.library import scan, sql

RIDER = "fullsize/people-nikon-d3s-horse-rider.jpg"
BURST = {"rider0.jpg", "rider1.jpg", "rider2.jpg"}


def save_dated(image, path, taken):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = taken
    image.convert("RGB").save(path, exif=exif, quality=90)


@pytest.fixture(scope="module")
def rider(data):
    with Image.open(data / RIDER) as photo:
        return photo.reduce(6)


@pytest.fixture(scope="module")
def scanned(data, rider, tmp_path_factory):
    """A burst of a rider, and from other years four riders and two guitarists."""
    folder = tmp_path_factory.mktemp("library")
    for step in range(3):
        frame = rider.crop((9 * step, 0, 680 + 9 * step, 470))
        save_dated(frame, folder / f"rider{step}.jpg", f"2024:07:14 10:00:0{step}")
    others = sorted((data / "willow" / "Riding Horse").iterdir())[:4]
    guitars = sorted((data / "stanford40").rglob("playing_guitar_*.webp"))[:2]
    for number, path in enumerate(others + guitars):
        name = f"{'other' if path in others else 'guitar'}{number}.jpg"
        save_dated(Image.open(path), folder / name, f"201{number}:07:14 10:00:00")
    catalog = tmp_path_factory.mktemp("scanned") / "catalog.sqlite"
    with mock.patch.dict(os.environ, TAGGER_SETTINGS=str(folder / "none.toml")):
        analysed_catalog(sorted(folder.iterdir()), catalog)
    return folder, catalog


@pytest.fixture
def library(scanned):
    back_up(scanned[1], Path(os.environ["TAGGER_CATALOG"]))
    return scanned[0]


def riders(*more):
    return set(found("--action", "riding_horse", *more))


def test_a_rejection_reaches_its_burst_says_so_and_is_undone_with_the_verdict(library):
    before, unlike = json_records(), riders() - BURST
    assert riders() >= BURST and len(unlike) >= 3

    said = tagger("reject", "riding_horse", library / "rider0.jpg").stderr

    assert "That took the tag off 2 other files." in said
    assert riders() == unlike
    tags = sql("SELECT count(*) FROM library_tags WHERE action = 'riding_horse'")
    assert tags == [(len(unlike),)]
    for old, new in zip(before, json_records(), strict=True):
        assert old == new or Path(old["path"]).name in BURST

    said = tagger("reject", "riding_horse", library / "rider0.jpg", "--undo").stderr
    assert "That gave the tag to 2 other files." in said
    assert json_records() == before
    assert sql("SELECT * FROM taught_actions") == []


def test_a_photo_that_is_only_alike_is_reached_within_hours_and_not_on_another_day(data, tmp_path):
    polo = sorted((data / "lookalike" / "polo").iterdir())[:12]
    pictures = matcher().centred(vectors(it.embedding for it in analyse_photos(polo)))
    alike = abs(pictures @ pictures.T - 0.6)
    first, second = (Image.open(polo[it]) for it in np.unravel_index(alike.argmin(), alike.shape))
    save_dated(first, tmp_path / "judged.jpg", "2024:07:14 10:00:00")
    save_dated(second, tmp_path / "later.jpg", "2024:07:14 11:30:00")
    save_dated(ImageOps.mirror(second), tmp_path / "next week.jpg", "2024:07:21 10:00:00")
    analysed_catalog(sorted(tmp_path.glob("*.jpg")))
    assert len(riders()) == 3
    tagger("reject", "riding_horse", tmp_path / "judged.jpg")
    assert riders() == {"next week.jpg"}


def test_a_confirmation_protects_its_burst_and_a_lone_one_tags_nothing_else(library):
    tagger("confirm", "smoking", library / "rider0.jpg")
    assert found("--action", "smoking") == ["rider0.jpg"]
    tagger("reject", "riding_horse", library / "rider0.jpg")
    tagger("confirm", "riding_horse", library / "rider2.jpg")
    assert riders() & BURST == {"rider1.jpg", "rider2.jpg"}


def test_rejecting_a_broader_action_takes_its_kinds_off_the_burst_too(library, tmp_path):
    guitarist = min(library.glob("guitar*"))
    ImageOps.mirror(Image.open(guitarist)).save(tmp_path / "again.jpg")
    analysed_catalog([tmp_path / "again.jpg"])
    assert len(found("--action", "playing_guitar")) == 3
    tagger("reject", "playing_instrument", guitarist)
    assert found("--action", "playing_instrument") == [max(library.glob("guitar*")).name]


def test_a_rejection_reaches_later_arrivals_and_videos(library, rider, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    save_dated(rider.crop((40, 0, 700, 470)), inbox / "late.jpg", "2024:07:14 10:00:05")
    film(inbox / "clip.mp4", enumerate([rider.crop((0, 0, 680, 470))] * 6), rate=1)
    tagger("reject", "riding_horse", library / "rider0.jpg")
    scan(inbox)
    assert riders("--in", inbox) == set()
    tagger("reject", "riding_horse", library / "rider0.jpg", "--undo")
    assert riders("--in", inbox) == {"late.jpg", "clip.mp4"}


def test_only_rejections_since_an_upgrade_reach_what_a_taught_action_had_found(library):
    tagger("teach", "ponies", "--text", "a horse")
    tagger("reject", "ponies", library / "rider0.jpg")
    with open_catalog() as catalog:
        with catalog.write() as connection:  # In the earlier version, a rejection reached no burst.
            burst = sql("SELECT picture_id FROM files WHERE CAST(path AS TEXT) LIKE '%rider_.jpg'")
            store_taught_scores(connection, "ponies", {id_: [0.9] for (id_,) in burst})
        sql("UPDATE taught_actions SET version = '1', classifier = x''")
        upgrade_actions(catalog, print, None)
    assert BURST & {*found("--action", "ponies")} == {"rider1.jpg", "rider2.jpg"}
    tagger("reject", "ponies", library / "rider1.jpg")
    assert BURST.isdisjoint(found("--action", "ponies"))
    tagger("reject", "ponies", library / "rider1.jpg", "--undo")
    assert BURST & {*found("--action", "ponies")} == {"rider1.jpg", "rider2.jpg"}


def test_a_purged_verdict_leaves_nothing_learnt(library):
    tagger("reject", "riding_horse", library / "rider0.jpg")
    assert tagger("forget", "--purge", library / "rider0.jpg").exit_code == 0
    assert riders() >= BURST - {"rider0.jpg"}
    assert sql("SELECT * FROM taught_actions") == []


def test_a_corrected_model_of_the_first_format_still_corrects(library, tmp_path):
    judged, alike, unlike = analyse_photos(
        [library / it for it in ("rider0.jpg", "rider2.jpg", "other0.jpg")]
    )
    mean = matcher().centre
    blend = unit(vectors([judged.embedding, judged.people[0].embedding]).sum(axis=0) - 2 * mean)
    tensors = {"people.riding_horse": blend[None], "weights.riding_horse": np.float32([-6])}
    weights, column = save(tensors | {"mean": mean}), load_model().manifest.actions.index

    def load(vision):
        write_model(tmp_path, Manifest("corrected", "1", vision, {"riding_horse": 0.6}), weights)
        return load_model(tmp_path)

    model = load("siglip1-detector2-crop2")
    assert model.score(alike)[0, column("riding_horse")] < 0.3
    assert model.score(unlike) == pytest.approx(load_model().score(unlike), abs=1e-4)
    with pytest.raises(TaggerError, match="another network"):
        load("siglip0-detector2-crop2")
