"""Real sidecars and photos, judged by ExifTool and Exiv2."""

import codecs
import shutil

import pytest
from PIL import Image, ImageOps

from tagger.geometry import Box
from tests.support.catalogs import photo
from tests.support.cli import tagger, write_settings
from tests.support.sidecars import (
    KEYWORD_FIELDS,
    exiftool_read,
    exiftool_set,
    exiv2_read,
    export,
    library,
    snapshot,
)

OURS = dict(
    zip(
        KEYWORD_FIELDS,
        ["riding horse", "Actions|riding horse", "Actions/riding horse"],
        strict=True,
    )
)
EXIV2_NAMES = ["Xmp.dc.subject", "Xmp.lr.hierarchicalSubject", "Xmp.digiKam.TagsList"]
EXIV2_OURS = dict(zip(EXIV2_NAMES, OURS.values(), strict=True))


def as_utf8(source, folder):
    """Neither judge reads the one sidecar in UTF-16 until it has been written as UTF-8."""
    data = source.read_bytes()
    if data.startswith(codecs.BOM_UTF16_LE):
        data = data.decode("utf-16").encode()
    folder.mkdir(exist_ok=True)
    (folder / source.name).write_bytes(data)
    return folder / source.name


@pytest.mark.parametrize("options", [(), ("--regions",)])
def test_real_sidecars_gain_our_tags_keep_all_else_and_can_be_restored(data, tmp_path, options):
    sources = sorted((data / "sidecars").glob("*.xmp"))
    paths = [shutil.copyfile(source, tmp_path / source.name) for source in sources]
    library(tmp_path, *(f"{path.stem}.jpg" for path in paths))
    originals = [as_utf8(source, tmp_path / "originals") for source in sources]
    before, before_exiv2 = exiftool_read(*originals), [exiv2_read(path) for path in originals]

    assert f"{len(sources)} updated" in export("xmp", *options).stderr

    for path, old, new in zip(paths, before, exiftool_read(*paths), strict=True):
        for name in {*KEYWORD_FIELDS[:2]} | (old.keys() & KEYWORD_FIELDS):
            kept, now = [word for word in old.pop(name, []) if word], new.pop(name)
            assert now[: len(kept)] == kept, path
            assert now[-1] == OURS[name], path
        assert new.pop("XMP-tagger:Record")
        assert bool(new.pop("XMP-iptcExt:ImageRegion", None)) == bool(options)
        assert new == old, path
    for path, old in zip(paths, before_exiv2, strict=True):
        new = exiv2_read(path)
        for name in {*old, *EXIV2_NAMES[:2]}:
            if name in EXIV2_OURS:
                assert new[name].startswith(old.get(name, "")), path
                assert new[name].endswith(EXIV2_OURS[name]), path
            else:
                assert new[name] == old[name], path

    exported = snapshot(tmp_path)
    export("xmp", *options)
    assert snapshot(tmp_path) == exported

    export("xmp", "--remove")
    assert exiftool_read(*paths) == exiftool_read(*originals)
    assert [exiv2_read(path) for path in paths] == before_exiv2


def test_a_new_sidecar_shows_what_real_photos_have_embedded(data, tmp_path):
    names = ["jpeg-keywords-lightroom.jpg", "jpeg-keywords-unicode.jpg", "png-faces-dates.png"]
    names += ["jpeg-keywords-iptc.jpg", "livephoto.heic", "raw-canon-6d.dng", "tiff-photo.tiff"]
    photos = [shutil.copyfile(data / "formats" / name, tmp_path / name) for name in names]
    library(tmp_path, *names)
    untouched = snapshot(tmp_path)

    export("xmp")

    sidecars = [f"{path}.xmp" for path in photos]
    seen = dict(zip(names, exiftool_read(*sidecars), strict=True))
    for name, embedded in zip(names, exiftool_read(*photos), strict=True):
        assert seen[name].get("ExifTool:Warning") in (None, embedded.get("ExifTool:Warning"))
        assert {*embedded.get("XMP-dc:Subject", ()), "riding horse"} <= {
            *seen[name]["XMP-dc:Subject"]
        }
        for field in (
            "xmp:Rating",
            "xmp:Label",
            "dc:Description",
            "dc:Rights",
            "mwg-rs:RegionInfo",
        ):
            if f"XMP-{field}" in embedded:
                assert seen[name][f"XMP-{field}"] == embedded[f"XMP-{field}"]
        assert "riding horse" in exiv2_read(tmp_path / f"{name}.xmp")["Xmp.dc.subject"]
    assert seen["jpeg-keywords-lightroom.jpg"]["XMP-xmp:Rating"] == 3
    assert "cactus" in seen["jpeg-keywords-iptc.jpg"]["XMP-lr:HierarchicalSubject"]
    assert seen["tiff-photo.tiff"]["XMP-dc:Creator"] == ["Russell Leavitt"]
    # A JPEG's develop settings are in its pixels already. A DNG's are still needed.
    assert not any("crs" in field for field in seen["jpeg-keywords-lightroom.jpg"])
    assert "XMP-crs:Version" in seen["raw-canon-6d.dng"]

    exported = snapshot(tmp_path)
    export("xmp")
    assert snapshot(tmp_path) == exported
    export("xmp", "--remove")
    assert snapshot(tmp_path) == untouched


