"""How much of the machine a scan may use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

WORKER_BYTES = 450 << 20
RESERVED_BYTES = 200 << 20  # for the main process


def default_workers(system: Path = Path("/")) -> int:
    """One for each core that this process may use, as far as memory allows."""
    affinity = getattr(psutil.Process(), "cpu_affinity", None)  # macOS has none
    cores = min([len(affinity()) if affinity else os.cpu_count() or 1, *_cpu_limits(system)])
    memory = min([psutil.virtual_memory().available, *_memory_limits(system)])
    return max(1, min(cores, (memory - RESERVED_BYTES) // WORKER_BYTES))


def lower_priority() -> None:
    """Threads and workers that start later inherit it."""
    process = psutil.Process()
    with suppress(psutil.Error, OSError):
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(max(10, process.nice()))
        if sys.platform == "linux":
            process.ionice(psutil.IOPRIO_CLASS_BE, 7)


def _cpu_limits(system: Path) -> Iterator[int]:
    for group in _control_groups(system, "cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield math.ceil(quota / period)


def _memory_limits(system: Path) -> Iterator[int]:
    for group in _control_groups(system, "memory"):
        yield from _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")


def _control_groups(system: Path, controller: str) -> Iterator[Path]:
    """This process's groups, of version 1 or 2, and those above them, whose limits also bind."""
    for line in _read(system / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = system / "sys/fs/cgroup" / (controllers and controller)
            group = Path(name.lstrip("/"))
            yield from (mount / level for level in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """No limit is written as `max` or -1, and left out here."""
    return [int(word) for name in names for word in _read(group / name).split() if word.isdigit()]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
