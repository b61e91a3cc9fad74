"""Runs `tagger scan` as a whole process on a catalog of its own, and says what that took."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from timing import stopwatch


@dataclass(frozen=True)
class Scan:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The most that all its processes held together."""
    records: dict[str, dict]
    """By file name."""


def scan(path: Path, *options: str) -> Scan:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {
            "TAGGER_CATALOG": f"{home}/catalog.sqlite",
            "TAGGER_SETTINGS": f"{home}/settings.toml",
        }
        tagger = [sys.executable, "-m", "tagger"]
        peak, watching = 0, time.process_time()
        with stopwatch() as taken:
            process = subprocess.Popen([*tagger, "scan", *options, str(path)], env=environment)
            while process.poll() is None:
                with suppress(psutil.Error):
                    family = [
                        parent := psutil.Process(process.pid),
                        *parent.children(recursive=True),
                    ]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
        cpu = taken.cpu_seconds - (time.process_time() - watching)  # less this loop's own
        if process.returncode:
            sys.exit("The scan failed.")
        lines = subprocess.check_output([*tagger, "query", "--format", "jsonl"], env=environment)
    records = {Path(it["path"]).name: it for it in map(json.loads, lines.splitlines())}
    return Scan(taken.seconds, cpu, peak / 1e6, records)
