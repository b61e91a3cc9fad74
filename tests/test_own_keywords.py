"""The keywords, rating, date and position that users gave their photos."""

import csv
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pytest import approx

from tagger.media.dates import Date
from tagger.media.metadata import Embedded, SidecarMetadata
from tagger.media.opening import open_media
from tagger.media.partial_metadata import combined, from_legacy_fields, from_xmp
from tagger.media.sidecars import read_sidecars
from tagger.media.video.tags import VideoTags
from tagger.xmp.user_metadata import embedded_metadata
from tests.support.catalogs import make_catalog, photo
from tests.support.cli import found
from tests.support.pictures import exiftool
from tests.support.sidecars import bag, embed, exiftool_read, export, library, xmp
from tests.support.videos import paint

TAKEN = Date(datetime(2020, 5, 4, 18, 39), "exif")
NOTHING = SidecarMetadata()


def said_by(path):
    """Of a photo that has a date and a position of its own."""
    return read_sidecars(path.with_name("a.jpg"), [path.name], TAKEN, (52.0, 13.0))


def corrected(folder, body="", attributes=""):
    (folder / "a.xmp").write_bytes(xmp(body, attributes))
    return said_by(folder / "a.xmp")


def test_embedded_keywords_are_read_from_real_photos(data):
    with (data / "formats/expected.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["embedded_keywords"]]
    assert len(rows) > 5
    for row in rows:
        found = open_media(data / "formats" / row["file"]).metadata.keywords
        assert set(row["embedded_keywords"].split("|")) <= set(found), row["file"]


def test_real_sidecars_are_read_as_exiftool_reads_them(data):
    paths = sorted((data / "sidecars").glob("*.xmp"))
    for path, seen in zip(paths, exiftool_read(*paths), strict=True):
        notes = read_sidecars(path, [path.name])
        assert set(seen.get("XMP-dc:Subject", ())) - {""} <= set(notes.keywords), path
        assert notes.rating == seen.get("XMP-xmp:Rating"), path
        if taken := seen.get("XMP-exif:DateTimeOriginal"):
            assert taken.startswith(f"{notes.taken:%Y:%m:%d %H:%M:%S}"), path
        if latitude := seen.get("XMP-exif:GPSLatitude"):
            sign = -1 if seen.get("XMP-exif:GPSLatitudeRef") == "S" else 1
            assert notes.latitude == approx(sign * float(latitude)), path


def test_a_sidecar_adds_keywords_and_corrects_the_rest(tmp_path):
    notes = corrected(
        tmp_path,
        bag("lr:hierarchicalSubject", "People|Zoe\N{COMBINING DIAERESIS}"),
        'xmp:Rating="5" exif:DateTimeOriginal="1999-12-31T23:59:58+09:00" '
        'exif:GPSLatitude="33,27,36S" exif:GPSLongitude="70,39.6W"',
    )
    taken = datetime(1999, 12, 31, 23, 59, 58)
    assert notes == SidecarMetadata(
        ("People", "Zoë"), 5, None, None, taken, "sidecar", "second", -33.46, -70.66
    )


@pytest.mark.parametrize(
    "attributes",
    [
        'photoshop:DateCreated="2020-05-04"',
        'xmp:CreateDate="2024-01-01T10:00:00"',
        'exif:DateTimeOriginal="0000-00-00T00:00:00"',
        'exif:GPSLatitude="0,0N" exif:GPSLongitude="0,0E"',
        'exif:GPSLatitude="95,0N" exif:GPSLongitude="1,0E"',
        'exif:GPSLatitude="1/0N" exif:GPSLongitude="1,0E"',
        'xmp:Rating="99"',
        "not XML",
    ],
)
def test_vague_or_impossible_values_correct_nothing(tmp_path, attributes):
    assert corrected(tmp_path, attributes=attributes) == NOTHING


def test_our_keywords_and_our_stale_copies_are_not_the_users(tmp_path):
    embed(tmp_path / "a.jpg", xmp(bag("dc:subject", "old"), 'xmp:Rating="1"'))
    library(tmp_path, "a.jpg")
    export("xmp")
    assert said_by(tmp_path / "a.jpg.xmp") == NOTHING


@given(st.integers(0, 600), st.binary(max_size=40))
def test_damaged_blocks_raise_nothing_and_cost_no_other_blocks_keywords(cut, noise):
    iptc = b"\x1c\x02\x19\x00\x04Emma" + noise
    exif = b"II*\0\x08\0\0\0" + noise
    in_xmp = from_xmp(embedded_metadata(xmp(bag("dc:subject", "a"))[:cut] + noise), "xmp")
    assert "Emma" in combined([in_xmp, from_legacy_fields(Embedded(exif, iptc=iptc))]).keywords


@pytest.mark.parametrize("damage", [b"", b"["])
def test_our_record_in_a_developed_picture_hides_nothing_of_it(tmp_path, damage):
    embed(tmp_path / "a.jpg", xmp(bag("dc:subject", "Emma"), 'xmp:Rating="4"'))
    library(tmp_path, "a.jpg")
    export("xmp")
    # darktable puts all of a sidecar into the pictures that it exports.
    packet = (tmp_path / "a.jpg.xmp").read_bytes().replace(b'{"added', damage + b'{"added')
    embed(tmp_path / "b.jpg", packet)
    library(tmp_path, photo("b.jpg", running=0.9))
    export("xmp")

    metadata = open_media(tmp_path / "b.jpg").metadata
    assert ("Emma" in metadata.keywords, metadata.rating) == (True, 4)
    (seen,) = exiftool_read(tmp_path / "b.jpg.xmp")
    assert ("Emma" in seen["XMP-lr:HierarchicalSubject"], seen["XMP-xmp:Rating"]) == (True, 4)


DIGIKAM = 'xmlns:d="http://www.digikam.org/ns/1.0/" d:ColorLabel'
DARKTABLE = '<colorlabels xmlns="http://darktable.sf.net/"><rdf:Seq>{}</rdf:Seq></colorlabels>'


@pytest.mark.parametrize(
    ("body", "attributes", "labels"),
    [
        ("", 'xmp:Label="Green"', ("green",)),
        ("", 'xmp:Label="Grün"', ("green",)),
        ("", 'xmp:Label="To Do"', ("purple",)),
        ("", 'xmp:Label="Client" photoshop:LabelColor="blue"', ("blue", "client")),
        ("", f'{DIGIKAM}="2"', ("orange",)),
        ("", f'{DIGIKAM}="6" xmp:Label="Purple"', ("purple",)),
        ("", f'{DIGIKAM}="0"', ()),
        (DARKTABLE.format("<rdf:li>0</rdf:li><rdf:li>3</rdf:li>"), "", ("red", "blue")),
        ("", 'xmp:Rating="1"', None),
    ],
)
def test_colour_labels_are_read_as_each_app_writes_them(tmp_path, body, attributes, labels):
    assert corrected(tmp_path, body, attributes).labels == labels


def test_faces_named_and_stars_given_in_windows_are_read(tmp_path):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.jpg")
    faces = "-RegionInfoMP={Regions=[{PersonDisplayName=Zoë},{PersonDisplayName=Emma}]}"
    exiftool(path, faces, "-XMP-microsoft:RatingPercent=75")
    metadata = open_media(path).metadata
    assert (metadata.keywords, metadata.rating) == (("Zoë", "Emma"), 4)


@pytest.mark.parametrize(
    "assignments",
    [
        ["-Microsoft:Category=Zoë", "-Microsoft:Category=Pony", "-SharedUserRating=75"],
        ["-Keys:Keywords=Zoë, Pony", "-Keys:UserRating=4"],
        ["-ItemList:Keyword=Zoë,Pony", "-UserData:UserRating=40"],
    ],
)
def test_keywords_and_ratings_are_read_from_a_videos_own_atoms(tmp_path, assignments):
    exiftool(video := paint(tmp_path / "a.mp4", 0.2), *assignments)
    metadata = open_media(video).metadata
    assert (metadata.keywords, metadata.rating) == (("Zoë", "Pony"), 4)


@given(st.binary(max_size=40))
def test_damaged_atoms_cost_no_other_tags(noise):
    atoms = dict.fromkeys([b"Xtra", b"kywd", b"urat", b"date", b"CNTH"], noise)
    tags = VideoTags("mov", {"keywords": "Pony", "make": "Acme"}, atoms)
    assert ("Pony" in tags.annotations().keywords, tags.capture().camera) == (True, "Acme")


@pytest.mark.parametrize(
    ("text", "asked", "is_found"),
    [
        ("周末在北京骑马", "北京", True),
        ("周末在北京骑马", "南京", False),
        ("Emmaと京都で乗馬", "emma", True),
        ("Emmaと京都で乗馬", "京都", True),
        ("Gemmaと京都で乗馬", "emma", False),
        ("2019年のディズニーランド", "ﾃﾞｨｽﾞﾆｰ", True),
        ("서울에서", "서울", True),
    ],
)
def test_words_are_found_in_scripts_without_spaces(text, asked, is_found):
    make_catalog(photo("a.jpg", description=text, keywords=(text,)))
    assert found("--description", asked) == found("--keyword", asked) == ["a.jpg"] * is_found
