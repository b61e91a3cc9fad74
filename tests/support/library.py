"""Libraries on disk, and real scans and watchers on them."""

import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import psutil
import pytest
from PIL import Image
from skimage import data as samples

from tagger.library.options import ScanOptions
from tagger.library.reports import Notice
from tagger.library.scan import scan as scan_paths
from tagger.library.watch import watch
from tests.support.cli import COMMAND, json_records, tagger

KNOWN_PHOTOS = 6

# Stands in for a faulty decoder: the worker that opens such a file really dies, or really hangs.
FAULTY_DECODER = """
import ctypes, os, sys

def hang():
    open(os.environ["TAGGER_CATALOG"] + ".hung", "w").close()
    ctypes.PyDLL(None).sleep(600)

def on_event(event, arguments):
    if event == "open" and str(arguments[0]).endswith("crash.jpg"):
        ctypes.string_at(0)
    if event == "open" and str(arguments[0]).endswith("hang.jpg"):
        sys.setprofile(lambda frame, *_: frame.f_code.co_name == "open_media" and hang())
    if event == "open" and str(arguments[0]).endswith("stall.jpg"):
        hang()

sys.addaudithook(on_event)
"""

# Each raises as a library that has changed would: in reading, in analysis, and past every handler.
PROGRAM_FAULTS = """
import os, sys

def fail(frame, event, _):
    if event == "call" and frame.f_code.co_name == os.environ["FAILS_IN"]:
        if "unlucky" in str([getattr(it, "name", it) for it in frame.f_locals.values()]):
            raise TypeError("no such argument")

if "tagger.library.workers" in sys.orig_argv:
    import threading
    sys.setprofile(fail), threading.setprofile(fail)
"""


@cache
def jpeg(number=0, rating=None):
    """A photo of a person. Each number is another picture, and its width gives it away."""
    out, exif = io.BytesIO(), Image.Exif()
    if rating:
        exif[0x4746] = rating
    Image.fromarray(samples.astronaut()[:, : 512 - number]).save(out, "JPEG", exif=exif)
    return out.getvalue()


def put(path, content=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg(content) if isinstance(content, int) else content)
    return path


def put_video(path, seconds):
    """Every frame differs from the last, so none can be passed over."""
    import av

    with av.open(str(path), "w", format="matroska") as container:
        stream = container.add_stream("mjpeg", rate=1, width=192, height=192, pix_fmt="yuvj420p")
        picture = Image.fromarray(samples.astronaut()).resize((192, 192))
        for second in range(seconds):
            container.mux(stream.encode(av.VideoFrame.from_image(picture.rotate(second * 97))))
        container.mux(stream.encode())
    return path


def scan(*paths, report=lambda news: None, **options):
    return scan_paths(paths, ScanOptions(**{"workers": 1} | options), report)


@contextmanager
def watching(folder, **options):
    """A watcher on a thread. Yields what it reports."""
    news, stop = [], threading.Event()
    options = ScanOptions(workers=1, **options)
    thread = threading.Thread(target=watch, args=([folder], options, news.append, stop))
    thread.start()
    try:
        eventually(lambda: news or not thread.is_alive())
        yield news
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()


def notices(news):
    return [it.text for it in news if isinstance(it, Notice)]


def listed(folder):
    """What a query finds: each path below the folder, with the number of its photo."""
    return {
        Path(record["path"]).relative_to(folder).as_posix(): 512 - record["width"]
        for record in json_records("--in", folder)
    }


def status():
    return json.loads(tagger("status", "--format", "json").stdout)


def failures():
    return {Path(file["path"]).name: file["reason"] for file in status()["failed"]}


def sql(statement, *values, catalog=None):
    path = catalog or os.environ["TAGGER_CATALOG"]
    with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def eventually(condition, seconds=120):
    """The limit is only there to end a failing test."""
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.1)
    return result


def with_site_module(folder, source):
    """The environment in which every Python process runs this first."""
    put(folder / "sitecustomize.py", source.encode())
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.getenv("PYTHONPATH"))))}


def in_namespace(script, *values):
    """A prefix that runs a command after `script`, with mounts and limits of its own."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux user namespaces")
    run = f'{script} && shift {len(values)} && exec "$@"'
    return ["unshare", "-rm", "sh", "-c", run, "sh", *map(str, values)]


def run(*arguments, prefix=()):
    return subprocess.run([*prefix, *COMMAND, *map(str, arguments)], capture_output=True, text=True)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Running:
    """A `tagger` process in the background."""

    def __init__(self, log, arguments, prefix=()):
        self._log = log
        with log.open("wb") as out:
            command = [*prefix, *COMMAND, *map(str, arguments)]
            self.process = psutil.Popen(command, stdout=out, stderr=out)

    @property
    def log(self):
        return self._log.read_text()

    def until(self, condition):
        def holds():
            is_running = self.process.poll() is None
            result = condition()
            assert result or is_running, self.log
            return result

        return eventually(holds)

    def until_it_says(self, text):
        self.until(lambda: text in self.log)
        return self

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)
