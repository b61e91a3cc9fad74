"""`export xmp`, and what `--xmp` does for a scan or a watcher."""

import os
import stat
import sys

import pytest

from tagger.catalog.files.exported import count_vanished
from tagger.media.sidecars import read_sidecars
from tagger.sidecars import batch, storage
from tagger.sidecars import export as sync
from tagger.sidecars.export import keep_current, note_vanished
from tagger.xmp.packet import HIERARCHICAL, REGIONS, TAGS_LIST, Packet, items, qualified
from tests.support.catalogs import photo
from tests.support.cli import tagger, write_settings
from tests.support.sidecars import (
    bag,
    embed,
    export,
    library,
    read,
    reject,
    rewrite,
    sidecars,
    snapshot,
    xmp,
)

RATING = qualified("xmp:Rating")


def vanished(catalog):
    with catalog.read() as connection:
        return count_vanished(connection)


def test_only_files_with_something_to_say_get_a_sidecar(tmp_path):
    library(tmp_path, photo("a.jpg", walking_dog=0.9), photo("b.jpg", running=0.1), photo("c.jpg"))
    export("xmp")
    assert sidecars(tmp_path) == ["a.jpg.xmp"]
    assert read(tmp_path / "a.jpg.xmp") == ["walking", "walking dog"]
    assert read(tmp_path / "a.jpg.xmp", HIERARCHICAL) == ["Actions|walking", "Actions|walking dog"]
    assert b"TagsList" not in (tmp_path / "a.jpg.xmp").read_bytes()


def test_a_dry_run_lists_the_changes_and_makes_none(tmp_path):
    catalog = library(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / "b.xmp").write_bytes(xmp())
    before = snapshot(tmp_path)
    lines = export("xmp", "--dry-run").lines
    assert sorted(lines) == [f"create {tmp_path}/a.jpg.xmp", f"update {tmp_path}/b.xmp"]
    assert snapshot(tmp_path) == before
    assert len(keep_current(catalog, catalog.settings, None).changes) == 2


def test_filters_choose_the_files(tmp_path):
    library(tmp_path, "a.jpg", photo("b.jpg", running=0.9))
    export("xmp", "--action", "running")
    assert sidecars(tmp_path) == ["b.jpg.xmp"]


def test_existing_sidecars_are_updated_under_both_namings_in_any_case(tmp_path):
    library(tmp_path, "Café.JPG")
    names = ["CAFÉ.XMP", "cafe\N{COMBINING ACUTE ACCENT}.jpg.Xmp"]
    for name in names:
        (tmp_path / name).write_bytes(xmp())
    export("xmp")
    assert [read(tmp_path / name) for name in sidecars(tmp_path)] == [["riding horse"]] * 2


def test_files_that_differ_only_in_case_keep_their_own_sidecars(tmp_path):
    library(tmp_path, "a.jpg", photo("A.jpg", running=0.9))
    export("xmp")
    assert read(tmp_path / "a.jpg.xmp") == ["riding horse"]
    assert read(tmp_path / "A.jpg.xmp") == ["running"]


def test_odd_names_work(tmp_path):
    names = ["<a> & 'b'\n.jpg", os.fsdecode(b"caf\xe9.jpg"), "x" * 240 + ".jpg"]
    library(tmp_path, *names)
    export("xmp", "--regions")
    assert sidecars(tmp_path) == sorted(f"{name}.xmp" for name in names)
    assert "3 deleted" in export("xmp", "--remove").stderr


def test_raw_files_with_full_names_get_a_word_about_lightroom(tmp_path):
    library(tmp_path, "a.CR2")
    assert "Lightroom" not in export("xmp", "--naming", "stem", "--dry-run").stderr
    assert "--remove" not in export("xmp", "--dry-run").stderr
    assert "--naming stem" in export("xmp").stderr


