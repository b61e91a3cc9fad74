"""The options of one scan or watcher, and the state that its parts share."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from tagger.actions.manifest import read_manifest
from tagger.library.reports import Notice, Report
from tagger.library.workers.capacity import default_workers
from tagger.library.workers.protocol import Inbox, ModelSpec
from tagger.settings import Settings, load_settings
from tagger.vision.version import VISION_VERSION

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

    def completed(self, settings: Settings) -> Self:
        fitting = default_workers()
        if self.device != "cpu":
            fitting = min(fitting, DEVICE_WORKERS)
        return replace(
            self,
            workers=self.workers or settings.workers or fitting,
            model=self.model or settings.model,
            xmp=settings.xmp.enabled if self.xmp is None else self.xmp,
        )


class ScanContext:
    def __init__(
        self, options: ScanOptions, report: Report, stop: threading.Event, is_watching: bool = False
    ) -> None:
        self.settings = load_settings()
        """A watcher replaces them whenever the file changes and can be read."""
        self.options = options.completed(self.settings)
        self.report, self.stop, self.is_watching = report, stop, is_watching
        self.inbox: Inbox = SimpleQueue()
        model = self.options.model or "default"
        self.manifest = read_manifest(model)
        if caveat := self.manifest.caveat:
            report(Notice(caveat))
        self.model_spec = ModelSpec(model, self.manifest.version, VISION_VERSION)
