"""Immich lays a sidecar over the photo's own metadata, and writes its tags back into it."""

import pytest
from PIL import Image
from pytest import approx

from tagger.sidecars.merge.sidecar import FileTags, merge
from tagger.sidecars.merge.sources import Source
from tagger.xmp.packet import HIERARCHICAL, TAGS_LIST
from tests.support.catalogs import photo
from tests.support.sidecars import (
    bag,
    embed,
    exiftool_read,
    exiftool_set,
    export,
    library,
    read,
    reject,
    xmp,
)

AUX = 'xmlns:aux="http://ns.adobe.com/exif/1.0/aux/" aux:Lens="24-105mm" exif:FNumber="4/1"'
ZONELESS = 'photoshop:DateCreated="2022-01-10T15:15:44"'
UTAH = ("-GPSLatitude=39.115", "-GPSLatitudeRef=N", "-GPSLongitude=108.401", "-GPSLongitudeRef=W")


def exported(folder):
    library(folder, "a.jpg")
    export("xmp")
    (properties,) = exiftool_read(folder / "a.jpg.xmp")
    return {name.partition(":")[2]: value for name, value in properties.items()}


def test_a_date_that_only_xmp_has_is_copied_with_the_position_that_gives_its_zone(tmp_path):
    embed(path := tmp_path / "a.jpg", xmp("", ZONELESS))
    exiftool_set(path, *UTAH)
    copied = exported(tmp_path)
    assert copied["DateCreated"] == "2022:01:10 15:15:44"
    assert (copied["GPSLatitude"], copied["GPSLongitude"]) == approx((39.115, -108.401))

    exiftool_set(path, "-IPTC:DateCreated=2022:01:10", "-IPTC:TimeCreated=15:15:44-07:00")
    assert not exported(tmp_path).keys() & {"DateCreated", "GPSLatitude", "GPSLongitude"}


def test_the_cameras_settings_are_copied_only_where_exif_has_no_camera(tmp_path):
    embed(path := tmp_path / "a.jpg", xmp("", AUX))
    assert exported(tmp_path).keys() >= {"Lens", "FNumber"}
    exiftool_set(path, "-EXIF:Model=EOS R5", "-EXIF:LensModel=RF24-105mm F4 L IS USM")
    assert not exported(tmp_path).keys() & {"Lens", "FNumber"}


@pytest.mark.parametrize(
    ("in_windows", "in_xmp", "keywords"),
    [
        ("Emma,beach", [], ["Emma", "beach"]),
        ("Emma, beach", ["Emma", "beach"], ["Emma", "beach"]),
        ("Smith, John;beach", [], ["Smith, John", "beach"]),
        ("10,000 steps", [], ["10,000 steps"]),
        ("a,b", ["a,b"], ["a,b"]),
    ],
)
def test_commas_in_windows_keywords_make_no_junk_tag(tmp_path, in_windows, in_xmp, keywords):
    exif = Image.Exif()
    exif[0x9C9E] = f"{in_windows}\0".encode("utf-16-le")
    packet = xmp(bag("dc:subject", *in_xmp))
    Image.new("RGB", (40, 30)).save(tmp_path / "a.jpg", exif=exif, xmp=packet)
    assert exported(tmp_path)["HierarchicalSubject"] == [*keywords, "Actions|riding horse"]


def test_an_export_clears_away_the_harmful_copies_of_an_earlier_release(tmp_path):
    packet = xmp(bag("dc:subject", "Emma", "beach"), f"{AUX} {ZONELESS}")
    embed(path := tmp_path / "a.jpg", packet)
    exiftool_set(path, "-EXIF:Model=EOS R5", "-XPKeywords=Emma,beach")
    exiftool_set(path, "-IPTC:DateCreated=2022:01:10", "-IPTC:TimeCreated=15:15:44-07:00")
    catalog = library(tmp_path, "a.jpg")
    as_it_was_read = Source(packet, {"dc:subject": ["Emma,beach"]})
    tags = FileTags("jpg", (("Actions", "riding horse"),))
    sidecar = tmp_path / "a.jpg.xmp"
    sidecar.write_bytes(merge(None, catalog.id, [tags], ["jpg"], lambda: [as_it_was_read]).data)
    harmful = (b"24-105mm", b"2022-01-10", b"Emma,beach")
    assert all(it in sidecar.read_bytes() for it in harmful)
    export("xmp")
    assert not any(it in sidecar.read_bytes() for it in harmful)
    assert read(sidecar) == ["Emma", "beach", "riding horse"]


@pytest.mark.parametrize("options", [[], ["--remove"], ["--remove", "--any-catalog"]])
@pytest.mark.parametrize("others", [{}, {"smoking": 0.9}], ids=["sidecar deleted", "sidecar kept"])
def test_a_rejected_keyword_that_immich_writes_back_goes_again(tmp_path, options, others):
    library(tmp_path, photo("a.jpg", riding_horse=0.9, **others))
    export("xmp")
    sidecar = tmp_path / "a.jpg.xmp"
    in_immich = [it.replace("|", "/") for it in read(sidecar, HIERARCHICAL)]
    reject("riding_horse", tmp_path / "a.jpg")
    export("xmp")
    exiftool_set(sidecar, *(f"-TagsList={it}" for it in (*in_immich, "Holiday")))

    export("xmp", *options)

    assert b"riding horse" not in sidecar.read_bytes()
    assert read(sidecar, TAGS_LIST) == ["Actions/smoking"] * bool(others and not options) + [
        "Holiday"
    ]


def test_a_rejection_leaves_the_keyword_that_the_user_typed_in_digikam(tmp_path):
    library(tmp_path, "a.jpg")
    lists = bag("dc:subject", "riding horse") + bag("digiKam:TagsList", "Actions/riding horse")
    typed = xmp(lists + bag("lr:hierarchicalSubject", "Actions|riding horse"))
    (sidecar := tmp_path / "a.jpg.xmp").write_bytes(typed)
    reject("riding_horse", tmp_path / "a.jpg")
    export("xmp")
    assert sidecar.read_bytes() == typed
