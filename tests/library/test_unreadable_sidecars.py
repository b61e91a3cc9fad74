"""What an unreadable sidecar or a stripped photo last said still counts."""

import errno
import json
from pathlib import Path

import pytest

from tagger.media import sidecars
from tests.support.cli import found, tagger
from tests.support.library import eventually, jpeg, notices, put, scan, status, watching
from tests.support.sidecars import bag, embed, xmp

WHOLE = xmp(bag("dc:subject", "Emma"), 'xmp:Rating="4" exif:DateTimeOriginal="1999-07-14T10:00:00"')
CAPTION = bag("dc:description", "First ride")
EMMAS = ("--keyword", "Emma", "--rating", "4", "--before", "2000")


def unreadable():
    return {Path(it["path"]).name: it["reason"] for it in status()["unreadable_sidecars"]}


@pytest.mark.parametrize(
    ("damage", "cause", "photo_changes_too"),
    [(WHOLE[:-60], "not well-formed", False), (b"", "it is empty", True)],
)
def test_a_cut_off_sidecar_is_named_and_its_matches_stay(library, damage, cause, photo_changes_too):
    put(library / "a.jpg")
    sidecar = put(library / "a.xmp", WHOLE)
    scan(library)
    put(sidecar, damage)
    put(library / "a.jpg.xmp", xmp(bag("dc:subject", "sea")))
    if photo_changes_too:
        put(library / "a.jpg", jpeg(rating=1))

    for _ in range(2):
        said = tagger("scan", library, "--workers", "1").stderr
        assert f"{sidecar}: {cause}" in said
        assert "1 sidecar could not be read" in said
        assert found(*EMMAS, "--keyword", "sea") == ["a.jpg"]
    assert list(unreadable()) == ["a.xmp"]
    assert f"{sidecar}: {cause}" in tagger("status").stdout

    sidecar.unlink() if photo_changes_too else put(sidecar, xmp(bag("dc:subject", "Noah")))
    assert "could not be read" not in tagger("scan", library, "--workers", "1").stderr
    assert (unreadable(), found("--keyword", "Emma"), found("--rating", "4")) == ({}, [], [])


def test_a_sidecar_that_the_disk_failed_to_give_is_read_by_the_next_scan(library, monkeypatch):
    put(library / "a.jpg")
    scan(library)
    put(library / "a.xmp", WHOLE)

    def fail(path):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(sidecars, "sidecar_metadata", fail)
        scan(library)
    assert unreadable() == {"a.xmp": "Input/output error"}
    scan(library)
    assert (unreadable(), found(*EMMAS)) == ({}, ["a.jpg"])


def test_a_watcher_names_a_takeout_file_that_is_cut_off(library):
    whole = json.dumps({"photoTakenTime": {"timestamp": "99"}, "people": [{"name": "Emma"}]})
    put(library / "a.jpg")
    put(library / "a.jpg.json", whole.encode())
    scan(library)
    with watching(library) as news:
        put(library / "a.jpg.json", whole.encode()[:-9])
        eventually(lambda: any("a.jpg.json: not valid JSON" in it for it in notices(news)))
    assert found("--keyword", "Emma") == ["a.jpg"]


def test_a_stripped_photo_is_found_by_its_sidecars_copies_before_any_export(library):
    photo = put(library / "a.jpg")
    embed(photo, xmp(bag("dc:subject", "Emma") + CAPTION, 'xmp:Rating="4"'))
    scan(library)
    tagger("confirm", "running", photo)
    assert tagger("export", "xmp").exit_code == 0
    described = ("--keyword", "Emma", "--rating", "4", "--description", "ride")

    put(photo)
    for _ in range(2):  # The photo has changed, and then its sidecar alone.
        scan(library)
        assert found(*described) == ["a.jpg"]
        assert found("--keyword", "running") == []
        put(library / "a.jpg.xmp", (library / "a.jpg.xmp").read_bytes() + b"\n")

    embed(photo, xmp(bag("dc:subject", "Noah"), 'xmp:Rating="2"'))
    scan(library)
    assert found("--keyword", "Emma") == found("--rating", "4") == []
