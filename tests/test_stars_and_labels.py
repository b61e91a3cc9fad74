"""`export xmp --set-rating` and `--set-label`."""

import shutil

import pytest

from tagger.export.spare import is_held_by
from tagger.media.sidecars import read_sidecars
from tests.support.catalogs import photo
from tests.support.cli import tagger
from tests.support.sidecars import (
    bag,
    embed,
    exiftool_read,
    export,
    library,
    read,
    rewrite,
    save_described,
    sidecars,
    snapshot,
    xmp,
)

MARK = "xmp", "--set-rating", "3", "--set-label", "green"


def shown(*paths):
    return [(it.get("XMP-xmp:Rating"), it.get("XMP-xmp:Label")) for it in exiftool_read(*paths)]


def as_scanned(path):
    said = read_sidecars(path, [it for it in sidecars(path.parent) if it.startswith(path.stem)])
    return said.rating or (said.copies and said.copies.rating), said.labels or None


def test_only_matching_files_without_the_users_own_get_them(tmp_path):
    favourite = photo("favourite.jpg", running=0.9, rating=5, labels=("red",))
    entries = (photo(f"{it}.jpg", running=0.9) for it in ("plain", "described", "since"))
    library(tmp_path, *entries, favourite, "other.jpg")
    save_described(tmp_path / "described.jpg")
    (tmp_path / "since.jpg.xmp").write_bytes(xmp(attributes='xmp:Label="Rot" xmp:Rating="0"'))

    said = export(*MARK, "--action", "running").stderr

    assert "2 files got tagger's stars" in said
    assert "2 files got tagger's label" in said
    names = "plain", "described", "since", "favourite"
    assert sidecars(tmp_path) == sorted(f"{it}.jpg.xmp" for it in names)
    found = shown(*(tmp_path / f"{it}.jpg.xmp" for it in names))
    assert found == [(3, "Green"), (4, "Green"), (3, "Rot"), (None, None)]
    assert as_scanned(tmp_path / "plain.jpg") == (None, None)
    assert as_scanned(tmp_path / "since.jpg") == (None, ("red",))


def test_they_outlast_other_exports_and_leave_no_trace_when_removed(tmp_path):
    library(tmp_path, photo("untagged.jpg"), "tagged.jpg")
    embed(tmp_path / "untagged.jpg", xmp(bag("dc:subject", "Emma"), 'xmp:Rating="0"'))
    export(*MARK)
    assert read(tmp_path / "untagged.jpg.xmp") == ["Emma"]
    before = snapshot(tmp_path)
    export("xmp")
    export(*MARK)
    assert snapshot(tmp_path) == before
    export("xmp", "--set-label", "blue")
    assert shown(tmp_path / "untagged.jpg.xmp", tmp_path / "tagged.jpg.xmp") == [(3, "Blue")] * 2
    export("xmp", "--remove")
    assert not sidecars(tmp_path)


def test_real_sidecars_are_as_they_were_after_a_removal(tmp_path, data):
    real = sorted((data / "sidecars").glob("*.xmp"))
    real.remove(data / "sidecars" / "lightroom-6.xmp")  # ExifTool cannot read it as it comes.
    library(tmp_path, *(photo(f"{it.stem}.jpg") for it in real))
    copies = [shutil.copyfile(it, tmp_path / f"{it.stem}.jpg.xmp") for it in real]
    photos = [it.with_suffix("") for it in copies]
    before, scanned = exiftool_read(*copies), list(map(as_scanned, photos))
    export(*MARK)
    assert all(stars for stars, _ in shown(*copies))
    assert list(map(as_scanned, photos)) == scanned
    export("xmp", "--remove", "--kind", "photo")
    assert exiftool_read(*copies) == before


def test_one_that_the_user_changed_is_theirs(tmp_path):
    library(tmp_path, "a.jpg")
    export(*MARK)
    rewrite(tmp_path / "a.jpg.xmp", ">3<", ">5<")
    assert as_scanned(tmp_path / "a.jpg") == (5, None)
    export(*MARK)
    export("xmp", "--remove")
    assert shown(tmp_path / "a.jpg.xmp") == [(5, None)]


def test_a_label_is_still_ours_in_another_apps_property(tmp_path):
    library(tmp_path, "a.jpg")
    (sidecar := tmp_path / "a.jpg.xmp").write_bytes(xmp(attributes='digiKam:ColorLabel="0"'))
    export(*MARK)
    assert exiftool_read(sidecar)[0]["XMP-digiKam:ColorLabel"] == 4
    labels = '<d:colorlabels xmlns:d="http://darktable.sf.net/"><rdf:Seq><rdf:li>2</rdf:li>'
    labels += "<rdf:li>0</rdf:li></rdf:Seq></d:colorlabels>"
    rewrite(sidecar, "<xmp:Label>Green</xmp:Label>", labels)
    assert as_scanned(tmp_path / "a.jpg") == (None, ("red",))
    export("xmp", "--remove")
    assert as_scanned(tmp_path / "a.jpg") == (None, ("red",))
    assert exiftool_read(sidecar)[0]["XMP-digiKam:ColorLabel"] == 0


def test_they_are_not_copied_to_a_second_sidecar_nor_hide_a_later_rating(tmp_path):
    library(tmp_path, "a.jpg")
    export(*MARK)
    export("xmp", "--naming", "stem")
    assert shown(tmp_path / "a.xmp") == [(None, None)]
    embed(tmp_path / "a.jpg", xmp(attributes='xmp:Rating="5"'))
    export("xmp")
    assert shown(tmp_path / "a.jpg.xmp") == [(5, "Green")]


def test_a_copied_sidecar_is_not_kept_for_their_sake(tmp_path):
    library(tmp_path, "a.jpg")
    (sidecar := tmp_path / "a.jpg.xmp").write_bytes(xmp(bag("dc:subject", "Emma")))
    export(*MARK)
    ours, edited = (shutil.copyfile(sidecar, tmp_path / f"{it}.xmp") for it in ("ours", "edited"))
    rewrite(edited, ">3<", ">5<")
    export("xmp", "--remove", "--kind", "photo")
    assert is_held_by(ours, sidecar) and not is_held_by(edited, sidecar)


@pytest.mark.parametrize(
    "options", [("--set-rating", "0"), ("--set-label", "pink"), ("--set-rating", "2", "--remove")]
)
def test_a_bad_value_changes_nothing(tmp_path, options):
    library(tmp_path, "a.jpg")
    assert tagger("export", "xmp", *options).exit_code == 2
    assert not sidecars(tmp_path)
