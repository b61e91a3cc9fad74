"""What works on one real photo, inside the catalog or outside it, with the real networks."""

import json

import pytest
from PIL import Image
from skimage import data as samples

import tagger as api
from tagger.actions.manifest import read_manifest
from tagger.actions.model import load_model
from tagger.analysis.files import analyse
from tagger.catalog.pictures.load import scenes_of
from tests.support.catalogs import Entry, make_catalog
from tests.support.cli import found, tagger


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    astronaut = Image.fromarray(samples.astronaut())
    astronaut.save(folder / "astronaut.jpg")
    astronaut.crop((10, 0, 500, 500)).save(folder / "cropped.jpg")
    Image.fromarray(samples.camera()).save(folder / "camera.jpg")
    return folder


@pytest.fixture(scope="module")
def entries(folder):
    return [Entry(name, analyse(folder / name)) for name in ("astronaut.jpg", "camera.jpg")]


@pytest.fixture
def catalog(folder, entries):
    with make_catalog(*entries, folder=folder, manifest=read_manifest()) as catalog:
        yield catalog


def test_a_script_gets_the_record_that_a_scan_would_store(folder, catalog):
    record = api.analyse(folder / "astronaut.jpg")
    assert "head" in record.people[0].parts
    stored = tagger("show", folder / "astronaut.jpg", "--format", "json")
    assert json.loads(stored.stdout) == record.as_json()


def test_a_script_gets_the_embeddings_if_it_asks(folder, catalog):
    cropped = api.analyse(folder / "cropped.jpg")
    astronaut, camera = api.query(catalog, sort="path", embeddings=True)
    assert cropped.embedding @ astronaut.embedding > 0.9 > cropped.embedding @ camera.embedding
    own = cropped.people[0].embedding
    assert own @ astronaut.people[0].embedding > 0.9 > own @ camera.people[0].embedding
    assert next(api.query(catalog)).embedding is None


def test_a_stored_scene_scores_as_the_fresh_one_did(catalog, entries):
    with catalog.read() as connection:
        [(_, scene)] = scenes_of(connection, [1])[1]
    assert scene.embedding == entries[0].analysis.moments[0].scene.embedding
    fresh = entries[0].analysis.moments[0].scores
    assert load_model().score(scene) == pytest.approx(fresh, abs=1e-4)


def test_a_file_from_elsewhere_is_shown_and_matched_but_not_stored(folder, catalog, tmp_path):
    result = tagger("show", folder / "cropped.jpg", "--draw", tmp_path / "drawn.png")
    assert (result.exit_code, "Person 1" in result.stdout) == (0, True)
    with Image.open(tmp_path / "drawn.png") as drawn:
        assert drawn.width >= 490
    assert found("--like", folder / "cropped.jpg") == ["astronaut.jpg", "camera.jpg"]
