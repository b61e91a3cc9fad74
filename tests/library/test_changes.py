"""Copies, moves, edits, absent drives and new models, between one scan and the next."""

import json
import os
import shutil

from tagger.actions.manifest import model_folder
from tests.support.cli import found, json_records, tagger, write_settings
from tests.support.library import (
    failures,
    in_namespace,
    jpeg,
    listed,
    put,
    put_video,
    run,
    scan,
    sql,
    status,
)

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:exif="http://ns.adobe.com/exif/1.0/" xmp:Rating="4" exif:GPSLatitude="52,30N"
 exif:GPSLongitude="13,15E" exif:DateTimeOriginal="1999-07-14T10:00:00">
<dc:subject><rdf:Bag><rdf:li>{}</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def offline():
    return {folder["path"] for folder in status()["offline"]}


def test_renamed_folders_keep_tags_and_verdicts_without_a_file_being_read(library, tmp_path):
    put(library / "2023" / "may" / "a.jpg", 0)
    put(library / "b.jpg", 1)
    scan(library)
    tagger("confirm", "swimming", library / "2023" / "may" / "a.jpg")
    (library / "2023").rename(library / "holiday")
    assert not scan(library).outcomes
    assert listed(library) == {"holiday/may/a.jpg": 0, "b.jpg": 1}

    elsewhere = library.rename(tmp_path / "Pictures")
    summary = scan(elsewhere)
    assert (summary.outcomes, summary.gone) == ({}, 0)
    assert [record["path"] for record in json_records("--action", "swimming")] == [
        str(elsewhere / "holiday/may/a.jpg")
    ]
    assert [folder["path"] for folder in status()["folders"]] == [str(elsewhere)]


def test_copied_renamed_and_rated_files_are_known_by_content_and_edited_ones_are_not(library):
    for number, name in enumerate(["a.jpg", "b.jpg", "rated.jpg", "edited.jpg"], start=10):
        put(library / name, number)
    assert scan(library).outcomes == {"analysed": 4}
    tagger("confirm", "swimming", library / "rated.jpg", library / "edited.jpg")
    (library / "a.jpg").rename(library / "swap")
    (library / "b.jpg").rename(library / "a.jpg")
    (library / "swap").rename(library / "b.jpg")
    shutil.copy(library / "a.jpg", library / "copy.jpg")
    put(library / "rated.jpg", jpeg(12, rating=3))
    put(library / "edited.jpg", 20)

    assert scan(library).outcomes == {"recognised": 4, "analysed": 1}
    expected = {"a.jpg": 11, "b.jpg": 10, "copy.jpg": 11, "rated.jpg": 12, "edited.jpg": 20}
    assert listed(library) == expected
    assert found("--action", "swimming") == found("--rating", 3) == ["rated.jpg"]


def test_an_edit_that_keeps_size_and_date_is_noticed(library):
    photo = put(library / "a.jpg", jpeg(0, rating=2))
    scan(library)
    before = photo.stat()
    put(photo, jpeg(0, rating=5))
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert photo.stat().st_size == before.st_size
    scan(library)
    assert found("--rating", 5) == ["a.jpg"]


def test_a_deleted_photo_leaves_the_results_and_comes_back_with_its_verdict(library):
    put(library / "kept.jpg", 0)
    put(library / "album" / "a.jpg", 1)
    scan(library)
    tagger("confirm", "swimming", library / "album" / "a.jpg")
    shutil.rmtree(library / "album")
    assert scan(library).gone == 1
    assert listed(library) == {"kept.jpg": 0}
    sql("UPDATE files SET missing_since = 1 WHERE missing")  # long ago
    scan(library)
    assert status()["counts"]["missing"] == 0
    put(library / "restored.jpg", 1)
    assert scan(library).outcomes == {"recognised": 1}
    assert found("--action", "swimming") == ["restored.jpg"]


def test_a_missing_or_empty_library_is_offline_and_loses_nothing(library, tmp_path):
    photos = {"a.jpg": 0, "2023/b.jpg": 1}
    for name, number in photos.items():
        put(library / name, number)
    scan(library)
    library.rename(tmp_path / "away")
    assert offline() == {str(library)}
    for _ in ("missing", "empty"):
        result = tagger("scan", library)
        assert (result.exit_code, result.stderr.count("is offline")) == (0, 1)
        assert "offline" in tagger("status").stdout
        assert listed(library) == photos
        library.mkdir(exist_ok=True)
    (tmp_path / "away").rename(library)
    assert not scan().outcomes
    assert (listed(library), offline()) == (photos, set())


def test_a_mount_further_down_is_offline_while_it_is_away(library, tmp_path):
    put(library / "a.jpg", 0)
    put(tmp_path / "drive" / "2023" / "b.jpg", 1)
    put(tmp_path / "drive" / "c.jpg", 2)
    (library / "usb").mkdir()
    mounted = in_namespace('mount --bind "$1" "$2"', tmp_path / "drive", library / "usb")
    run("scan", library, prefix=mounted)
    photos = {"a.jpg": 0, "usb/2023/b.jpg": 1, "usb/c.jpg": 2}
    scan(library)
    assert (listed(library), offline()) == (photos, {str(library / "usb")})
    (library / "usb").rmdir()
    scan(library)
    assert listed(library) == photos

    (library / "usb").mkdir()
    shutil.rmtree(tmp_path / "drive" / "2023")
    assert ": 1 gone." in run("scan", library, prefix=mounted).stderr
    assert (listed(library), offline()) == ({"a.jpg": 0, "usb/c.jpg": 2}, set())


