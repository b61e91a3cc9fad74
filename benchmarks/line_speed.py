"""Times what understanding a typed line adds to a search of a large catalog, as whole processes.

    python benchmarks/line_speed.py DATA

Each line is set against the options that ask for the same files. Its phrase is cached for both,
which leaves the search at its quickest and the share at its largest.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from large_catalog import generate
from timing import run

from tagger.training.cache import analyse_photos

ALLOWED = 1.1
PAIRS = {
    "a giraffe": ["--text", "a giraffe"],
    "skiing 2022": ["--text", "skiing", "--after", "2022", "--before", "2023"],
    "videos of horses": ["--text", "horses", "--kind", "video"],
    "Emma riding a bike": ["--text", "riding a bike", "--keyword", "Emma"],
    "a train in Berlin": ["--text", "a train", "--near", "Berlin"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=100_000)
    parser.add_argument("--originals", type=int, default=200, help="photos whose embeddings repeat")
    parser.add_argument("--repeats", type=int, default=4, help="the quickest counts")
    options = parser.parse_args()
    photos = sorted(options.data.glob("everyday/*.webp"))[: options.originals]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TAGGER_SETTINGS"] = f"{scratch}/none.toml"
        catalog = Path(scratch, "catalog.sqlite")
        generate(catalog, options.photos, [it.embedding for it in analyse_photos(photos)])
        query = [sys.executable, "-m", "tagger", "--catalog", catalog, "query", "--limit", "50"]
        print(f"{options.photos:,} photos{'as options':>22}{'as a line':>12}")
        for line, same in PAIRS.items():
            runs = [
                (run(*query, *same).seconds, run(*query, line).seconds)
                for _ in range(options.repeats)
            ]
            plain, typed = map(min, zip(*runs, strict=True))
            verdict = "  TOO SLOW" if typed / plain > ALLOWED else ""
            figures = f"{plain * 1000:9.0f} ms{typed * 1000:9.0f} ms{typed / plain:6.2f}x"
            print(f"  {line:22}{figures}{verdict}", flush=True)


if __name__ == "__main__":
    main()
