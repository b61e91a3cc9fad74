"""A library under a real watcher, whose photos have chosen scores and need no network."""

import itertools
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import Image

from tagger.actions.manifest import read_manifest
from tagger.media.opening import open_media
from tagger.vision.version import VISION_VERSION
from tests.support.catalogs import MANIFEST, make_catalog
from tests.support.library import Running, sql

DATE_TAKEN, EXIF_FOLDER, RATING = 0x9003, 0x8769, 0x4746


class WatchedLibrary:
    """`root` is watched. Files are made in `staging`, where the catalog learns their content."""

    def __init__(self, home):
        self.root, self.staging = home / "Pictures", home / "staging"
        self.root.mkdir()
        self.staging.mkdir()
        self._seeds = itertools.count()
        self._watcher = Running(home / "watcher.log", ["watch", self.root, "--workers", "1"])
        self._watcher.until(lambda: "Watching" in self._watcher.log)

    def stop(self):
        assert self._watcher.stop() == 0, self._watcher.log

    def stage(self, *entries):
        """The catalog knows them as it knows deleted files. A video must be in `staging`."""
        for entry in entries:
            if not (path := self.staging / entry.name).exists():
                self._draw(path, entry.analysis.metadata)
            identity = open_media(path).identity
            entry.analysis = replace(
                entry.analysis, identity=identity, vision_version=VISION_VERSION
            )
        # Under the installed model's name, or the watcher would score them again.
        manifest = replace(MANIFEST, version=read_manifest().version)
        gone = Path(self.staging, str(next(self._seeds)))
        make_catalog(*entries, folder=gone, manifest=manifest)
        sql("UPDATE files SET missing = 1 WHERE size = 0")
        return [self.staging / entry.name for entry in entries]

    def add(self, folder, *entries):
        """Moves them into a folder of the library, and waits until the watcher has them."""
        folder.mkdir(parents=True, exist_ok=True)
        self.wait_for(*(path.rename(folder / path.name) for path in self.stage(*entries)))

    def remove(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        self._watcher.until(lambda: not any(it.is_relative_to(folder) for it in self._listed()))

    def wait_for(self, *present, gone=()):
        def is_so():
            listed = self._listed()
            return listed.issuperset(present) and listed.isdisjoint(gone)

        self._watcher.until(is_so)

    def _listed(self):
        return {Path(path) for (path,) in sql("SELECT path FROM library")}

    def _draw(self, path, metadata):
        exif = Image.Exif()
        if taken := metadata.taken:
            exif.get_ifd(EXIF_FOLDER)[DATE_TAKEN] = datetime.strftime(taken, "%Y:%m:%d %H:%M:%S")
        if metadata.rating:
            exif[RATING] = metadata.rating
        colours = np.random.default_rng(next(self._seeds)).integers(0, 255, (3, 4, 3), np.uint8)
        Image.fromarray(colours).resize((80, 60)).save(path, exif=exif)
