"""Real sidecars and photos, judged by ExifTool and Exiv2."""

import codecs
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from tagger.geometry import Box
from tagger.sidecars.export import keep_current
from tests.support.catalogs import photo
from tests.support.cli import tagger, write_settings
from tests.support.sidecars import (
    KEYWORD_FIELDS,
    bag,
    embed,
    exiftool_read,
    exiftool_set,
    exiv2_read,
    export,
    library,
    reject,
    run_tool,
    save_described,
    sidecars,
    snapshot,
    xmp,
)

OURS = dict(
    zip(
        KEYWORD_FIELDS,
        ["riding horse", "Actions|riding horse", *["Actions/riding horse"] * 2],
        strict=True,
    )
)
EXIV2_NAMES = ["Xmp.dc.subject", "Xmp.lr.hierarchicalSubject", "Xmp.digiKam.TagsList"]
EXIV2_NAMES += ["Xmp.MicrosoftPhoto.LastKeywordXMP"]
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


def date_for_immich(*paths):
    """Immich reads with MWG's rules, and any of these in a sidecar replaces the photo's dates."""
    tags = ("SubSecDateTimeOriginal", "SubSecCreateDate", "DateTimeOriginal", "CreationDate")
    tags += ("CreateDate", "DateTimeCreated", "GPSDateTime")
    for path in paths:
        if dates := run_tool("exiftool", "-use", "MWG", "-s3", *(f"-{it}" for it in tags), path):
            return dates.decode().splitlines()[0]
    return None


@pytest.mark.parametrize(
    "name", ["heic-iphone11pro.heic", "jpeg-keywords-unicode.jpg", "jpeg-gps-west.jpg"]
)
def test_immich_keeps_a_photos_date_and_time_zone(data, tmp_path, name):
    file = shutil.copyfile(data / "formats" / name, tmp_path / name)
    library(tmp_path, name)
    export("xmp")
    assert date_for_immich(f"{file}.xmp") is None
    assert date_for_immich(file)


def test_a_date_or_time_zone_that_the_user_corrected_is_copied(tmp_path):
    for name in ("date.jpg", "zone.jpg"):
        save_described(tmp_path / name)
    exiftool_set(tmp_path / "date.jpg", "-XMP:DateCreated=1999:12:31 10:00:00")
    library(tmp_path, "date.jpg", "zone.jpg")
    export("xmp")
    corrected = 'exif:DateTimeOriginal="2020-05-04T18:39:11+09:00"'
    (tmp_path / "zone.xmp").write_bytes(xmp(attributes=corrected))
    export("xmp")
    assert date_for_immich(tmp_path / "date.jpg.xmp") == "1999:12:31 10:00:00"
    assert date_for_immich(tmp_path / "zone.jpg.xmp") == "2020:05:04 18:39:11+09:00"


def tags_for_digikam(sidecar):
    """It takes the first of these lists that has items."""
    seen = exiv2_read(sidecar)
    order = ("digiKam.TagsList", "MicrosoftPhoto.LastKeywordXMP", "lr.hierarchicalSubject")
    lists = (seen.get(f"Xmp.{name}", "") for name in order)
    return next(filter(None, lists), "").replace("|", "/")


def test_digikam_sees_our_tag_beside_the_keywords_of_windows(data, tmp_path):
    shutil.copyfile(data / "formats/jpeg-keywords-lightroom.jpg", tmp_path / "a.jpg")
    library(tmp_path, "a.jpg")
    export("xmp")
    own = tags_for_digikam(tmp_path / "a.jpg")
    assert "Berkley" in own
    assert tags_for_digikam(tmp_path / "a.jpg.xmp") == f"{own}, Actions/riding horse"


def test_digikam_does_not_find_a_rejected_tag_in_the_lists_that_it_copied_it_to(tmp_path):
    library(tmp_path, "a.jpg")
    export("xmp")
    names = ["-XMP-digiKam:TagsList", "-XMP-microsoft:LastKeywordXMP"]
    exiftool_set(tmp_path / "a.jpg.xmp", *(f"{name}=Actions/riding horse" for name in names))
    reject("riding_horse", tmp_path / "a.jpg")
    export("xmp")
    assert tags_for_digikam(tmp_path / "a.jpg.xmp") == ""


DARKTABLE = 'xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="5"'


