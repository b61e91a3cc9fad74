"""What the benchmarks of scanning and watching share: photos, processes and a private catalog."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

TAGGER = [sys.executable, "-m", "tagger"]


@contextmanager
def workspace():
    """An empty library, with a catalog and settings of its own."""
    with tempfile.TemporaryDirectory(prefix="tagger-benchmark-") as name:
        folder = Path(name).resolve()
        os.environ["TAGGER_CATALOG"] = str(folder / "catalog.sqlite")
        os.environ["TAGGER_SETTINGS"] = str(folder / "settings.toml")
        (folder / "Photos").mkdir()
        yield folder / "Photos"


def everyday_photos(count):
    """Ordinary photos, 70% of them with people.

    Test photos come first: the model is surer of those that it learnt from, and so quicker.
    """
    folder = Path(os.environ["TAGGER_TEST_DATA"], "everyday")
    paths = {path.stem: path for path in folder.rglob("*.webp")}
    labels = [json.loads(line) for line in (folder / "labels.jsonl").read_text().splitlines()]
    labels.sort(key=lambda it: it["split"] == "train")
    people = iter(it for it in labels if it["people"])
    nobody = iter(it for it in labels if it["people"] == [])
    chosen = (next(people if number * 7 % 10 < 7 else nobody) for number in range(count))
    return [paths[Path(it["photo"]).stem] for it in chosen]


def as_jpeg(path, megapixels=None, grain=12, quality=90):
    """Enlarged with grain, it has the size and the cost of a camera's file."""
    image = Image.open(path).convert("RGB")
    if megapixels:
        scale = (megapixels * 1e6 / image.width / image.height) ** 0.5
        pixels = np.array(image.resize((round(image.width * scale), round(image.height * scale))))
        noise = np.random.default_rng(0).integers(0, grain + 1, (*pixels.shape[:2], 1), np.uint8)
        image = Image.fromarray(np.minimum(pixels, 255 - grain) + noise)
    image.save(out := io.BytesIO(), "JPEG", quality=quality)
    return out.getvalue()


def variant(jpeg, number):
    """One of 65,536 pictures that look alike, without encoding: its finest details are scaled."""
    data = bytearray(jpeg)
    end = data.index(b"\xff\xdb") + 5 + 64
    for place in range(4):
        data[end - 1 - place] += number >> 4 * place & 15
    return bytes(data)


def tagger(*arguments):
    done = subprocess.run([*TAGGER, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


@contextmanager
def running(*arguments):
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen([*TAGGER, *map(str, arguments)], stderr=log)
        process.said = lambda: os.pread(log.fileno(), 1 << 20, 0).decode()
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()
            process.wait()


def until(condition, process, step=0.02):
    while not condition():
        if process.poll() is not None:
            sys.exit(process.said())
        time.sleep(step)


def sql(statement, *values):
    address = f"file:{os.environ['TAGGER_CATALOG']}?mode=ro"
    with closing(sqlite3.connect(address, uri=True, timeout=60)) as connection:
        return connection.execute(statement, values).fetchall()


def cpu_seconds(process):
    return sum(sum(it.cpu_times()[:2]) for it in (process, *process.children()))
