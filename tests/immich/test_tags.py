import hashlib
import os
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest

from tagger.catalog.database import open_catalog
from tagger.catalog.files.metadata import store_sidecar_metadata
from tagger.immich import account, tags
from tagger.media.sidecars import read_sidecars
from tests.support.catalogs import photo
from tests.support.cli import json_records, tagger, write_settings
from tests.support.fake_immich import tags_in, xmp
from tests.support.immich import User, export
from tests.support.library import sql

RUNNING, WALKING, JUMPING = "Actions/running", "Actions/walking", "Actions/jumping"


def test_uploads_get_their_tags_and_keep_their_own_keywords(user):
    user.upload(photo("a.jpg", running=0.9, jumping=0.8), photo("c.jpg"), keywords=["Family/Emma"])
    user.upload(photo("b.jpg", riding_horse=0.9))
    user.scanned("elsewhere", photo("local.jpg", running=0.9))
    user.set_up_tagger("[actions]\nriding_horse.keyword = 'Reiten & <so>'")
    said = export().stderr
    assert user.tags() == {
        "a.jpg": {RUNNING, JUMPING, "Family/Emma"},
        "b.jpg": {"Actions/Reiten & <so>"},
        "c.jpg": {"Family/Emma"},
    }
    assert "Tags: 3 added, 0 unchanged." in said
    assert "not in Immich" in said
    assert "Tags: 3 unchanged." in export().stderr


def test_verdicts_follow_and_what_the_user_did_in_immich_stays(user):
    a, b, c, d = user.upload(
        photo("a.jpg", running=0.9, jumping=0.9),
        photo("b.jpg", running=0.9),
        photo("c.jpg", running=0.9),
        photo("d.jpg", running=0.9),
    )
    user.set_tag("c.jpg", RUNNING)  # before tagger does
    user.set_tag("d.jpg", RUNNING)
    export()
    user.set_tag("b.jpg", RUNNING, "DELETE")
    user.set_tag("d.jpg", RUNNING, "DELETE")
    user.set_tag("b.jpg", WALKING)
    tagger("reject", "running", a, c)
    tagger("reject", "jumping", a)
    tagger("confirm", "walking", a)
    said = export().stderr
    assert user.tags() == {"a.jpg": {WALKING}, "b.jpg": {WALKING}, "c.jpg": {RUNNING}}
    assert "1 added, 2 removed, 0 unchanged, 2 left out as removed in Immich" in said

    export("--remove")
    assert user.tags() == {"b.jpg": {WALKING}, "c.jpg": {RUNNING}}
    tagger("confirm", "running", a, b, d)
    export()
    assert user.tags() == {"a.jpg": {RUNNING, WALKING}, "b.jpg": {WALKING}, "c.jpg": {RUNNING}}


def test_filters_limit_an_export_and_a_removal_and_a_dry_run_changes_nothing(user):
    a, _ = user.upload(photo("a.jpg", running=0.9), photo("b.jpg", walking=0.9))
    assert [it.partition(":")[0] for it in export("--dry-run").lines] == [
        f"add {RUNNING}",
        f"add {WALKING}",
    ]
    assert user.call("GET", "/tags") == []
    export("--action", "running")
    assert user.tags() == {"a.jpg": {RUNNING}}
    export()
    assert len(export("--remove", "--dry-run").lines) == 2
    export("--remove", "--action", "walking")
    assert user.tags() == {"a.jpg": {RUNNING}}
    tagger("forget", "--purge", a)
    export("--remove")
    assert user.tags() == {}


def test_a_new_keyword_root_moves_the_tags(user):
    user.upload(photo("a.jpg", running=0.9))
    export()
    settings = f'keyword_root = "Aktivitäten"\n[immich]\nurl = "{user.server.url}"'
    write_settings(settings)
    export()
    assert user.tags() == {"a.jpg": {"Aktivitäten/running"}}


