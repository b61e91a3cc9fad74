"""Fetching and preparing the networks, against a hub of our own on loopback."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tagger.vision.published import DINOV2, SIGLIP, WEIGHTS_FILE, fetch
from tests.support.cli import COMMAND, json_records
from tests.support.console import OWN_CONSOLE, press_ctrl_c
from tests.support.library import eventually, put
from tests.support.pictures import astronaut


@pytest.fixture(scope="module")
def published():
    return {each: fetch(each) for each in (DINOV2, SIGLIP)}


@pytest.fixture(autouse=True)
def free_the_disk(tmp_path):
    yield
    shutil.rmtree(tmp_path)


@pytest.fixture
def hub(published):
    pinned = {each.url.removeprefix("https://huggingface.co"): each for each in published}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if not (network := pinned.get(self.path)):
                return self.send_error(404)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.send_response(206 if start else 200)
            self.send_header("X-Repo-Commit", network.revision)
            self.send_header("ETag", f'"{network.sha256}"')
            self.send_header("Content-Length", str(published[network].stat().st_size - start))
            self.end_headers()
            return start

        def do_GET(self):
            if (start := self.do_HEAD()) is None:
                return
            server.downloads += 1
            with published[pinned[self.path]].open("rb") as file, suppress(ConnectionError):
                start += self.connection.sendfile(file, start, 30_000_000)
                server.halfway.set()
                server.proceed.wait(60)
                self.connection.sendfile(file, start)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.downloads = 0
        server.halfway, server.proceed = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.proceed.set()
        server.shutdown()


@pytest.fixture
def scan(tmp_path):
    """Starts a scan on a machine that has never run tagger."""
    astronaut().save(tmp_path / "astronaut.jpg")

    def start(port, *options, before=()):
        fresh = {
            "TAGGER_CACHE": str(tmp_path / "cache"),
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_CACHE": str(tmp_path / "hub" / "files"),
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HUB_ETAG_TIMEOUT": "20",
        }
        command = [*COMMAND, *before, "scan", *options, tmp_path / "astronaut.jpg"]
        return subprocess.Popen(
            command,
            env=os.environ | fresh,
            stderr=subprocess.PIPE,
            text=True,
            creationflags=OWN_CONSOLE,
        )

    return start


@pytest.fixture
def no_hub():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield deaf.getsockname()[1]


def finished(process):
    said = process.communicate(timeout=240)[1]
    assert "Traceback" not in said
    return process.returncode, said


def test_two_first_runs_at_once_download_each_network_once(hub, scan, tmp_path):
    hub.proceed.set()
    other_catalog = ("--catalog", tmp_path / "other.sqlite")
    both = scan(hub.server_port), scan(hub.server_port, before=other_catalog)
    assert [finished(each)[0] for each in both] == [0, 0]
    assert hub.downloads == 2
    assert len(json_records()[0]["people"]) == 1


def test_an_interrupted_download_leaves_nothing_behind(hub, scan, tmp_path):
    for interrupt in (press_ctrl_c, subprocess.Popen.kill):
        hub.halfway.clear()
        process = scan(hub.server_port)
        assert hub.halfway.wait(120)
        interrupt(process)
        assert "goes on" not in finished(process)[1]
        eventually(lambda: not [it for it in (tmp_path / "hub").rglob("*") if it.is_file()], 10)
    hub.proceed.set()
    assert finished(scan(hub.server_port))[0] == 0
    assert len(json_records()[0]["people"]) == 1


def test_what_the_hubs_client_stranded_is_removed_unless_it_is_still_written(
    published, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--facebook--dinov2-small"
    put(repository / "snapshots" / DINOV2.revision / WEIGHTS_FILE, published[DINOV2].read_bytes())
    old, new = (put(repository / f"blobs/{DINOV2.sha256}.{it}.incomplete", b"x") for it in "12")
    os.utime(old, (0, 0))
    fetch(DINOV2)
    assert (old.exists(), new.exists()) == (False, True)


def test_with_no_network_the_error_says_how_to_supply_a_folder(scan, no_hub, published, tmp_path):
    code, said = finished(scan(no_hub))
    assert code == 1
    assert "--weights FOLDER" in said and "FOLDER/dinov2-small/model.safetensors" in said

    supplied = tmp_path / "weights" / "dinov2-small" / "model.safetensors"
    supplied.parent.mkdir(parents=True)
    supplied.write_bytes(published[DINOV2].read_bytes()[:1_000_000])
    code, said = finished(scan(no_hub, "--weights", tmp_path / "weights"))
    assert code == 1
    assert f"{supplied}: damaged" in said

    supplied.unlink()
    for network, path in published.items():
        (tmp_path / "weights" / network.name).mkdir(exist_ok=True)
        (tmp_path / "weights" / network.name / WEIGHTS_FILE).symlink_to(path)
    assert finished(scan(no_hub, "--weights", tmp_path / "weights"))[0] == 0
    assert len(json_records()[0]["people"]) == 1
