"""Times search, `--best`, teaching from words and the upgrade, through each interface.

    python benchmarks/feature_speed.py DATA WORK

The catalogs repeat what was found in 400 of DATA's everyday photos, one of them by tagger 0.1.0,
which is installed in the folder WORK. Commands are whole processes. The page's server and Python
have answered one search before, and no phrase is used twice.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
from scan_speed import python_of
from teach_speed import fill
from timing import seconds
from watching import TAGGER, tagger, workspace

import tagger as api
from tagger.base.paths import cache_folder

ORIGINALS = 400
FILL = (
    "import sys, pathlib, teach_speed; catalog, count, *photos = sys.argv[1:]; "
    "teach_speed.fill(catalog, [*map(pathlib.Path, photos)], int(count))"
)
COPY = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))"


def commands():
    first = "query", "--limit", 50
    tagger(*first, "--near", "Lisbon")  # The places are indexed only once.
    plain, counting = seconds(tagger, *first), seconds(tagger, "query", "--unique", "--count")
    yield "A search", seconds(tagger, *first, "a zebra crossing"), plain
    yield "with `--sort taken`", seconds(tagger, *first, "a pizza", "--sort", "taken"), plain
    yield "`--best`", seconds(tagger, *first, "--best"), plain
    yield "A search with `--best`", seconds(tagger, *first, "catching a wave", "--best"), plain
    yield "`--best --count`", seconds(tagger, "query", "--best", "--count"), counting
    yield "`teach` from words", seconds(tagger, "teach", "waiting for a train"), plain


def python():
    def first(**filters):
        return seconds(lambda: list(api.query(catalog, limit=50, **filters)))

    with api.open_catalog() as catalog:
        first(text="a lamp")
        yield "Python: a search", first(text="a fire engine"), first()
        yield "Python: `best=True`", first(best=True), first()


def page():
    command = [*TAGGER, "browse", "--no-open", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        address = server.stdout.readline().decode().strip()
        client = httpx.Client(base_url=f"{address}api/", timeout=60, trust_env=False)

        def shots(**filters):
            """The first screen, and the count above it."""
            answers = (client.get(it, params=filters) for it in ("shots", "count"))
            return seconds(lambda: [it.raise_for_status() for it in answers])

        try:
            shots(text="a clock")
            yield "The page: a search", shots(text="a sandwich"), shots()
            yield "The page: stacks", shots(best="true"), shots()
        finally:
            server.terminate()


def upgrade(originals, photos, work, folder):
    archive = subprocess.check_output(["git", "archive", "c14e501", "benchmarks"])
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    old = folder / "old.sqlite"
    filling = [python_of("released", work), "-c", FILL, old, str(photos), *originals]
    subprocess.run(filling, cwd=folder / "benchmarks", check=True)
    copying = seconds(subprocess.run, [sys.executable, "-c", COPY, old, folder / "copy"])
    size = old.stat().st_size / 1e6
    yield f"The upgrade, of {size:.0f} MB", seconds(tagger, "--catalog", old, "status"), copying


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", type=int, default=100_000)
    options = parser.parse_args()
    originals = sorted(options.data.resolve().glob("everyday/*.webp"))[:ORIGINALS]
    with workspace() as folder:
        for cached in cache_folder().glob("phrases-*"):
            shutil.rmtree(cached)
        fill(Path(os.environ["TAGGER_CATALOG"]), originals, options.photos)
        upgrading = upgrade(originals, options.photos, options.work.resolve(), folder)
        for rows in (commands(), python(), page(), upgrading):
            for name, took, floor in rows:
                print(
                    f"| {name} | {took:.2f} s | {floor:.2f} s | {took / floor:.1f}x |", flush=True
                )


if __name__ == "__main__":
    main()
