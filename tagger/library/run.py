"""What the parts of one scan or watcher share. It imports little, so workers can start first."""

import os
import threading
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from tagger.actions.manifest import read_manifest
from tagger.library.crew import Crew
from tagger.library.messages import Inbox
from tagger.library.options import ScanOptions
from tagger.library.reports import Notice, Report
from tagger.library.terms import Terms
from tagger.media.kinds import kind_of
from tagger.settings import load_settings
from tagger.vision.version import VISION_VERSION

_FOLDERS_GLANCED_AT = 50


class Run:
    def __init__(
        self, options: ScanOptions, report: Report, stop: threading.Event, is_watching: bool = False
    ) -> None:
        self.settings = load_settings()
        """The last that could be read. A watcher renews them."""
        self.options = options.completed(self.settings)
        self.report, self.stop, self.is_watching = report, stop, is_watching
        self.inbox: Inbox = SimpleQueue()
        self.model = self.options.model or "default"
        self.manifest = read_manifest(self.model)
        if caveat := self.manifest.caveat:
            report(Notice(caveat))
        terms = Terms(self.model, self.manifest.version, VISION_VERSION)
        self.crew = Crew(self.options, terms, self.inbox, report)

    def start_early(self, paths: Sequence[Path]) -> None:
        """With no catalog yet, every photo needs analysis, so workers need not wait for it."""
        found = sum(1 for path in paths if kind_of(path) and path.is_file())
        workers = self.options.workers or 1
        walks = (step for path in paths for step in os.walk(path))
        for _, _, names in islice(walks, _FOLDERS_GLANCED_AT):
            found += len(list(islice(filter(kind_of, names), workers)))
            if found >= workers:
                break
        self.crew.warm_up(min(found, workers))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.crew.close()
