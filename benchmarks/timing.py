"""The clocks of all benchmarks."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Time:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Of this process, and of the children that it has waited for."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The most that one of its processes held."""
    stderr: str


@contextmanager
def stopwatch():
    """Gives a `Time`, which is filled in when the block ends."""
    taken, cpu, start = Time(), _cpu_seconds(), time.perf_counter()
    yield taken
    taken.seconds, taken.cpu_seconds = time.perf_counter() - start, _cpu_seconds() - cpu


def seconds(work, *arguments, **options):
    with stopwatch() as taken:
        work(*arguments, **options)
    return taken.seconds


def run(*command, stdout=subprocess.DEVNULL, env=None):
    """A whole process. If it fails, the benchmark ends with what it said."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with stopwatch() as taken:
            process = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=log, env=env)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        log.seek(0)
        said = log.read()
    if process.returncode:
        sys.exit(f"{command} failed:\n{said}")
    return Run(taken.seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, said)


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