@pytest.mark.parametrize("order", [("running", "reading"), ("reading", "running")])
def test_a_raw_and_its_jpeg_share_a_sidecar_in_any_order(tmp_path, order):
    embed(tmp_path / "a.JPG", xmp(bag("dc:subject", "Emma")))
    pair = photo("a.CR2", running=0.9, waving=0.9), photo("a.JPG", reading=0.9, waving=0.9)
    library(tmp_path, *pair)
    for action in order:
        export("xmp", "--naming", "stem", "--action", action)
        assert "Emma" in read(tmp_path / "a.xmp")
    assert sorted(read(tmp_path / "a.xmp")) == ["Emma", "reading", "running", "waving"]
    export("xmp", "--remove", "--action", order[0])
    assert sorted(read(tmp_path / "a.xmp")) == ["Emma", order[1], "waving"]
    export("xmp", "--remove")
    assert sidecars(tmp_path) == []


@pytest.mark.parametrize("worker", ["works", "dies"])
def test_several_processes_write_what_one_would(tmp_path, monkeypatch, worker):
    folder = tmp_path / "photos"
    names = [
        f"{it}{n}.{kind}" for it in ("a", "b/", "c") for n in range(4) for kind in ("jpg", "CR2")
    ]
    library(folder, *names)
    (folder / "a0.xmp").write_bytes(b"broken")
    (folder / "a1.xmp").write_bytes(xmp(bag("dc:subject", "Emma")))

    def exported():
        said = export("xmp", "--naming", "stem", "--regions").stderr
        written = {name: data for name, (data, _) in snapshot(folder).items()}
        export("xmp", "--remove")
        return said, written

    exported()  # The first export also tidies the layout of the user's sidecar.
    alone = exported()
    monkeypatch.setattr("tagger.library.workers.capacity.default_workers", lambda: 2)
    monkeypatch.setattr(sync, "_FILES_PER_PROCESS", 1)
    monkeypatch.setattr(sync, "_GROUPS_PER_BATCH", 1)
    if worker == "dies":
        monkeypatch.setattr(sync, "_exit_with_parent", sys.exit)
    merged_here, merge = [], batch.merge
    monkeypatch.setattr(batch, "merge", lambda *given: merged_here.append(1) or merge(*given))

    assert exported() == alone
    assert (len(merged_here) == 2 * 12) == (worker == "dies")


def test_a_broken_partner_does_not_keep_a_photo_from_its_sidecar(tmp_path):
    library(tmp_path, "a.jpg")
    (tmp_path / "a.mov").write_bytes(b"not a video")
    export("xmp", "--naming", "stem")
    assert read(tmp_path / "a.xmp") == ["riding horse"]


def test_a_keyword_that_the_user_typed_stays_though_spelled_like_ours(tmp_path):
    library(tmp_path, "before.jpg", "twice.jpg", "nested.jpg", "retyped.jpg")
    (tmp_path / "before.xmp").write_bytes(xmp(bag("dc:subject", "riding horse")))
    export("xmp", "--naming", "stem")
    flat, nested = "<rdf:li>riding horse</rdf:li>", "<rdf:li>Actions|riding horse</rdf:li>"
    rewrite(tmp_path / "twice.xmp", flat, flat * 2)
    rewrite(tmp_path / "nested.xmp", nested, nested + nested.replace("Actions", "Sport"))
    rewrite(tmp_path / "retyped.xmp", nested, "")

    export("xmp", "--remove")

    assert [read(tmp_path / name) for name in sidecars(tmp_path)] == [["riding horse"]] * 4
    assert read(tmp_path / "nested.xmp", HIERARCHICAL) == ["Sport|riding horse"]


def test_a_catalog_removes_only_what_it_added(tmp_path):
    other = tmp_path / "other.sqlite"
    library(tmp_path, photo("a.jpg", running=0.9, waving=0.9))
    library(tmp_path, photo("a.jpg", reading=0.9, waving=0.9), path=other)
    export("xmp")
    assert tagger("--catalog", other, "export", "xmp").exit_code == 0
    export("xmp", "--remove")
    assert sorted(read(tmp_path / "a.jpg.xmp")) == ["reading", "waving"]


def test_our_keywords_are_known_again_after_a_rename(tmp_path):
    library(tmp_path, "a.jpg")
    export("xmp")
    for ending in (".jpg", ".jpg.xmp"):
        (tmp_path / f"a{ending}").rename(tmp_path / f"b{ending.upper()}")
    library(tmp_path, photo("b.JPG", running=0.9))
    export("xmp")
    assert read(tmp_path / "b.JPG.XMP") == ["running"]


