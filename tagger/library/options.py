"""How a scan or a watcher is to work."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tagger.library.capacity import default_workers
from tagger.settings import Settings


@dataclass(frozen=True, slots=True)
class ScanOptions:
    """What is left as `None` comes from the settings."""

    workers: int | None = None
    excludes: tuple[str, ...] | None = None
    """Remembered with the folders. `None` keeps those given before."""
    model: str | None = None
    xmp: bool | None = None
    weights: Path | None = None
    device: str = "cpu"
    cluster: str | None = None
    deadline: float = 120.0
    """Seconds that a file may take without a sign of progress."""

    def completed(self, settings: Settings) -> Self:
        return replace(
            self,
            workers=self.workers or settings.workers or default_workers(),
            model=self.model or settings.model,
            xmp=settings.xmp.enabled if self.xmp is None else self.xmp,
        )
