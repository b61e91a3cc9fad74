import os
import signal
import socket
import subprocess
import sys

import httpx
import psutil
import pytest

from tagger.media.opening import open_media
from tests.support.catalogs import photo, video
from tests.support.cli import COMMAND, found, tagger
from tests.support.library import eventually
from tests.support.pages import client_of, ids_by_name, on_disk
from tests.support.videos import paint

READS = ["", "photos", "static/main.js", "api/home", "api/shots/SHOT", "media/SHOT/tile"]
NO_SHOT = "0" * 32


@pytest.fixture(autouse=True)
def shot(library):
    """The id of the library's one photo."""
    on_disk(library, photo("a.jpg", running=0.9))
    return open_media(library / "a.jpg").identity.hex()


@pytest.fixture
def rejection(shot):
    return {"verdict": "reject", "action": "running", "shots": [shot]}


def test_nothing_is_served_or_changed_without_the_token(client, shot, rejection):
    root = client.base_url.join("/")
    token = client.base_url.path.strip("/")
    for path in (it.replace("SHOT", shot) for it in READS):
        assert client.get(path).status_code == 200
        for prefix in ("", f"{token[:-1]}/", f"{token}x/", "é/"):
            assert client.get(f"{root}{prefix}{path}").status_code == 403
    assert client.post(f"{root}api/verdicts", json=rejection).status_code == 403
    assert found("--action", "running") == ["a.jpg"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("photos.example", 403),
        ("127.0.0.1.example", 403),
        ("localhost.example:8742", 403),
        ("", 403),
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
    ],
)
def test_only_loopback_names_are_answered_on_any_port_of_a_tunnel(client, host, status):
    del client.headers["Origin"]
    assert client.get("api/home", headers={"Host": host}).status_code == status


def test_another_site_can_neither_read_nor_judge(client, rejection):
    own = client.headers.pop("Origin")
    for origin in ("https://photos.example", "null", "http://127.0.0.1:1"):
        headers = {"Origin": origin}
        assert client.get("api/home", headers=headers).status_code == 403
        assert client.post("api/verdicts", json=rejection, headers=headers).status_code == 403
    assert client.post("api/verdicts", json=rejection).status_code == 403
    assert found("--action", "running") == ["a.jpg"]

    assert client.post("api/verdicts", json=rejection, headers={"Origin": own}).status_code == 200
    assert found("--action", "running") == []


def test_browsers_are_told_to_load_nothing_from_elsewhere_and_to_allow_no_framing(client):
    policy = client.get("").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy


@pytest.mark.parametrize(
    "path",
    [f"media/{NO_SHOT}/tile", f"media/{NO_SHOT}/video", f"media/{10**30}/tile", "media/SHOT/video",
     "media/SHOT/original", "media/a.jpg/tile", "static/..%2Fapp.py", f"api/shots/{NO_SHOT}",
     "api/shots?like=/etc/hostname", "downloads/0"],
)  # fmt: skip
def test_only_catalogued_files_are_served_and_only_by_id(client, shot, path):
    assert client.get(path.replace("SHOT", shot)).status_code == 404


def test_a_file_put_in_a_catalogued_ones_place_is_not_served(client, library, tmp_path):
    paint(library / "clip.mp4", 1)
    on_disk(library, video("clip.mp4"))
    clip = ids_by_name(client)["clip.mp4"]
    assert client.get(f"media/{clip}/video").content == (library / "clip.mp4").read_bytes()

    paint(tmp_path / "private.mp4", 2)
    (library / "clip.mp4").unlink()
    (library / "clip.mp4").symlink_to(tmp_path / "private.mp4")
    for path in (f"media/{clip}/video", f"media/{clip}/tile"):
        answer = client.get(path)
        assert answer.status_code == 409
        assert "has changed since it was scanned" in answer.text


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("api/shots?action=runing", "Did you mean running"),
        ("api/shots?after=yesterday", "must be a date"),
        ("api/shots?colour=red", "no filter 'colour'"),
        ("api/shots?size=all", "size must be a number"),
        ("api/shots?cursor=[1]", "cursor"),
        ("media/SHOT/tile?time=nan", "number of seconds"),
    ],
)
def test_a_bad_address_gets_its_cause(client, shot, path, cause):
    answer = client.get(path.replace("SHOT", shot))
    assert (answer.status_code, cause in answer.text) == (400, True)


def test_a_verdict_on_a_person_who_is_no_longer_there_is_not_stored(client, shot, rejection):
    elsewhere = rejection | {"person": 0, "box": [0, 0, 0.1, 0.1]}
    assert client.post("api/verdicts", json=elsewhere).json()["missing"] == [shot]
    assert found("--action", "running") == ["a.jpg"]


def test_a_bad_or_huge_request_changes_nothing(client, rejection):
    for body in ({"shots": "all"}, {"verdict": "maybe"}, {"action": "flying"}, {"person": 7}):
        assert client.post("api/verdicts", json=rejection | body).status_code == 400
    answer = client.post("api/verdicts", json=rejection | {"shots": [NO_SHOT, "é"]})
    assert answer.json()["missing"] == [NO_SHOT, "é"]
    assert client.post("api/verdicts", content=b"{").status_code == 400
    assert client.post("api/verdicts", content=b" " * 1_000_001).status_code == 413
    assert client.post("api/undo", json={"step": "5"}).status_code == 400
    assert found("--action", "running") == ["a.jpg"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script and signals")
def test_browse_listens_on_loopback_with_a_fresh_token_that_no_command_line_shows(
    tmp_path, address
):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o700)
    command = [*COMMAND, "browse", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, env=os.environ | {"BROWSER": str(browser)}, **pipes) as process:
        try:
            printed = process.stdout.readline().strip()
            token = httpx.URL(printed).path
            assert token != httpx.URL(address).path
            listening = [it for it in process.net_connections() if it.status == "LISTEN"]
            assert [it.laddr.ip for it in listening] == ["127.0.0.1"]

            one_time = eventually(lambda: opened.exists() and opened.read_text().strip())
            assert token.strip("/") not in one_time
            with client_of(printed) as client:
                assert client.get(one_time, follow_redirects=True).url == printed
                assert client.get(one_time).status_code == 403
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
        assert process.wait(60) == 0


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = tagger("browse", "--no-open", "--port", port)
    assert result.exit_code == 1
    assert f"port {port}: it is in use" in result.stderr
