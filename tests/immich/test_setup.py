import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tagger.immich import client
from tagger.immich.keys import KEY_VARIABLE, key_path
from tests.support.catalogs import photo
from tests.support.cli import COMMAND, tagger, write_settings
from tests.support.fake_immich import FakeImmich
from tests.support.immich import NEEDED, export
from tests.support.library import eventually


def test_the_check_names_the_server_the_matches_and_each_missing_permission(user):
    user.upload(photo("a.jpg", running=0.9), photo("stray.jpg"))
    user.scanned("elsewhere", photo("local.jpg"))
    tagger("forget", user.home / "uploads" / "stray.jpg")
    said = export("--check").stdout
    for fact in ("Immich 3.", "Anna, with 2 assets", "1 match no file", "1 of 2 match an asset"):
        assert fact in said
    assert (user.tags(), user.albums()) == ({}, {})

    for granted in (NEEDED[:2], NEEDED[2:3]):
        user.set_up_tagger(keys=[user.server.add_key(user.id, granted)])
        said = export("--check", exit_code=1).stderr
        assert [it for it in NEEDED if it not in said] == granted


def test_a_missing_permission_stops_only_its_own_part(user):
    user.upload(photo("a.jpg", running=0.9))
    key = user.server.add_key(user.id, set(NEEDED) - {"tag.asset"})
    user.set_up_tagger("albums.Runs.action = 'running'", keys=[key])
    assert "lacks tag.asset" in export(exit_code=1).stderr
    assert (user.tags(), user.albums()) == ({}, {"Runs": {"a.jpg"}})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_key_is_read_as_any_editor_saves_it(fake, user, encoding):
    user.upload(photo("a.jpg"))
    key_path().write_bytes(f'# Für tagger\r\n "{user.key}" \r\n'.encode(encoding))
    export("--check")


def test_the_key_is_in_no_output_and_not_in_the_catalog(fake, user, monkeypatch):
    user.upload(photo("a.jpg", running=0.9))
    key_path().unlink()
    results = [export(exit_code=1)]
    assert str(key_path()) in results[0].stderr
    monkeypatch.setenv(KEY_VARIABLE, user.key)
    results += export(), export("--check")
    for status in (400, 401, 502):
        echo = status, {"message": f"x-api-key: {user.key}"}, {}
        fake.intercept = lambda _, path, echo=echo: None if "version" in path else echo
        results.append(export(exit_code=1))
        assert "(the key)" in results[-1].stderr
    for slip in (f"key = '{user.key}'", f"url = '{user.key}'", f"url = 'http://{user.key}@nas'"):
        write_settings(f"[immich]\n{slip}")
        results.append(tagger("export", "immich"))
        assert results[-1].exit_code
    assert not any(user.key in it.stdout + it.stderr for it in results)
    for file in Path(os.environ["TAGGER_CATALOG"]).parent.glob("catalog*"):
        assert user.key.encode() not in file.read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a terminal to type into")
def test_the_check_asks_for_the_key_unseen_and_keeps_it_private(fake, user):
    import pty

    user.upload(photo("a.jpg"))
    key_path().unlink()
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command, screen = [*COMMAND, "export", "immich", "--check"], bytearray()

    def shows(text):
        eventually(lambda: screen.extend(os.read(ours, 4096)) or text in screen)

    with subprocess.Popen(command, start_new_session=True, **streams):
        os.close(theirs)
        shows(b"(not shown): ")
        os.write(ours, f"{user.key}\n".encode())
        shows(b"1 of 1 match")
    os.close(ours)
    assert user.key.encode() not in screen
    assert (key_path().read_text().strip(), key_path().stat().st_mode & 0o77) == (user.key, 0)


def test_the_key_follows_no_redirect_and_passes_no_proxy(fake, user, monkeypatch):
    user.upload(photo("a.jpg"))
    other = FakeImmich()
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    monkeypatch.setenv("no_proxy", "")
    moved = 307, None, {"location": f"{other.url}/api/api-keys/me"}
    fake.intercept = lambda _, path: None if "version" in path else moved
    assert "follows no redirect" in export(exit_code=1).stderr
    other.stop()
    assert other.requests == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("A login page", "is not Immich's"), ({"major": 1, "minor": 138, "patch": 0}, "needs 2.0")],
)
def test_no_key_is_sent_where_no_recent_immich_answers(fake, user, answer, cause):
    user.upload(photo("a.jpg"))
    fake.requests.clear()
    fake.version = answer
    assert cause in export("--check", exit_code=1).stderr
    assert fake.requests == [("GET", "/api/server/version")]


def test_a_slow_server_is_given_up_on(fake, user, monkeypatch):
    user.upload(photo("a.jpg"))
    monkeypatch.setattr(client, "TIMEOUT", 0.05)
    fake.intercept = lambda *_: time.sleep(0.5)
    assert "took too long" in export(exit_code=1).stderr
