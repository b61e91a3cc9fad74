"""Times a search by words against a plain query, as whole processes, on large catalogs.

    python benchmarks/search_speed.py DATA

The catalogs repeat the embeddings of a thousand of DATA's everyday photos, so a phrase matches the
same share of them at any size. Each search is of a phrase that is not yet cached.
"""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from large_catalog import ORIGINALS, generate
from timing import run

from tagger.training.cache import analyse_photos
from tagger.vision.prepare import prepare_text_network

ALLOWED = {100_000: 2, 1_000_000: 5}
PHRASES = ("a red tent", "blowing out candles", "a giraffe", "serving a tennis ball")


def uncached(command, cache):
    """Seconds, and the peak of memory in MB."""
    for folder in cache.glob("phrases-*"):
        shutil.rmtree(folder)
    taken = run(*command)
    return taken.seconds, taken.megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, nargs="+", default=list(ALLOWED))
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    options = parser.parse_args()
    photos = sorted(options.data.glob("everyday/*.webp"))[:ORIGINALS]
    embeddings = [scene.embedding for scene in analyse_photos(photos)]
    network = prepare_text_network().folder
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch)
        shutil.copytree(network, cache / network.name)
        os.environ.update(TAGGER_CACHE=scratch, TAGGER_SETTINGS=f"{scratch}/none.toml")
        for size in options.photos:
            catalog = cache / f"{size}.sqlite"
            # Apart, since a child's peak of memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(generate, catalog, size, embeddings).result()
            query = [sys.executable, "-m", "tagger", "--catalog", catalog, "query", "--limit", "50"]
            plain, _ = min(uncached(query, cache) for _ in range(options.repeats))
            print(f"{size:,} photos: a plain query takes {plain * 1000:.0f} ms")
            for phrase in PHRASES:
                taken, memory = min(
                    uncached([*query, phrase], cache) for _ in range(options.repeats)
                )
                verdict = "  TOO SLOW" if taken / plain > ALLOWED.get(size, 5) else ""
                figures = f"{taken * 1000:6.0f} ms{taken / plain:6.2f}x{memory:6.0f} MB"
                print(f"  {phrase:24}{figures}{verdict}", flush=True)


if __name__ == "__main__":
    main()
