"""A real Dask scheduler and workers, on loopback."""

import json
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from unittest import mock

import psutil
import pytest

from tests.support.cli import found, json_records, tagger
from tests.support.library import (
    FAULTY_DECODER,
    PROGRAM_FAULTS,
    eventually,
    failures,
    has_ended,
    in_namespace,
    jpeg,
    listed,
    put,
    put_video,
    scan,
    sql,
    status,
    with_site_module,
)
from tests.support.sidecars import xmp

OLDER_VERSION = "import tagger.vision.version as it; it.VISION_VERSION = 'older'"
RATED = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="%d"/></rdf:RDF></x:xmpmeta>"""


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

    def add_worker(self, environment=(), prefix=()):
        options = "--nthreads 1 --no-nanny --memory-limit 0 --dashboard-address 127.0.0.1:0"
        return self._start(
            "worker", self.address, *options.split(), environment=environment, prefix=prefix
        )

    def _start(self, *arguments, environment=(), prefix=()):
        command = [
            *prefix,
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


def test_a_worker_that_sees_the_files_reads_them_itself_videos_too(dask, library, tmp_path, start):
    put(library / "known.jpg", 0)
    put(library / "new.jpg", 10)
    put_video(library / "clip.mkv", 2)
    dask.add_worker()
    # With no interpreter to start, a local worker would end the scan.
    only_samples = """
import sys
sys.executable = None
def on_event(event, arguments):
    caller = event == "open" and str(arguments[0]).endswith((".jpg", ".mkv")) and sys._getframe(1)
    assert not caller or caller.f_code.co_name == "fingerprint"
sys.addaudithook(on_event)
"""
    with mock.patch.dict(os.environ, with_site_module(tmp_path / "site", only_samples)):
        running = start("scan", library, "--cluster", dask.address)
    assert running.process.wait(300) == 0, running.log
    assert "2 analysed, 1 already known by content" in running.log


def test_a_worker_with_other_files_at_those_paths_is_sent_the_right_ones(dask, library, tmp_path):
    size = max(len(jpeg(10)), len(jpeg(11)))
    put(library / "decoy.jpg", jpeg(10).ljust(size, b"\0"))
    put(library / "same.jpg", 12)
    sidecar = put(library / "same.jpg.xmp", RATED % 2)
    mirror = shutil.copytree(library, tmp_path / "mirror")
    shutil.copystat(library / "decoy.jpg", put(mirror / "decoy.jpg", jpeg(11).ljust(size, b"\0")))
    put(sidecar, RATED % 5 + b"\n")
    put(library / "absent.jpg", 13)
    put(library / "turned.jpg", 15)
    put(
        library / "turned.xmp", xmp("", 'xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="6"')
    )
    put(library / "cut.jpg", jpeg(14)[:9000])
    put_video(library / "absent.mkv", 2)
    dask.add_worker(prefix=in_namespace('mount --bind "$1" "$2"', mirror, library))
    scan(library, cluster=dask.address)
    assert listed(library) == {
        "decoy.jpg": 10,
        "same.jpg": 12,
        "absent.jpg": 13,
        "absent.mkv": 320,
        "turned.jpg": 0,
    }
    assert (found("--rating", 5), list(failures())) == (["same.jpg"], ["cut.jpg"])


def test_crashes_and_faults_on_a_cluster_cost_one_file_and_leave_no_process(
    dask, library, tmp_path, start
):
    put(library / "a.jpg", 0)
    put(library / "crash.jpg", 1)
    put(library / "unlucky.jpg", 2)
    faulty = with_site_module(tmp_path / "site", FAULTY_DECODER + PROGRAM_FAULTS)
    worker = dask.add_worker(faulty | {"FAILS_IN": "_open"})
    result = tagger("scan", library, "--cluster", dask.address)
    assert "For 1 of them the fault is tagger's" in result.stderr
    assert listed(library) == {"a.jpg": 0}
    assert failures() == {
        "crash.jpg": "it crashed the decoder (Segmentation fault)",
        "unlucky.jpg": "a fault in tagger or one of its libraries (TypeError: no such argument)",
    }
    eventually(lambda: all(map(has_ended, worker.children())))

    watcher = start("watch", library, "--cluster", dask.address)
    watcher.until(lambda: not all(map(has_ended, worker.children())))
    watcher.stop(signal.SIGKILL)
    eventually(lambda: all(map(has_ended, worker.children())))


def test_an_address_without_a_scheduler_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr("tagger.library.workers.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        result = tagger("scan", tmp_path, "--cluster", address)
    assert result.exit_code == 1
    assert f"{address}: cannot reach a Dask scheduler" in result.stderr
