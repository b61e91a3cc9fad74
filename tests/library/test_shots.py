"""Shots of several files, and photos stored sideways, from a real scan to each output."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.filming import film
from tagger.geometry import Box
from tests.support.cli import found, json_records, tagger, write_settings
from tests.support.library import put, scan
from tests.support.pictures import astronaut, encoded, exif_for, linear_dng, stored
from tests.support.sidecars import bag, exiftool_read, xmp


def test_a_live_photo_and_a_raw_with_its_jpeg_are_one_shot_each(tmp_path):
    write_settings("[xmp]\nnaming = 'stem'")
    folder, photo = tmp_path / "Photos", astronaut()
    mirrored = ImageOps.mirror(photo)
    put(folder / "IMG_1.HEIC", encoded(photo, "HEIF"))
    put(folder / "IMG_2.DNG", linear_dng(mirrored, preview=mirrored))
    scan(folder, xmp=True)
    assert tagger("confirm", "swimming", folder / "IMG_1.HEIC").exit_code == 0
    film(folder / "IMG_1.MOV", enumerate([photo.resize((256, 256))] * 3), rate=1)
    put(folder / "IMG_2.JPG", encoded(mirrored, "JPEG"))
    scan(folder, xmp=True)
    assert tagger("confirm", "fishing", folder / "IMG_2.JPG").exit_code == 0
    scan(folder, xmp=True)

    assert sorted(found("--action", "swimming")) == ["IMG_1.HEIC", "IMG_1.MOV"]
    assert sorted(found("--action", "fishing")) == ["IMG_2.DNG", "IMG_2.JPG"]
    assert sorted(Path(name).stem for name in found("--unique")) == ["IMG_1", "IMG_2"]
    tags = {"IMG_1": set(), "IMG_2": set()}
    for record in json_records():
        tags[Path(record["path"]).stem] |= {it["action"].replace("_", " ") for it in record["tags"]}
    sidecars = exiftool_read(folder / "IMG_1.xmp", folder / "IMG_2.xmp")
    assert [set(it["XMP-dc:Subject"]) for it in sidecars] == list(tags.values())

    assert tagger("reject", "swimming", folder / "IMG_1.MOV").exit_code == 0
    scan(folder, xmp=True)
    assert found("--action", "swimming") == []
    assert not any(b"swimming" in it.read_bytes() for it in folder.glob("*.xmp"))


def test_boxes_sit_on_the_person_of_a_photo_stored_sideways_in_every_output(tmp_path):
    write_settings("[xmp]\nregions = true")
    folder, portrait = tmp_path / "Photos", Image.new("RGB", (420, 720), "grey")
    portrait.paste(astronaut().resize((360, 360)), (0, 360))
    sideways = encoded(stored(portrait, 6), "JPEG", exif=exif_for(6))
    scan(path := put(folder / "a.jpg", sideways))
    assert tagger("confirm", "swimming", path).exit_code == 0

    (record,) = json_records()
    box = Box(*record["people"][0]["box"])
    assert box.iou(Box(0.03, 0.51, 0.65, 1)) > 0.6

    assert tagger("export", "coco", tmp_path / "labels.json").exit_code == 0
    x, y, width, height = json.loads((tmp_path / "labels.json").read_text())["annotations"][0][
        "bbox"
    ]
    assert Box(x / 420, y / 720, (x + width) / 420, (y + height) / 720).iou(box) > 0.98

    scan(path, xmp=True)
    (sidecar,) = exiftool_read(folder / "a.jpg.xmp")
    region = sidecar["XMP-iptcExt:ImageRegion"][0]["RegionBoundary"]
    x, y, width, height = (region[f"Rb{name}"] for name in "XYWH")
    assert Box(1 - y - height, x, 1 - y, x + width).iou(box) > 0.98  # regions are not turned

    assert tagger("show", path, "--draw", tmp_path / "drawn.png").exit_code == 0
    with Image.open(tmp_path / "drawn.png") as drawn:
        assert drawn.width / drawn.height == pytest.approx(420 / 720, abs=0.01)
        pixels = np.asarray(drawn.convert("RGB").resize(portrait.size), int)
    is_marked = np.abs(pixels - np.asarray(portrait)).max(axis=2) > 60
    assert is_marked[360:].any()
    assert not is_marked[:280].any()


def test_exported_copies_keep_their_sidecars_when_the_library_moves(library, tmp_path):
    put(library / "a.jpg")
    put(library / "a.xmp", xmp(bag("dc:subject", "Emma")))
    out = tmp_path / "out"
    for place in (library, tmp_path / "Moved"):
        scan(library.rename(place))
        assert tagger("export", "links", out, "--copy", "--flat").exit_code == 0
        assert sorted(it.name for it in out.glob("a*")) == ["a.jpg", "a.xmp"]
