"""A real Dask scheduler and workers, on loopback."""

import json
import os
import socket
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support.cli import json_records, tagger
from tests.support.library import (
    eventually,
    failures,
    put,
    put_video,
    scan,
    sql,
    status,
    with_site_module,
)

OLDER_VERSION = "import tagger.vision.version as it; it.VISION_VERSION = 'older'"


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self._start(
            "scheduler",
            "--port",
            "0",
            "--scheduler-file",
            file,
            "--dashboard-address",
            "127.0.0.1:0",
        )
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, environment=()):
        options = "--nthreads 1 --no-nanny --memory-limit 0 --dashboard-address 127.0.0.1:0"
        return self._start("worker", self.address, *options.split(), environment=environment)

    def _start(self, *arguments, environment=()):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        with (self.folder / f"dask {len(self.processes)}.log").open("wb") as log:
            environment = os.environ | dict(environment)
            process = psutil.Popen(command, stderr=log, env=environment, cwd=self.folder)
        self.processes.append(process)
        return process


@pytest.fixture
def dask(tmp_path):
    cluster = Dask(tmp_path)
    yield cluster
    for process in cluster.processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_catalog_of_a_local_scan(dask, tmp_path, start):
    photos = tmp_path / "Photos"
    for number in range(40):
        put(photos / f"{number}.jpg", number)
    put(photos / "copy.jpg", 0)
    put(photos / "empty.jpg", b"")
    put_video(photos / "clip.mkv", 2)
    status()

    dask.add_worker(with_site_module(tmp_path / "older", OLDER_VERSION))
    refused = tagger("scan", photos / "0.jpg", "--cluster", dask.address)
    assert refused.exit_code == 1
    assert "Refused the worker" in refused.stderr
    assert "older" in refused.stderr
    assert json_records() == []

    doomed, _ = dask.add_worker(), dask.add_worker()
    log = tmp_path / "dask 0.log"
    eventually(lambda: log.read_text().count("Register worker") == 3)
    running = start("scan", photos, "--cluster", dask.address)
    running.until(lambda: sql("SELECT count(*) > 2 FROM pictures") == [(1,)])
    doomed.kill()
    assert status()["counts"]["waiting"] > 0
    assert running.process.wait(300) == 0, running.log
    assert "Traceback" not in running.log

    on_cluster = json_records("--sort", "path"), failures()
    os.environ["TAGGER_CATALOG"] = str(tmp_path / "local.sqlite")
    scan(photos)
    assert on_cluster == (json_records("--sort", "path"), failures())

    for number in range(40, 80):
        put(photos / f"{number}.jpg", number)
    running = start("scan", photos, "--cluster", dask.address)
    running.until(lambda: sql("SELECT count(*) > 42 FROM pictures") == [(1,)])
    dask.processes[0].kill()
    assert running.process.wait(300) == 1
    assert "the scheduler has gone" in running.log
    assert "distributed" not in running.log
    assert list(failures()) == ["empty.jpg"]


def test_an_address_without_a_scheduler_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr("tagger.library.workers.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        result = tagger("scan", tmp_path, "--cluster", address)
    assert result.exit_code == 1
    assert f"{address}: cannot reach a Dask scheduler" in result.stderr