def test_a_partners_photos_are_left_alone_unless_their_key_is_given_too(server, user, tmp_path):
    partner = User(server, tmp_path / "partner", "Ben")
    server.share(partner.id, user.id)
    user.upload(photo("a.jpg", running=0.9))
    partner.upload(photo("b.jpg", running=0.9))
    export()
    export("--album", "Runs", "--action", "running")
    assert (partner.tags(), user.albums()) == ({}, {"Runs": {"a.jpg"}})
    user.set_up_tagger(keys=[f"{user.key}  # Anna", "", f"{partner.key}  # Ben"])
    export()
    assert (user.tags(), partner.tags()) == ({"a.jpg": {RUNNING}}, {"b.jpg": {RUNNING}})


def test_an_external_library_is_found_by_its_paths(user):
    user.scanned("library/2023", photo("a.jpg", running=0.9))
    (b,) = user.scanned("library/2024/Zürich", photo("b.jpg", walking=0.9))
    user.add_library("library")
    assert f"is {user.home / 'library'}, for 2 assets" in export("--check").stdout
    export()
    assert user.tags() == {"a.jpg": {RUNNING}, "b.jpg": {WALKING}}
    assert b"Actions/walking" in b.with_name("b.jpg.xmp").read_bytes()


def test_tags_that_immich_writes_into_a_sidecar_are_not_read_as_the_users_keywords(user):
    entries = (photo(f"{name}.jpg", running=0.9) for name in ("sent", "own", "typed"))
    paths = user.scanned("library", *entries, keywords=["Trip"])
    user.add_library("library")
    user.set_tag("own.jpg", RUNNING)
    user.set_tag("typed.jpg", "Sport/running")
    export()
    with open_catalog() as catalog, catalog.write() as connection:
        for path in paths:
            assert RUNNING in tags_in(path.with_name(f"{path.name}.xmp").read_bytes())
            ((id,),) = sql("SELECT id FROM files WHERE path = ?", bytes(path))
            store_sidecar_metadata(connection, id, read_sidecars(path, [f"{path.name}.xmp"]))
    assert {Path(it["path"]).name: set(it["keywords"]) for it in json_records()} == {
        "sent.jpg": {"Trip"},
        "own.jpg": {"Trip", "Actions", "running"},
        "typed.jpg": {"Trip", "Sport", "running"},
    }


def test_a_copy_of_a_library_needs_its_path_and_a_namesake_is_no_match(user):
    user.scanned("library", photo("a.jpg", running=0.9), photo("b.jpg", running=0.9))
    user.add_library("library")
    tagger("forget", user.home / "library")
    a, b = user.scanned("copy", photo("a.jpg", running=0.9), photo("b.jpg", running=0.9))
    with closing(sqlite3.connect(os.environ["TAGGER_CATALOG"])) as database, database:
        database.execute("UPDATE files SET mtime_ns = 0, size = size + (path = ?)", [bytes(b)])
    assert "Nothing matches" in export("--check", exit_code=1).stderr
    theirs = user.call("GET", f"/assets/{user.assets['a.jpg']}")["originalPath"].rpartition("/")[0]
    user.set_up_tagger(f"paths = {{ '{theirs}/' = '{a.parent}' }}")
    export()
    assert user.tags() == {"a.jpg": {RUNNING}}


def test_a_read_only_library_is_tried_on_a_few_photos_and_gets_albums(user):
    names = [f"{number}.jpg" for number in range(5)]
    user.scanned("library/locked", *(photo(name, running=0.9) for name in names))
    user.scanned("library/open", *(photo(f"open {name}", running=0.9) for name in names))
    (locked := user.home / "library" / "locked").chmod(0o555)
    user.add_library("library")
    for summary in ("Tags: 5 added, 0 unchanged.", "Tags: 5 unchanged."):
        said = export().stderr
        assert summary in said
        assert "0.jpg and 4 more: Immich does not keep" in said
        assert "Albums work there" in said
    assert set(user.tags()) == {f"open {name}" for name in names}
    assert export("--dry-run").lines == []
    export("--album", "Runs", "--action", "running")
    assert len(user.albums()["Runs"]) == 10

    locked.chmod(0o755)
    assert "does not keep" not in export("--refresh").stderr
    assert len(user.tags()) == 10


