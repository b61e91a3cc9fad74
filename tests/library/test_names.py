"""Names through real scans, and what leaves the catalog with them."""

import json

import pytest
from PIL import Image

from tagger.faces.face import Face
from tagger.geometry import Box
from tests.support.cli import found, json_records, tagger
from tests.support.faces import regions_xmp
from tests.support.library import put, scan
from tests.support.pictures import exiftool

EILEEN = Face("Eileen", Box(0.35, 0.13, 0.53, 0.34))
IN_WINDOWS = (
    "-RegionInfoMP={Regions=[{PersonDisplayName=Eileen,Rectangle=0.35|, 0.13|, 0.18|, 0.21}]}"
)


def names():
    return [[person["name"] for person in record["people"]] for record in json_records()]


@pytest.fixture
def named(library):
    exiftool(put(library / "a.jpg"), IN_WINDOWS)
    assert not scan(library).outcomes["analysed"]
    return library / "a.jpg"


def test_a_name_is_added_changed_and_removed_without_an_analysis(library):
    put(library / "a.jpg")
    sidecar = library / "a.jpg.xmp"
    for faces in ([EILEEN], [EILEEN._replace(name="E. Collins")], []):
        put(sidecar, regions_xmp(faces))
        assert not scan(library).outcomes["analysed"]
        assert names() == [[faces[0].name if faces else None]]


def test_takeouts_people_are_names_on_no_one(library):
    said = {"title": "a.jpg", "geoData": {"latitude": 1}, "people": [{"name": "Eileen"}]}
    put(library / "a.jpg")
    put(library / "a.jpg.json", json.dumps(said).encode())
    scan(library)
    assert tagger("confirm", "smoking", library / "a.jpg").exit_code == 0
    assert (json_records()[0]["names"], names()) == (["Eileen"], [[None]])
    assert found("--who", "Eileen", "--action", "smoking") == ["a.jpg"]


def test_what_tagger_writes_into_a_sidecar_names_nobody(named):
    assert tagger("confirm", "smoking", named, "--person", "Eileen").exit_code == 0
    assert tagger("export", "xmp", "--regions").exit_code == 0
    assert b"person 1: smoking" in named.with_suffix(".jpg.xmp").read_bytes()
    exiftool(named, IN_WINDOWS.replace("Eileen", "Sally"))
    scan(named.parent)
    assert (json_records()[0]["names"], names()) == (["Sally"], [["Sally"]])
    exiftool(named, "-xmp=")  # The sidecar's copy is now all that is left of the name.
    scan(named.parent)
    assert names() == [["Eileen"]]


@pytest.mark.parametrize("export", ["coco out.json", "coco out", "html out.html", "html out"])
def test_what_is_for_sharing_has_names_only_when_asked(named, tmp_path, export):
    kind, name = export.split()
    (shared := tmp_path / "shared").mkdir()
    for asked in (False, True, False):
        options = ["--who", "Eileen", *["--names"] * asked]
        assert tagger("export", kind, shared / name, *options).exit_code == 0
        written = b"".join(it.read_bytes() for it in shared.rglob("*") if it.is_file())
        assert (b"Eileen" in written) == asked


def test_a_drawing_shows_the_name(named, tmp_path):
    def drawn():
        assert tagger("show", named, "--draw", tmp_path / "out.png").exit_code == 0
        with Image.open(tmp_path / "out.png") as drawing:
            return drawing.tobytes()

    with_name = drawn()
    exiftool(named, "-xmp=")
    scan(named.parent)
    assert drawn() != with_name
