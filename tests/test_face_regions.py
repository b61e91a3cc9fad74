"""Reading faces as apps write them, and giving each to the right person."""

import io
import random
from dataclasses import replace
from itertools import product

import pytest
from PIL import Image

from tagger.catalog.files.metadata import store_sidecar_metadata
from tagger.faces.face import Face
from tagger.faces.placing import Missed, owners
from tagger.geometry import Box, Line
from tagger.media.opening import open_media
from tagger.media.sidecars import read_sidecars
from tagger.scene import Object, Part, Person, Scene
from tagger.xmp.user_metadata import embedded_metadata
from tests.support.catalogs import make_catalog
from tests.support.cli import json_records
from tests.support.faces import LEFT, RIGHT, face_of, family_photo, regions_xmp

EMMA, NOAH = face_of("Emma", LEFT), face_of("Noah", RIGHT)


def scene_of(*boxes, heads=False, aspect=4 / 3):
    def parts(body):
        head = face_of("", body).box
        x = head.centre[0]
        return {"head": Part(Line(x, head.y1, x, head.y2), head, 0.9)} if heads else {}

    return Scene(aspect, tuple(Person(it, 0.9, parts(it), ()) for it in boxes), ())


def stored(face, orientation, aspect):
    return Face(face.name, face.box.as_stored(orientation), aspect)


