"""How soon a new 12 MP photo can be queried, what an idle watcher costs, and how soon it stops.

python benchmarks/watcher_latency.py
"""

import argparse
import signal
import statistics
import time

import psutil
from watching import (
    as_jpeg,
    cpu_seconds,
    everyday_photos,
    running,
    tagger,
    until,
    variant,
    workspace,
)

from tagger.catalog.database import open_catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count


def latencies(library, watcher, photos, name):
    """From before the first byte is written until a query of its folder finds it."""
    with open_catalog() as catalog:
        for number, photo in enumerate(photos):
            folder = library / f"{name} {number}"
            query = Query(folders=(folder,))
            started = time.perf_counter()
            folder.mkdir()
            (folder / "new.jpg").write_bytes(photo)
            until(lambda query=query: count(catalog, query), watcher)
            yield time.perf_counter() - started
            time.sleep(0.3)


def show(title, seconds):
    print(f"{title}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=10)
    parser.add_argument("--backlog", type=int, default=600)
    parser.add_argument("--idle", type=float, default=30, help="seconds")
    arguments = parser.parse_args()
    photos = [as_jpeg(path, 12) for path in everyday_photos(arguments.photos)]
    with workspace() as library:
        with running("watch", library) as watcher:
            until(lambda: "Up to date" in watcher.said(), watcher)
            show("New photo, idle watcher", list(latencies(library, watcher, photos, "idle")))
            before = cpu_seconds(watcher)
            time.sleep(arguments.idle)
            print(f"Idle: {(cpu_seconds(watcher) - before) / arguments.idle:.2%} of a core")
        for number in range(arguments.backlog):
            (library / f"{number}.jpg").write_bytes(
                variant(photos[number % len(photos)], number + 2)
            )
        for run, number in enumerate((signal.SIGINT, signal.SIGTERM)):
            with running("watch", library) as watcher:
                time.sleep(4)
                if not run:
                    arrivals = [variant(photo, 1) for photo in photos]
                    show(
                        "New photo, behind a backlog",
                        list(latencies(library, watcher, arrivals, "busy")),
                    )
                workers, started = watcher.children(), time.perf_counter()
                watcher.send_signal(number)
                watcher.wait()
                left = sum(psutil.pid_exists(it.pid) for it in workers)
                print(
                    f"{number.name}: {time.perf_counter() - started:.2f} s, {left} processes left"
                )
            print("  ", next(it for it in tagger("status").splitlines() if "Backlog" in it))


if __name__ == "__main__":
    main()
