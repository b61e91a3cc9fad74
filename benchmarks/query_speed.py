"""Times the first 50 results of each filter, as a whole process, on a small and a large catalog.

python benchmarks/query_speed.py
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from large_catalog import generate
from timing import run

CASES = """
--sort taken
--sort path
--sort score
--action walking
--action walking --sort taken
--action playing_instrument,running
--action fishing
--action fishing --sort path
--action walking --action running
--without walking
--object horse
--object bus
--action running --min-score 0.9
--action running --min-score 0.02
--min-score 0.99
--people 2
--people 5+
--people 9+
--after 2020
--after 2020 --sort path
--before 2008
--keyword Emma
--keyword Grandpa
--who Noah
--who Noah --action walking
--who Noah --without walking
--who Emma --action walking
--rating 5
--camera nikon
--camera gopro
--in /photos/2006
--in /photos
--near 52.5,13.4 --within 5
--near 0,0
--kind video
--unique
--best
--best --sort quality
--action walking --best
--keyword Emma --best --sort quality
--sort quality
--action swimming --keyword Emma --after 2024
--action walking --in /photos/2006 --unique
--action walking --format jsonl
--action walking --format csv
--like EXAMPLE
--like EXAMPLE --best
--like EXAMPLE --camera gopro
""".strip().splitlines()


def seconds(command, cpu):
    taken = run(*command)
    return taken.cpu_seconds if cpu else taken.seconds


def query_command(folder, photos):
    catalog = folder / f"{photos}.sqlite"
    if not catalog.exists():
        generate(catalog, photos)
    command = [sys.executable, "-m", "tagger", "--catalog", str(catalog), "query"]
    example = subprocess.check_output([*command, "--people", "1", "--limit", "1"], text=True)
    return lambda case: [*command, *shlex.split(case.replace("EXAMPLE", shlex.quote(example[:-1])))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=1000)
    parser.add_argument("--large", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the catalogs")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--only", default="", help="the cases that contain this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TAGGER_SETTINGS"] = f"{scratch}/none.toml"
        folder = options.keep or Path(scratch)
        sizes = [query_command(folder, photos) for photos in (options.small, options.large)]
        print(f"{'filter':48}{options.small:>10,}{options.large:>11,}  ratio  allowed")
        for case in (case for case in CASES if options.only in case):
            rounds = [
                [seconds([*command(case), "--limit", "50"], options.cpu) for command in sizes]
                for _ in range(options.repeats)
            ]
            small, large = map(min, zip(*rounds, strict=True))
            allowed = 5 if "--like" in case else 1.5
            verdict = "" if large / small <= allowed else "  TOO SLOW"
            print(
                f"{case:48}{small * 1000:7.0f} ms{large * 1000:8.0f} ms"
                f"{large / small:7.2f}{allowed:9}{verdict}",
                flush=True,
            )


if __name__ == "__main__":
    main()