def test_a_new_sidecar_shows_iptc_exif_and_windows_fields(tmp_path):
    library(tmp_path, "a.jpg")
    exiftool_set(
        tmp_path / "a.jpg",
        *("-IPTC:Keywords=Zoë", "-IPTC:Caption-Abstract=Am See", "-IPTC:City=Köln"),
        *("-EXIF:Artist=Jo", "-EXIF:Copyright=© Jo", "-EXIF:Rating=4", "-EXIF:XPKeywords=été;sea"),
        "-EXIF:UserComment=naïve",
    )

    export("xmp")

    (seen,) = exiftool_read(tmp_path / "a.jpg.xmp")
    del seen["XMP-tagger:Record"]
    assert seen == {
        "XMP-dc:Subject": ["Zoë", "été", "sea", "riding horse"],
        "XMP-lr:HierarchicalSubject": ["Zoë", "été", "sea", "Actions|riding horse"],
        "XMP-dc:Description": "Am See",
        "XMP-photoshop:City": "Köln",
        "XMP-dc:Creator": ["Jo"],
        "XMP-dc:Rights": "© Jo",
        "XMP-xmp:Rating": 4,
        "XMP-exif:UserComment": "naïve",
    }


@pytest.mark.parametrize("large", ["faces", "keywords"])
def test_a_new_sidecar_shows_what_did_not_fit_one_jpeg_segment(tmp_path, large):
    library(tmp_path, "a.jpg")
    names = [f"Guest {number} {'x' * 200}" for number in range(700)]
    faces = ",".join(f"{{Name={name},Type=Face}}" for name in names)
    lines = [f"-RegionInfo={{RegionList=[{faces}]}}", "-Subject=Emma"]
    if large == "keywords":
        lines = [f"-Subject={name}" for name in names]
    (tmp_path / "arguments").write_text("\n".join([*lines, "-Rating=4"]))
    exiftool_set(tmp_path / "a.jpg", "-@", tmp_path / "arguments")

    export("xmp")

    embedded, seen = exiftool_read(tmp_path / "a.jpg", tmp_path / "a.jpg.xmp")
    assert embedded.pop("XMP-xmpNote:HasExtendedXMP")
    assert "XMP-xmpNote:HasExtendedXMP" not in seen
    del embedded["XMP-x:XMPToolkit"]
    embedded["XMP-dc:Subject"].append("riding horse")
    assert {name: seen.get(name) for name in embedded} == embedded
    assert names[-1] in str(seen)


def test_a_sidecar_that_exiftool_only_rewrote_is_still_ours_to_delete(data, tmp_path):
    shutil.copyfile(data / "formats" / "jpeg-keywords-iptc.jpg", tmp_path / "a.jpg")
    library(tmp_path, "a.jpg")
    export("xmp", "--regions")
    exiftool_set(tmp_path / "a.jpg.xmp", "-XMP:Rating=1")
    exiftool_set(tmp_path / "a.jpg.xmp", "-XMP:Rating=0")

    assert "1 unchanged" in export("xmp").stderr
    assert "1 deleted" in export("xmp", "--remove").stderr


def test_settings_choose_the_words_and_markup_in_them_stays_text(tmp_path):
    library(tmp_path, "a.jpg")
    export("xmp")
    write_settings('keyword_root = "Tätigkeit"\n[actions.riding_horse]\nkeyword = "<b> & Reiten"')

    export("xmp")

    (seen,) = exiftool_read(tmp_path / "a.jpg.xmp")
    assert seen["XMP-dc:Subject"] == ["<b> & Reiten"]
    assert seen["XMP-lr:HierarchicalSubject"] == ["Tätigkeit|<b> & Reiten"]


def test_regions_lie_on_the_stored_pixels_in_all_orientations_and_are_no_faces(tmp_path):
    stored, entries = (8, 6, 24, 15), []
    for orientation in range(1, 9):
        picture = Image.new("L", (80, 60))
        picture.paste(255, stored)
        picture.getexif()[0x0112] = orientation
        upright = ImageOps.exif_transpose(picture)
        box = Box(
            *(edge / side for edge, side in zip(upright.getbbox(), upright.size * 2, strict=True))
        )
        more = {"orientation": orientation, "boxes": [box], "objects": ["horse"]}
        entries.append(photo(f"{orientation}.jpg", riding_horse=0.9, **more))
    library(tmp_path, *entries)

    export("xmp", "--regions")

    seen = exiftool_read(*sorted(tmp_path.glob("*.xmp")))
    assert len(seen) == 8
    for properties in seen:
        assert not any("mwg" in name for name in properties)
        regions = {it["Name"]: it["RegionBoundary"] for it in properties["XMP-iptcExt:ImageRegion"]}
        assert list(regions) == ["person 1: riding horse", "head of person 1", "horse"]
        assert regions["person 1: riding horse"] == {
            "RbShape": "rectangle",
            "RbUnit": "relative",
            "RbX": 0.1,
            "RbY": 0.1,
            "RbW": 0.2,
            "RbH": 0.15,
        }


def test_keywords_in_a_jpegs_extended_xmp_are_searchable(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.jpg")
    names = [f"Guest {number} {'x' * 200}" for number in range(700)]
    (tmp_path / "arguments").write_text("\n".join(f"-Subject={name}" for name in names))
    exiftool_set(tmp_path / "a.jpg", "-@", tmp_path / "arguments")

    assert tagger("scan", tmp_path / "a.jpg").exit_code == 0

    assert "a.jpg" in tagger("query", "--keyword", names[-1]).stdout
