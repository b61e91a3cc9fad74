"""How many 12 MP photos a second the coordinator and Dask's scheduler can each pass on.

python benchmarks/cluster_ceiling.py

One machine cannot hold enough workers to saturate either. So this scans through a real scheduler
and worker on loopback, and divides the photos by the CPU time that each process spent on them.
"""

import argparse
import json
import subprocess
import sys

import psutil
from watching import (
    as_jpeg,
    cpu_seconds,
    everyday_photos,
    running,
    sql,
    tagger,
    until,
    variant,
    workspace,
)

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    return psutil.Popen(command, stderr=subprocess.DEVNULL)


def stored():
    return sql("SELECT count(*) FROM pictures")[0][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=400)
    arguments = parser.parse_args()
    photos = [as_jpeg(path, 12) for path in everyday_photos(10)]
    with workspace() as library:
        for number in range(arguments.photos):
            (library / f"{number}.jpg").write_bytes(variant(photos[number % 10], number))
        tagger("status")
        file = library.parent / "scheduler.json"
        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", file)
        worker = dask("worker", "--scheduler-file", file, "--nthreads", 1, "--no-nanny")
        try:
            until(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
            address = json.loads(file.read_text())["address"]
            with running("scan", library, "--cluster", address) as scan:
                roles = {"coordinator": scan, "scheduler": scheduler, "worker": worker}
                samples = []
                for share in (0.1, 0.8):
                    until(lambda share=share: stored() >= share * arguments.photos, scan)
                    samples.append(
                        (stored(), {name: cpu_seconds(it) for name, it in roles.items()})
                    )
        finally:
            worker.kill()
            scheduler.kill()
    (first, before), (last, after) = samples
    rates = {name: (last - first) / (after[name] - before[name]) for name in roles}
    print(f"Photos of {sum(map(len, photos)) / 1e7:.1f} MB")
    for name, rate in rates.items():
        print(f"{name}: {1000 / rate:.1f} ms of CPU a photo, {rate:.0f} photos a second on a core")
    ceiling = min(rates["coordinator"], rates["scheduler"])
    print(f"Ceiling: {ceiling:.0f} photos a second, for {ceiling / rates['worker']:.0f} workers")


if __name__ == "__main__":
    main()
