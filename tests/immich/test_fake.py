"""The fake against Immich 3.1.0: its recorded answers, and the ways in which it loses tags."""

import json
import re
from unittest import mock

import pytest

from tests.support.catalogs import photo
from tests.support.fake_immich import ROUTES, xmp

ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
EXACT = ("success", "error", "count", "message", "nextPage", "value", "albumName", "permissions")


@pytest.fixture
def recorded(data):
    """By their notes, in order."""
    lines = (data.parent / "immich-exchanges.jsonl").read_text("utf-8").splitlines()
    return {it["note"]: it for it in map(json.loads, lines)}


def set_up_as_recorded(fake, recorded):
    """Returns each caller's key."""
    me = fake.add_user("Me", recorded["user"]["response"]["id"])
    fields = fake.assets.pop(fake.add_asset(me, "/any.jpg", 0)).keys()
    for exchange in recorded.values():
        if "/search/" in exchange["path"] and exchange["status"] == 200:
            for row in exchange["response"]["assets"]["items"]:
                known = {it: row[it] for it in (fields - {"exifInfo"}) | {"originalFileName"}}
                fake.add_asset(row["ownerId"], row["originalPath"], 1, **known)
    for note in ("untag assets", "bulk tag on a read-only library"):
        for id in set(ID.findall(json.dumps(recorded[note]["request"]))) - fake.assets.keys():
            if not id.startswith("0000"):
                fake.add_asset(me, f"/{id}.jpg", 1, id=id, fileCreatedAt="2000-01-01T00:00:00.000Z")
    return {
        "no key": None,
        "bad key": "wrong",
        "restricted key": fake.add_key(me, recorded["own key"]["response"]["permissions"]),
        "key with only asset.read": fake.add_key(me, ["asset.read"]),
    } | dict.fromkeys(("key with all", "login session"), fake.add_key(me, ["all"]))


def with_own_ids(document, ids):
    return json.loads(ID.sub(lambda id: ids.get(id[0], id[0]), json.dumps(document)))


def made_in_the_recording(tags):
    """The recorded account had other tags before."""
    return sorted((it for it in tags if "Sport" in it["value"]), key=lambda it: it["value"])


def assert_agrees(ours, real, where):
    """The fake may say less. What it says has Immich's name and type, and its value if `EXACT`."""
    assert type(ours) is type(real) or None in (ours, real), where
    if isinstance(ours, dict):
        for name in ours:
            assert name in real, (where, name)
            assert name not in EXACT or ours[name] == real[name], (where, name)
            assert_agrees(ours[name], real[name], (where, name))
    elif isinstance(ours, list):
        assert bool(ours) == bool(real), where
        for pair in zip(ours, real, strict=False):
            assert_agrees(*pair, where)


def test_the_fake_answers_as_the_real_server_did(fake, recorded):
    keys, ids, compared = set_up_as_recorded(fake, recorded), {}, 0
    for note, it in recorded.items():
        bare = it["path"].partition("?")[0]
        if not any(it["method"] == verb and path.fullmatch(bare) for verb, path, *_ in ROUTES):
            continue
        real = it["response"]
        if note == "listing: a partner's asset":
            fake.share(real["assets"]["items"][0]["ownerId"], recorded["user"]["response"]["id"])
        elif note == "edits":
            fake.edits[real["assetId"]] = real["edits"]
        path, body = with_own_ids([it["path"], it["request"]], ids)
        status, ours = fake.answer(it["method"], path, keys[it["caller"]], body)
        fake.wait_until_idle()
        assert status == it["status"], note
        if note == "list tags":
            ours, real = made_in_the_recording(ours), made_in_the_recording(real)
        elif note == "one asset, with tags":
            ours, real = (it | {"tags": made_in_the_recording(it["tags"])} for it in (ours, real))
        assert_agrees(ours, real, note)
        if note in ("make tags", "create album", "create a person"):
            made = zip(ours, real, strict=True) if note == "make tags" else [(ours, real)]
            ids |= {theirs["id"]: own["id"] for own, theirs in made}
        elif "/search/" in path and status == 200:
            listed = ([row["id"] for row in answer["assets"]["items"]] for answer in (ours, real))
            assert next(listed) == next(listed), note
        compared += 1
    assert compared >= 50


def test_a_tag_in_a_read_only_library_is_accepted_and_then_lost(user):
    user.scanned("library", photo("a.jpg"), keywords=["Own"])
    (user.home / "library").chmod(0o555)
    user.add_library("library")
    user.set_tag("a.jpg", "New")
    assert user.tags() == {"a.jpg": {"Own"}}


def test_a_tag_overwrites_keywords_that_were_not_read_from_a_sidecar(user):
    (a,) = user.scanned("library", photo("a.jpg"))
    user.add_library("library")
    a.with_name("a.jpg.xmp").write_bytes(xmp(["Own"]))
    user.set_tag("a.jpg", "New")
    assert user.tags() == {"a.jpg": {"New"}}
    assert b"Own" not in a.with_name("a.jpg.xmp").read_bytes()


def test_the_fake_loses_a_quick_second_change_and_the_keywords_of_an_unread_upload(fake, user):
    user.upload(photo("quick.jpg"))
    (path,) = user.scanned("uploads", photo("early.jpg"), keywords=["Own"])
    first, second = (it["id"] for it in user.call("PUT", "/tags", {"tags": ["First", "Second"]}))
    with mock.patch.object(fake, "_work"):  # No job runs between these, however slow the machine.
        user.assets["early.jpg"] = fake.upload(user.id, path)
        for name, tag in (("early.jpg", first), ("quick.jpg", first), ("quick.jpg", second)):
            user.call("PUT", f"/tags/{tag}/assets", {"ids": [user.assets[name]]})
    assert user.tags() == {"quick.jpg": {"First"}, "early.jpg": {"First"}}
