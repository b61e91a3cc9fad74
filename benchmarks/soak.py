"""Random copies, moves, edits, deletions and kills under a watcher, against a fresh scan.

python benchmarks/soak.py
"""

import argparse
import json
import os
import random
import shutil
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
from watching import as_jpeg, everyday_photos, running, sql, tagger, variant, workspace


class Soak:
    def __init__(self, library, seed, watchers):
        self.library, self.chance, self.watchers = library, random.Random(seed), watchers
        self.photos = [as_jpeg(path) for path in everyday_photos(30)]
        self.watcher = watchers.enter_context(running("watch", library))

    def any_file(self):
        return self.chance.choice(sorted(self.library.rglob("*.jpg")))

    def any_folder(self):
        return self.library.joinpath(*self.chance.choices("abcd", k=self.chance.randint(1, 2)))

    def any_name(self):
        folder = self.any_folder()
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{self.chance.randrange(12)}.jpg"

    def any_photo(self):
        return variant(self.chance.choice(self.photos), self.chance.randrange(4))

    def add(self):
        self.any_name().write_bytes(self.any_photo())

    def add_slowly(self):
        photo = self.any_photo()
        with self.any_name().open("wb", buffering=0) as file:
            file.write(photo[: len(photo) // 2])
            time.sleep(0.5)
            if self.chance.random() < 0.7:
                file.write(photo[len(photo) // 2 :])

    def copy(self):
        with suppress(shutil.SameFileError):
            shutil.copy2(self.any_file(), self.any_name())

    def move(self):
        self.any_file().replace(self.any_name())

    def move_folder(self):
        source, target = self.any_file().parent, self.any_folder()
        if not target.is_relative_to(source):
            target = target / f"moved {self.chance.randrange(10**6)}"
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)

    def edit(self):
        self.any_file().write_bytes(self.any_photo())

    def edit_metadata(self):
        file = self.any_file()
        data = file.read_bytes()
        file.write_bytes(data[:2] + b"\xff\xfe\x00\x06note" + data[2:])

    def delete(self):
        self.any_file().unlink()

    def kill_worker(self):
        with suppress(psutil.NoSuchProcess):
            for worker in self.watcher.children()[:1]:
                worker.kill()

    def kill_watcher(self):
        assert self.watcher.poll() is None, self.watcher.said()
        self.watcher.kill()
        self.watcher.wait()
        self.watcher = self.watchers.enter_context(running("watch", self.library))


WEIGHTS = {
    Soak.add: 20,
    Soak.add_slowly: 6,
    Soak.copy: 15,
    Soak.move: 15,
    Soak.move_folder: 8,
    Soak.edit: 10,
    Soak.edit_metadata: 6,
    Soak.delete: 10,
    Soak.kill_worker: 5,
    Soak.kill_watcher: 5,
}


def contents():
    status = json.loads(tagger("status", "--format", "json"))
    records = tagger("query", "--format", "jsonl", "--sort", "path").splitlines()
    return {*records, *map(json.dumps, status["failed"]), f"{status['counts']['waiting']} waiting"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with workspace() as library, ExitStack() as watchers:
        soak = Soak(library, arguments.seed, watchers)
        for _ in range(20):
            soak.add()
        steps = soak.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=arguments.steps)
        for step in steps:
            step(soak)
            time.sleep(soak.chance.expovariate(3))
        print(dict(Counter(step.__name__ for step in steps)))

        watched = os.environ["TAGGER_CATALOG"]
        os.environ["TAGGER_CATALOG"] = f"{watched}.fresh"
        tagger("scan", library)
        fresh = contents()
        os.environ["TAGGER_CATALOG"] = watched
        # No rescan comes to the watcher's aid: the first is due after a quarter of an hour.
        patience = time.monotonic() + 60
        while (differences := contents() ^ fresh) and time.monotonic() < patience:
            time.sleep(2)
        assert soak.watcher.poll() is None, soak.watcher.said()
        is_sound = sql("PRAGMA integrity_check") == [("ok",)] and not sql(
            "PRAGMA foreign_key_check"
        )
        for line in sorted(differences):
            print("Fresh scan only:" if line in fresh else "Watcher only:", line[:200])
    print(f"{len(fresh) - 1} files. Sound: {is_sound}. Equal to a fresh scan: {not differences}")
    sys.exit(bool(differences) or not is_sound)


if __name__ == "__main__":
    main()
