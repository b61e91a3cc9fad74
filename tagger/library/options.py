"""What the user asks of a scan or a watcher."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tagger.library.workers.capacity import default_workers

if TYPE_CHECKING:
    from tagger.settings import Settings

DEVICE_WORKERS = 2
"""Each worker puts its own networks, about 1 GB, into an accelerator's memory."""


@dataclass(frozen=True, slots=True)
class ScanOptions:
    """What is left as `None` comes from the settings."""

    workers: int | None = None
    excludes: tuple[str, ...] = ()
    """Added to those that the catalog has for the folders. An empty one clears those first."""
    unexcludes: tuple[str, ...] = ()
    model: str | None = None
    xmp: bool | None = None
    weights: Path | None = None
    device: str = "cpu"
    cluster: str | None = None
    deadline: float = 120.0
    """Seconds that a file may take without a sign of progress."""

    def completed(self, settings: "Settings") -> Self:
        fitting = default_workers()
        if self.device != "cpu":
            fitting = min(fitting, DEVICE_WORKERS)
        return replace(
            self,
            workers=self.workers or settings.workers or fitting,
            model=self.model or settings.model,
            xmp=settings.xmp.enabled if self.xmp is None else self.xmp,
        )