def test_a_rejected_tag_leaves_also_the_tags_list_that_digikam_copied_it_to(tmp_path):
    library(tmp_path, photo("a.jpg", running=0.9, waving=0.9))
    export("xmp")
    listed = bag("d:TagsList", "Actions/running", "Actions/waving", "Emma")
    listed = listed.replace(">", ' xmlns:d="http://www.digikam.org/ns/1.0/">', 1)
    rewrite(tmp_path / "a.jpg.xmp", "</rdf:Description>", f"{listed}</rdf:Description>")
    reject("running", tmp_path / "a.jpg")
    export("xmp")
    assert read(tmp_path / "a.jpg.xmp", TAGS_LIST) == ["Actions/waving", "Emma"]


def test_a_list_that_we_create_starts_with_the_users_keywords(tmp_path):
    embed(tmp_path / "a.jpg", xmp(bag("digiKam:TagsList", "People/Emma")))
    (tmp_path / "a.xmp").write_bytes(xmp(bag("dc:subject", "Emma", "sea")))
    library(tmp_path, "a.jpg")
    export("xmp")
    assert read(tmp_path / "a.xmp", HIERARCHICAL) == ["sea", "People|Emma", "Actions|riding horse"]
    assert read(tmp_path / "a.xmp", TAGS_LIST) == ["sea", "People/Emma", "Actions/riding horse"]


def test_a_hierarchy_spelled_with_a_capital_is_not_hidden_by_ours(tmp_path):
    packet = xmp(bag("lr:HierarchicalSubject", "People|Emma"))
    embed(tmp_path / "embedded.jpg", packet)
    (tmp_path / "beside.xmp").write_bytes(packet)
    library(tmp_path, "embedded.jpg", "beside.jpg")
    export("xmp")
    for name in ("embedded.jpg.xmp", "beside.xmp"):
        assert read(tmp_path / name, HIERARCHICAL) == ["People|Emma", "Actions|riding horse"]
    assert "2 unchanged" in export("xmp").stderr
    export("xmp", "--remove")
    assert sidecars(tmp_path) == ["beside.xmp"]
    assert read(tmp_path / "beside.xmp", HIERARCHICAL) == []
    assert read_sidecars(tmp_path / "beside.jpg", ["beside.xmp"]).keywords == ("People", "Emma")


def test_the_users_word_shows_in_a_new_hierarchy_though_spelled_like_ours(tmp_path):
    embed(tmp_path / "embedded.jpg", xmp(bag("dc:subject", "riding horse")))
    (tmp_path / "beside.xmp").write_bytes(xmp(bag("dc:subject", "riding horse")))
    library(tmp_path, "embedded.jpg", "beside.jpg")
    export("xmp")
    for name in ("embedded.jpg.xmp", "beside.xmp"):
        assert read(tmp_path / name, HIERARCHICAL) == ["riding horse", "Actions|riding horse"]


def test_remove_says_so_when_the_drive_is_not_mounted(tmp_path):
    library(tmp_path / "drive", "a.jpg")
    export("xmp")
    (tmp_path / "drive").rename(tmp_path / "away")
    (tmp_path / "drive").mkdir()
    result = tagger("export", "xmp", "--remove")
    assert (result.exit_code, "offline" in result.stderr) == (1, True)


def test_copied_values_follow_the_photo_until_someone_edits_them(tmp_path):
    file, sidecar = tmp_path / "a.jpg", tmp_path / "a.jpg.xmp"
    embed(file, xmp(bag("dc:subject", "Emma"), 'xmp:Rating="2" xmp:Label="Red"'))
    library(tmp_path, "a.jpg")
    export("xmp")

    embed(file, xmp(bag("dc:subject", "Noah"), 'xmp:Rating="3" photoshop:City="Oslo"'))
    export("xmp")
    assert sorted(read(sidecar)) == ["Noah", "riding horse"]
    assert read(sidecar, RATING) == ["3"]
    assert read(sidecar, qualified("xmp:Label")) == ["Red"]  # The only copy.
    assert read(sidecar, qualified("photoshop:City")) == ["Oslo"]

    rewrite(sidecar, ">3<", ">5<")
    embed(file, xmp(bag("dc:subject", "Mia"), 'xmp:Rating="1"'))
    export("xmp")
    assert read(sidecar, RATING) == ["5"]

    export("xmp", "--remove")
    assert (read(sidecar), read(sidecar, RATING)) == (["Mia"], ["5"])
    assert b"Record" not in sidecar.read_bytes()


