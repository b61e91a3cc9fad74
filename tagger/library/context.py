"""The state that the parts of one scan or watcher share."""

import threading
from queue import SimpleQueue

from tagger.actions.manifest import read_manifest
from tagger.library.options import ScanOptions
from tagger.library.reports import Notice, Report
from tagger.library.workers.protocol import Inbox, ModelSpec
from tagger.settings import load_settings
from tagger.vision.version import VISION_VERSION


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