@pytest.mark.parametrize("heads", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_from_before_or_after_the_turn_find_their_people(orientation, heads):
    scene = scene_of(RIGHT, LEFT, heads=heads)
    as_stored = 3 / 4 if orientation >= 5 else 4 / 3
    for turn, aspect in product((orientation, 1), (None, 4 / 3, as_stored)):
        faces = [stored(it, turn, aspect) for it in (EMMA, NOAH)]
        assert owners(faces, scene, orientation) == [1, 0]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_picture_that_lies_on_its_side(turns):
    lying = scene_of(LEFT).turned(-turns)
    orientation = {1: 8, 2: 3, 3: 6}[turns]
    emma, noah = owners([stored(it, orientation, None) for it in (EMMA, NOAH)], lying, 1)
    assert emma == 0
    body = noah.box.upright(orientation)
    assert body.iou(RIGHT) > 0.4


def test_boxes_that_a_program_left_behind_when_it_turned_the_pixels():
    for turn in (6, 8):
        faces = [stored(it, turn, 3 / 4) for it in (EMMA, NOAH)]
        assert owners(faces, scene_of(LEFT, RIGHT), 1) == [0, 1]


def test_where_it_is_unclear_nobody_is_named():
    scene = scene_of(LEFT, LEFT.mirrored())
    assert owners([EMMA._replace(aspect=None)], scene, 2) == [None], "either way up fits"
    assert owners([EMMA], scene_of(LEFT, LEFT.grown(1.02)), 1) == [None]
    assert owners([EMMA, EMMA._replace(name="Mia")], scene, 1) == [None, None]
    assert owners([NOAH._replace(aspect=2.0)], scene_of(LEFT), 1) == [None], "cropped since"


def test_a_face_without_a_person_starts_one_unless_it_is_a_pets():
    scene = scene_of(LEFT)
    assert isinstance(owners([NOAH], scene, 1)[0], Missed)
    assert owners([NOAH], replace(scene, objects=(Object("dog", RIGHT, 0.9),)), 1) == [None]


def test_any_boxes_give_each_person_at_most_one_face():
    rng = random.Random(0)

    def box(size):
        x, y = rng.random(), rng.random()
        return Box(x, y, x + size * rng.random() ** 3, y + size * rng.random() ** 3).clipped()

    for _ in range(300):
        scene = scene_of(*(box(2) for _ in range(rng.randrange(8))), heads=rng.random() < 0.5)
        faces = [Face("a", box(0.5), rng.choice([None, 1.0])) for _ in range(rng.randrange(20))]
        found = owners(faces, replace(scene, turns=rng.randrange(4)), rng.randint(1, 8))
        people = [it for it in found if isinstance(it, int)]
        assert len(people) == len(set(people))
        assert all(min(it.box) >= 0 and max(it.box) <= 1 for it in found if isinstance(it, Missed))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photos_own_regions_reach_its_record(orientation):
    size, exif, file = (30, 40) if orientation >= 5 else (40, 30), Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    xmp = regions_xmp([stored(it, orientation, None) for it in (NOAH, EMMA)], size)
    Image.new("RGB", size).save(file, "JPEG", exif=exif, xmp=xmp)
    metadata = open_media(file.getvalue(), "a.jpg").metadata
    make_catalog(family_photo("a.jpg", {}, {}, faces=metadata.faces, orientation=orientation))
    assert [it["name"] for it in json_records()[0]["people"]] == ["Emma", "Noah"]


def test_a_face_that_is_boxed_again_does_not_compete_with_itself():
    again = [EMMA._replace(name=it, box=EMMA.box.grown(1.1)) for it in ("", "Emma")]
    make_catalog(family_photo("a.jpg", {}, {}, faces=(*again, EMMA, NOAH._replace(name=""))))
    assert [it["name"] for it in json_records()[0]["people"]] == ["Emma", None]


def test_a_sidecars_names_stand_while_it_cannot_be_read(tmp_path):
    catalog = make_catalog(family_photo("a.jpg", {}, {}))

    def names_after(content):
        (tmp_path / "a.xmp").write_bytes(content)
        with catalog.write() as connection:
            store_sidecar_metadata(connection, 1, read_sidecars(tmp_path / "a.jpg", ["a.xmp"]))
        return [it["name"] for it in json_records()[0]["people"]]

    assert names_after(regions_xmp([NOAH])) == [None, "Noah"]
    assert names_after(b"<x:xmpmeta") == [None, "Noah"]
    assert names_after(regions_xmp([EMMA._replace(name="<b>&\n x")])) == ["<b>& x", None]
    assert names_after(regions_xmp([])) == [None, None]


@pytest.mark.parametrize("wrong", ["nan", "inf", "", "-3", "1e999", "0"])
def test_a_region_with_a_bad_size_gives_its_name_alone(wrong):
    xmp = regions_xmp([Face("Emma", Box(0.25, 0.25, 0.5, 0.75))], (wrong, 30))
    xmp = xmp.replace(b'stArea:w="0.25"', f'stArea:w="{wrong}"'.encode())
    assert embedded_metadata(xmp).faces == (Face("Emma"),)


def test_pets_and_placeholders_are_nobody():
    said = embedded_metadata(regions_xmp([EMMA._replace(name="Rex")]).replace(b"Face", b"Pet"))
    assert (said.faces, said.keywords) == ((), ("Rex",))
    assert embedded_metadata(regions_xmp([EMMA._replace(name="_UNKNOWN_")])).faces[0].name == ""


@pytest.mark.parametrize(
    ("name", "first", "centre", "boxes"),
    [
        ("sidecars/exiftool-1.xmp", "Niaz Faridani-Rad", (0.4985, 0.3678), 1),
        ("sidecars/exiftool-4.xmp", "Marie Curie", (0.3079, 0.6315), 2),
        ("sidecars/lightroom-5.xmp", "squirrel", (0.5857, 0.4108), 2),
        ("formats/jpeg-keywords-unicode.jpg", "æÆøØåÅéÉüÜäÄöÖïÏñÑ", (0.3484, 0.2519), 3),
        ("formats/png-faces-dates.png", "raspberry", (0.5027, 0.6406), 2),
        ("ordinary/face-named-in-windows.jpg", "Test Rider", (0.45, 0.15), 1),
    ],
)
def test_real_files(data, name, first, centre, boxes):
    path = data / name
    if path.suffix == ".xmp":
        said = read_sidecars(path.with_name("a.jpg"), [path.name])
    else:
        said = open_media(path).metadata
    boxed = [face for face in said.faces if face.box]
    assert (len(boxed), boxed[0].name) == (boxes, first)
    assert boxed[0].box.centre == pytest.approx(centre, abs=1e-4)