def test_our_sidecar_does_not_hide_one_that_lightroom_adds_later(tmp_path):
    library(tmp_path, "a.CR2")
    export("xmp")
    (tmp_path / "a.xmp").write_bytes(xmp(bag("dc:subject", "Emma"), 'xmp:Rating="4"'))
    export("xmp")
    assert sorted(read(tmp_path / "a.CR2.xmp")) == ["Emma", "riding horse"]
    assert read(tmp_path / "a.CR2.xmp", RATING) == ["4"]
    assert "Sidecars: 2 unchanged" in export("xmp").stderr


def test_keywords_are_copied_from_far_into_a_jpeg(tmp_path):
    embed(file := tmp_path / "a.jpg", xmp(bag("dc:subject", "Emma")))
    comment = b"\xff\xfe\xff\xff" + bytes(0xFFFD)
    file.write_bytes(b"\xff\xd8" + comment * 5 + file.read_bytes()[2:])
    library(tmp_path, "a.jpg")
    export("xmp")
    assert read(tmp_path / "a.jpg.xmp") == ["Emma", "riding horse"]


def test_keywords_are_copied_even_from_damaged_embedded_xmp(tmp_path):
    embed(
        tmp_path / "a.jpg", xmp(bag("dc:subject", "Emma") + "<dc:source>A&nbsp;B</dc:source>")[:-9]
    )
    library(tmp_path, "a.jpg")
    export("xmp")
    assert read(tmp_path / "a.jpg.xmp") == ["Emma", "riding horse"]


def test_regions_stay_current_once_asked_for(tmp_path):
    library(tmp_path, photo("a.jpg", running=0.9, waving=0.9))
    export("xmp", "--regions")
    reject("running", tmp_path / "a.jpg")
    export("xmp")
    data = (tmp_path / "a.jpg.xmp").read_bytes()
    assert b">person 1: waving<" in data
    assert len(items(Packet(data).find(REGIONS))) == 2


def test_a_region_that_the_user_renamed_is_theirs(tmp_path):
    library(tmp_path, "a.jpg")
    export("xmp", "--regions")
    rewrite(tmp_path / "a.jpg.xmp", "person 1: riding horse", "Emma")
    export("xmp", "--regions")
    assert b"person 1: " not in (tmp_path / "a.jpg.xmp").read_bytes()
    export("xmp", "--remove")
    (region,) = items(Packet((tmp_path / "a.jpg.xmp").read_bytes()).find(REGIONS))
    assert "Emma" in region.itertext()


@pytest.mark.parametrize("loss", ["keyword dropped", "backup restored", "sidecar deleted"])
def test_a_vanished_keyword_is_counted_left_by_the_watcher_and_put_back_on_request(tmp_path, loss):
    catalog, sidecar = library(tmp_path, "a.jpg"), tmp_path / "a.xmp"
    sidecar.write_bytes(backup := xmp(bag("dc:subject", "Emma")))
    keep_current(catalog, catalog.settings, None)
    if loss == "keyword dropped":
        rewrite(sidecar, "<rdf:li>Actions|riding horse</rdf:li>", "")
    elif loss == "backup restored":
        sidecar.write_bytes(backup)
    else:
        sidecar.unlink()
    before = snapshot(tmp_path)

    note_vanished(catalog, [1])
    assert vanished(catalog) == 1
    keep_current(catalog, catalog.settings, [1])
    assert (snapshot(tmp_path), vanished(catalog)) == (before, 1)

    export("xmp", "--naming", "stem")
    assert "Actions|riding horse" in read(sidecar, HIERARCHICAL)
    assert vanished(catalog) == 0