def test_unreadable_folders_and_files_keep_their_tags_and_read_only_ones_are_scanned(library):
    in_namespace("true")
    photos = {"locked/in/a.jpg": 0, "shut/in/b.jpg": 1, "c.jpg": 2}
    for name, number in photos.items():
        put(library / name, number)
    scan(library)
    put(library / "read only" / "d.jpg", 3)
    modes = {"locked": 0, "shut": 0o444, "c.jpg": 0, "read only": 0o555}
    for name, mode in modes.items():
        (library / name).chmod(mode)
    result = run("scan", prefix=["unshare", "-U"])  # without root's power to read anything
    assert result.returncode == 0
    assert listed(library) == photos | {"read only/d.jpg": 3}
    assert offline() == {str(library / "locked"), str(library / "shut" / "in")}
    assert failures() == {"c.jpg": "permission denied"}
    for name in modes:
        (library / name).chmod(0o755)
    assert "analysed" not in scan().outcomes
    assert (offline(), failures()) == (set(), {})


def test_placeholders_are_counted_and_never_opened_and_evicted_files_keep_their_tags(library):
    put(library / "a.jpg", 0)
    scan(library)
    (library / "a.jpg").unlink()
    put(library / ".a.jpg.icloud", b"stub")
    put(library / ".never here.HEIC.icloud", b"stub")
    os.truncate(put(library / "no content.jpg", b""), 3_000_000)
    summary = scan(library)
    assert (summary.outcomes, summary.placeholders) == ({}, 2)
    assert listed(library) == {"a.jpg": 0}
    assert status()["counts"]["placeholders"] == 3
    put(library / "no content.jpg", 1)
    scan(library)
    assert listed(library) == {"a.jpg": 0, "no content.jpg": 1}


def test_sidecar_edits_reach_the_catalog_without_the_photo_being_read(library):
    put(library / "a.jpg", 0)
    sidecar = put(library / "a.XMP", SIDECAR.format("Emma").encode())
    scan(library)
    (record,) = json_records("--keyword", "Emma", "--rating", 4)
    assert (record["taken"], record["latitude"]) == ("1999-07-14T10:00:00", 52.5)
    put(sidecar, SIDECAR.format("Anna").encode())
    assert not scan(library).outcomes
    assert (found("--keyword", "Emma"), found("--keyword", "Anna")) == ([], ["a.jpg"])
    sidecar.unlink()
    scan(library)
    assert json_records()[0]["taken"] is None


def test_xmp_catches_up_on_the_scanned_folder_alone_and_then_rests(library):
    photos = put(library / "one" / "a.jpg", 0), put(library / "other" / "b.jpg", 1)
    scan(library)
    tagger("confirm", "swimming", *photos)
    assert scan(library / "one", xmp=True).sidecars == 1
    (sidecar,) = library.rglob("*.xmp")
    assert sidecar == library / "one" / "a.jpg.xmp"
    assert "swimming" in sidecar.read_text()
    again = scan(library / "one", xmp=True)
    assert (again.sidecars, again.outcomes) == (0, {})
    write_settings("[xmp]\nenabled = true\n[actions.swimming]\nkeyword = 'Schwimmen'")
    assert not scan(library / "one").outcomes
    assert "Schwimmen" in sidecar.read_text()


def test_a_new_model_scores_photos_from_stored_features_and_leaves_verdicts(library, tmp_path):
    put(library / "a.jpg", 0)
    scan(library)
    tagger("reject", "reading", library / "a.jpg")
    tagger("confirm", "swimming", library / "a.jpg")
    model = shutil.copytree(model_folder("default"), tmp_path / "eager")
    fields = json.loads((model / "model.json").read_text())
    fields |= {"version": "eager", "thresholds": dict.fromkeys(fields["thresholds"], 0.0)}
    (model / "model.json").write_text(json.dumps(fields))
    write_settings(f"model = '{model}'")
    assert status()["outdated"] == 1
    assert listed(library) == {"a.jpg": 0}

    summary = scan(library)

    assert (summary.rescored, summary.outcomes, status()["outdated"]) == (1, {}, 0)
    assert (found("--action", "reading"), found("--action", "swimming")) == ([], ["a.jpg"])


def test_a_photo_scanned_with_the_papers_model_needs_no_pixels_for_the_default(library):
    put(library / "a.jpg", 0)
    write_settings("model = 'paper'")
    scan(library)
    write_settings("")

    summary = scan(library)

    assert (summary.rescored, summary.outcomes, status()["outdated"]) == (1, {}, 0)


def test_new_networks_analyse_each_picture_once_and_old_results_serve_meanwhile(library):
    photos = {"a.jpg": 0, "copy.jpg": 0, "b.jpg": 1}
    for name, number in photos.items():
        put(library / name, number)
    scan(library)
    tagger("confirm", "swimming", library / "b.jpg")
    sql("UPDATE models SET vision = 'older'")
    meanwhile = []
    summary = scan(library, report=lambda _: meanwhile.append(listed(library)))
    assert summary.outcomes == {"analysed": 2, "recognised": 1}
    assert meanwhile[0] == meanwhile[-1] == photos
    assert (status()["outdated"], found("--action", "swimming")) == (0, ["b.jpg"])


def test_a_cut_off_video_is_used_in_part_and_a_moved_one_is_not_analysed_again(library):
    whole = put_video(library / "clip.mkv", 6).read_bytes()
    put(library / "clip.mkv", whole[: len(whole) // 2])
    scan(library)
    assert found("--kind", "video") == list(failures()) == ["clip.mkv"]
    put(library / "clip.mkv", whole)
    assert scan(library).outcomes == {"analysed": 1}
    (library / "clip.mkv").rename(library / "holiday.mkv")
    assert scan(library).outcomes == {"recognised": 1}
    assert (found("--kind", "video"), failures()) == (["holiday.mkv"], {})
