"""Whatever is done to a library, the catalog ends up saying what is on disk."""

import itertools
import os
import shutil
import threading
from pathlib import Path

import psutil
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tagger.library.options import ScanOptions
from tagger.library.watch import watch
from tests.support.cli import found, tagger
from tests.support.library import KNOWN_PHOTOS, eventually, failures, jpeg, listed, put, scan

FOLDERS = st.sampled_from(["a", "b", "a/c"])
NAMES = st.builds("{}/{}.jpg".format, FOLDERS, st.sampled_from("xy"))
PICKS = st.integers(0, 5)
PHOTOS = st.integers(0, KNOWN_PHOTOS - 1)


class Library(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.root, self.watcher = root, None
        put(root / "anchor.jpg", 0)
        put(root / "a" / "x.jpg", 1)
        scan(root)
        assert tagger("confirm", "swimming", root / "a" / "x.jpg").exit_code == 0

    def files(self):
        return sorted(self.root.glob("*/**/*.jpg"))

    def pick(self, number):
        return self.files()[number % len(self.files())]

    @rule(name=NAMES, photo=PHOTOS, rating=st.sampled_from([None, 3]))
    def write(self, name, photo, rating):
        put(self.root / name, jpeg(photo, rating))

    @rule(name=NAMES)
    def write_half(self, name):
        put(self.root / name, jpeg(2)[:9000])

    @precondition(files)
    @rule(source=PICKS, name=NAMES, keep=st.booleans())
    def copy_or_move(self, source, name, keep):
        source, target = self.pick(source), self.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source != target:
            (shutil.copy2 if keep else os.replace)(source, target)

    @precondition(files)
    @rule(file=PICKS)
    def delete(self, file):
        self.pick(file).unlink()

    @rule(source=FOLDERS, name=FOLDERS)
    def replace_folder(self, source, name):
        source, target = self.root / source, self.root / name
        if source.is_dir() and not (target.is_relative_to(source) or source.is_relative_to(target)):
            shutil.rmtree(target, ignore_errors=True)
            target.parent.mkdir(exist_ok=True)
            source.rename(target)

    @rule()
    def scan_now(self):
        scan(self.root)
        self.check()

    @precondition(lambda self: not self.watcher)
    @rule()
    def start_watcher(self):
        self.stop = threading.Event()
        arguments = [self.root], ScanOptions(workers=1), lambda news: None, self.stop
        self.watcher = threading.Thread(target=watch, args=arguments)
        self.watcher.start()

    @precondition(lambda self: self.watcher)
    @rule(waits=st.booleans())
    def stop_watcher(self, waits):
        try:
            if waits:
                eventually(lambda: listed(self.root) == self.on_disk()[0])
        finally:
            self.stop.set()
            self.watcher.join()
            self.watcher = None

    @precondition(lambda self: self.watcher)
    @rule()
    def kill_workers(self):
        for child in psutil.Process().children():
            if "tagger.library.workers" in child.cmdline():
                child.kill()

    def on_disk(self):
        known = {jpeg(n, rating): n for n in range(KNOWN_PHOTOS) for rating in (None, 3)}
        photos = {
            str(path.relative_to(self.root)): known.get(path.read_bytes())
            for path in self.root.rglob("*.jpg")
        }
        bad = {Path(name).name for name, photo in photos.items() if photo is None}
        return {name: photo for name, photo in photos.items() if photo is not None}, bad

    def check(self):
        photos, bad = self.on_disk()
        assert (listed(self.root), set(failures())) == (photos, bad)
        judged = [Path(name).name for name, photo in photos.items() if photo == 1]
        assert sorted(found("--action", "swimming")) == sorted(judged)

    def teardown(self):
        if self.watcher:
            self.stop_watcher(waits=False)
        self.scan_now()
        tagger("forget", self.root)


def test_the_catalog_follows_any_history_of_changes(library):
    roots = (library / str(number) for number in itertools.count())
    quick = settings(max_examples=4, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Library(next(roots)), settings=quick)