def test_keywords_that_immich_has_not_read_from_a_sidecar_are_not_written_over(user):
    (a,) = user.scanned("library", photo("a.jpg", running=0.9))
    user.add_library("library")
    (sidecar := a.with_name("a.jpg.xmp")).write_bytes(xmp(["Places/Tirol"]))
    assert "Discover" in export().stderr
    assert (user.tags(), tags_in(sidecar.read_bytes())) == ({}, {"Places/Tirol"})
    user.server.read_sidecars()
    user.server.wait_until_idle()
    export()
    assert user.tags() == {"a.jpg": {RUNNING, "Places/Tirol"}}
    assert tags_in(sidecar.read_bytes()) == {RUNNING, "Places/Tirol"}


def test_the_sidecar_of_a_copy_holds_no_upload_back(user):
    (a,) = user.upload(photo("a.jpg", running=0.9))
    a.with_name("a.jpg.xmp").write_bytes(xmp(["Places/Tirol"]))
    export()
    assert user.tags() == {"a.jpg": {RUNNING}}


def test_photos_in_the_bin_and_hidden_ones_are_left_alone(user):
    user.upload(*(photo(f"{name}.jpg", running=0.9) for name in ("binned", "hidden", "archive")))
    user.call("DELETE", "/assets", {"ids": [user.assets["binned.jpg"]]})
    for name in ("hidden", "archive"):
        user.call("PUT", "/assets", {"ids": [user.assets[f"{name}.jpg"]], "visibility": name})
    export()
    assert user.tags() == {"archive.jpg": {RUNNING}}


def test_tags_wait_until_immich_has_read_an_upload(fake, user, monkeypatch):
    fake.is_paused = True
    user.upload(photo("a.jpg", running=0.9), keywords=["Family/Emma"])
    monkeypatch.setattr(account, "THUMBNAIL_WAIT", timedelta(0))
    assert "yet to read them: 1 file" in export().stderr
    assert fake.writes == []
    fake.is_paused = False
    fake.wait_until_idle()
    fake.assets[user.assets["a.jpg"]]["thumbhash"] = None  # It may never get one.
    export()
    assert user.tags() == {"a.jpg": {RUNNING, "Family/Emma"}}


@pytest.mark.parametrize("lost", [1, 4])
def test_changes_that_immich_loses_are_repaired(fake, user, lost):
    paths = user.upload(photo("a.jpg", running=0.9), photo("b.jpg", running=0.9))
    fake.changes_to_lose = lost
    export()
    assert user.tags() == {"a.jpg": {RUNNING}, "b.jpg": {RUNNING}}
    tagger("reject", "running", *paths)
    fake.changes_to_lose = lost
    export()
    assert user.tags() == {}


def test_a_server_whose_jobs_lag_is_not_waited_for_nor_sent_the_same_again(fake, user, monkeypatch):
    user.upload(photo("a.jpg", running=0.9))
    monkeypatch.setattr(tags, "PATIENCE_SECONDS", 0.05)
    fake.is_paused = True
    assert "still at work" in export().stderr
    fake.requests.clear()
    assert "still at work" in export().stderr
    fake.is_paused = False
    fake.wait_until_idle()
    assert "still at work" not in export().stderr
    assert fake.writes == []


def test_a_file_is_hashed_once_even_if_it_moves_and_only_if_an_upload_has_its_size(user):
    (a,) = user.upload(photo("a.jpg", running=0.9))
    user.scanned("other", photo("b.jpg"), keywords=["long enough to change its size"])
    with mock.patch("hashlib.file_digest", wraps=hashlib.file_digest) as hashing:
        export("--check")
        with closing(sqlite3.connect(os.environ["TAGGER_CATALOG"])) as database, database:
            moved = bytes(a.rename(a.with_name("moved.jpg")))
            database.execute("UPDATE files SET path = ? WHERE path = ?", [moved, bytes(a)])
        export()
    assert hashing.call_count == 1
    assert user.tags() == {"a.jpg": {RUNNING}}