def test_the_watcher_follows_verdicts_and_settings(tmp_path):
    catalog = library(tmp_path, photo("a.jpg", running=0.9, waving=0.9), "b.jpg")
    write_settings("[xmp]\nnaming = 'stem'")
    keep_current(catalog, catalog.settings, None)
    assert keep_current(catalog, catalog.settings, None).unchanged == 0
    reject("running", tmp_path / "a.jpg")
    write_settings("[actions.riding_horse]\nenabled = false")
    keep_current(catalog, catalog.settings, None)
    assert sidecars(tmp_path) == ["a.xmp"]
    assert read(tmp_path / "a.xmp") == ["waving"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (xmp()[:-30], "not well-formed"),
        (b"", "it is empty, as after a power cut. Restore or delete it"),
        (bytes(900), "it is empty"),
        (b"<html/>", "not XMP"),
        (
            b'<!DOCTYPE x [<!ENTITY e SYSTEM "good.jpg">]>' + xmp(bag("dc:subject", "&e;")),
            "DOCTYPE",
        ),
        (xmp(attributes='xmlns:t="urn:action-tagger:xmp:1/" t:Record="[1]"'), "damaged"),
    ],
)
def test_a_bad_sidecar_is_reported_and_left_alone_and_the_rest_go_on(tmp_path, content, cause):
    library(tmp_path, "bad.jpg", "good.jpg")
    (tmp_path / "bad.xmp").write_bytes(content)
    (problem,) = [line for line in export("xmp").stderr.splitlines() if "bad.xmp" in line]
    assert cause in problem
    assert (tmp_path / "bad.xmp").read_bytes() == content
    assert sidecars(tmp_path) == ["bad.xmp", "good.jpg.xmp"]


def test_read_only_and_offline_places_are_reported_and_the_rest_go_on(tmp_path):
    library(tmp_path, "locked/a.jpg", "locked/b.jpg", "gone/c.jpg", "d.jpg", "e.jpg")
    (tmp_path / "gone/c.jpg").unlink()
    (tmp_path / "d.xmp").write_bytes(xmp())
    for name in ("locked", "d.xmp"):
        (tmp_path / name).chmod(0o555)
    messages = export("xmp").stderr
    assert messages.count("the folder is read-only") == 1
    assert "d.xmp: the sidecar is read-only" in messages
    assert "gone: some files are offline" in messages
    assert sorted(path.name for path in tmp_path.rglob("*.xmp")) == ["d.xmp", "e.jpg.xmp"]
    assert (tmp_path / "d.xmp").read_bytes() == xmp()


def test_permissions_and_links_are_kept_and_a_private_photo_gets_a_private_sidecar(tmp_path):
    library(tmp_path, "a.jpg", "private.jpg")
    (tmp_path / "private.jpg").chmod(0o400)
    (tmp_path / "stored").write_bytes(xmp())
    (tmp_path / "stored").chmod(0o664)
    (tmp_path / "a.xmp").symlink_to("stored")
    export("xmp")
    assert read(tmp_path / "stored") == ["riding horse"]
    assert stat.S_IMODE((tmp_path / "stored").stat().st_mode) == 0o664
    assert stat.S_IMODE((tmp_path / "private.jpg.xmp").stat().st_mode) == 0o600
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("existed", [False, True])
def test_an_edit_made_while_we_write_is_kept(tmp_path, monkeypatch, existed):
    library(tmp_path, "a.jpg")
    sidecar, swap = tmp_path / "a.jpg.xmp", storage.swap
    if existed:
        sidecar.write_bytes(xmp())

    def another_app_saves_first(*arguments):
        sidecar.write_bytes(xmp(bag("dc:subject", "Emma")))
        return swap(*arguments)

    monkeypatch.setattr(storage, "swap", another_app_saves_first)
    export("xmp")
    assert read(sidecar) == ["Emma", "riding horse"]


@pytest.mark.parametrize(
    ("declaration", "encoding", "newline"),
    [
        ("", "utf-8-sig", "\r\n"),
        ("", "utf-16", "\n"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1", "\r"),
    ],
)
def test_any_encoding_and_line_end_gives_the_same_keywords(
    tmp_path, declaration, encoding, newline
):
    library(tmp_path, "a.jpg")
    text = declaration + xmp(bag("dc:subject", "Zoë")).decode()
    (tmp_path / "a.xmp").write_text(text, encoding, newline=newline)
    export("xmp")
    assert read(tmp_path / "a.xmp") == ["Zoë", "riding horse"]
    assert (b"\r\n" in (tmp_path / "a.xmp").read_bytes()) == (newline == "\r\n")