def test_no_sidecar_is_written_that_would_erase_work_in_darktables_library(tmp_path, monkeypatch):
    folder = tmp_path / "photos"
    # Name, flags, time of the last edit. darktable gives each new photo one star.
    images = [("stars", 1572, -1), ("rejected", 1577, -1), ("label", 1569, -1), ("edit", 1569, 9)]
    images += [("new", 1569, -1), ("saved", 1572, 9), ("embedded", 1572, -1)]
    library(folder, *(f"{name}.jpg" for name, *_ in images))
    embed(folder / "embedded.jpg", xmp(attributes='xmp:Rating="4"'))
    work = bag("darktable:colorlabels", "2") + bag("darktable:history", "exposure")
    (folder / "saved.jpg.xmp").write_bytes(xmp(work, f'{DARKTABLE} xmp:Rating="4"'))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "darktable").mkdir()
    with closing(sqlite3.connect(tmp_path / "darktable/library.db")) as database, database:
        database.executescript("""
            CREATE TABLE film_rolls (id INTEGER PRIMARY KEY, folder);
            CREATE TABLE images (id INTEGER PRIMARY KEY, filename, flags, change_timestamp,
                film_id DEFAULT 1, version DEFAULT 0, history_end DEFAULT 4);
            CREATE TABLE color_labels (imgid, color);
            INSERT INTO color_labels VALUES (3, 0), (6, 2);
        """)
        database.execute("INSERT INTO film_rolls (folder) VALUES (?)", [str(folder)])
        add = "INSERT INTO images (filename, flags, change_timestamp) VALUES (? || '.jpg', ?, ?)"
        database.executemany(add, images)

    said = export("xmp").stderr

    assert sidecars(folder) == ["embedded.jpg.xmp", "new.jpg.xmp", "saved.jpg.xmp"]
    assert dict(re.findall(r"(\w+).jpg.xmp: left alone: darktable would lose the (\w+)", said)) == {
        "stars": "stars",
        "rejected": "stars",
        "label": "color",
        "edit": "edits",
    }
    assert "2 created" in said
    assert "may hold" not in said


def test_signs_of_a_darktable_on_another_machine_bring_a_warning(tmp_path):
    library(tmp_path, "edited.jpg", "rated.jpg")
    (tmp_path / "edited.jpg.xmp").write_bytes(xmp(attributes=DARKTABLE))
    assert "darktable may hold stars" in export("xmp").stderr
    assert "darktable" not in export("xmp").stderr


@pytest.mark.parametrize("by", ["export", "watcher"])
def test_lightroom_gets_its_sidecar_beside_darktables(tmp_path, by):
    catalog = library(tmp_path, "a.CR2")
    theirs = xmp(bag("dc:subject", "Emma"), f'{DARKTABLE} xmp:Rating="4"')
    (tmp_path / "a.CR2.xmp").write_bytes(theirs)
    export("xmp")
    write_settings("[xmp]\nnaming = 'stem'")

    export("xmp") if by == "export" else keep_current(catalog, catalog.settings, [1])

    (seen,) = exiftool_read(tmp_path / "a.xmp")
    assert (seen["XMP-dc:Subject"], seen["XMP-xmp:Rating"]) == (["Emma", "riding horse"], 4)
    assert not any("darktable" in name for name in seen)
    assert "2 unchanged" in export("xmp").stderr
    export("xmp", "--remove")
    assert sidecars(tmp_path) == ["a.CR2.xmp"]


def test_the_manuals_line_for_lightroom_takes_the_tags_into_jpegs_and_dngs(data, tmp_path):
    files = [shutil.copyfile(data / "formats/raw-canon-6d.dng", tmp_path / "a.dng")]
    embed(tmp_path / "b.jpg", xmp(bag("dc:subject", "Emma")))
    library(tmp_path, "a.dng", "b.jpg")
    assert "Lightroom" not in export("xmp").stderr
    export("xmp", "--naming", "stem")
    manual = (Path(__file__).parents[1] / "docs/sidecars.md").read_text(encoding="utf-8")
    line = re.search(r"^exiftool .*?(?= ~/Pictures)", manual, re.MULTILINE | re.DOTALL)[0]

    run_tool(*shlex.split(line.replace("\\\n", "")), tmp_path)

    dng, jpeg = exiftool_read(*files, tmp_path / "b.jpg")
    assert "Actions|riding horse" in dng["XMP-lr:HierarchicalSubject"]
    assert jpeg["XMP-dc:Subject"] == ["Emma", "riding horse"]
