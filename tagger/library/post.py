"""What one worker has in hand, and how long it may keep silent."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tagger.library.messages import Worker

if TYPE_CHECKING:
    from tagger.catalog.files.backlog import Job

_START_SECONDS = 600.0
_SLOWEST_READ = 500_000  # bytes a second


@dataclass(slots=True)
class Post:
    worker: Worker
    kinds: tuple[str, ...]
    is_local: bool = True
    jobs: dict[int, Job] = field(default_factory=dict)
    opening: dict[int, float] = field(default_factory=dict)
    """When each file that is being read was handed over."""
    fetched: set[int] = field(default_factory=set)
    heard: float = field(default_factory=time.monotonic)
    starts_awaited: int = 1
    has_networks: bool = False

    def kinds_wanted(self) -> tuple[str, ...]:
        """One video at a time. It is streamed, so it takes no room."""
        sizes = [job.size for job in self.jobs.values() if job.kind == "photo"]
        if not self.worker.has_room(len(self.jobs), sum(sizes)):
            return ()
        has_video = len(sizes) < len(self.jobs)
        return tuple(kind for kind in self.kinds if kind == "photo" or not has_video)

    def is_overdue(self, deadline: float) -> bool:
        now = time.monotonic()
        if self.starts_awaited:
            return now - self.heard > _START_SECONDS
        is_analysing = len(self.jobs) > len(self.opening)
        reading = sum(job.size for job in self.jobs.values() if job.kind == "photo") / _SLOWEST_READ
        return (is_analysing and now - self.heard > deadline) or any(
            now - since > deadline + reading for since in self.opening.values()
        )
