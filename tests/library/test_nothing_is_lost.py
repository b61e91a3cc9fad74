"""Random histories of scans, edits, exports, backups and kills lose nothing of the user's.

People and accidents change the files as they like. Around each command, whether it ends or is
killed, `Holdings.assert_kept_in` compares what existed before with what exists after.
Set TAGGER_HISTORIES to run more of them.
"""

import os
import random
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from tagger.xmp.packet import Packet, XmpError
from tests.support.killing import run_until
from tests.support.library import KNOWN_PHOTOS, jpeg, put
from tests.support.sidecars import bag, xmp

NAMES = ["a.jpg", "a.jpeg", "b.jpg", "trip/a.jpg", "trip/c.jpg"]
ACTIONS = ["running", "cooking", "reading"]
WORD = re.compile(rb"mine\d+x")
"""Each keyword, caption and note that the user writes is another of these."""
VERDICTS = """
    SELECT identity, action, confirmed, given FROM verdicts
    JOIN pictures ON pictures.id = picture_id
"""


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("[!.]*")) if path.is_file()}


def words_in(files):
    return {word for data in files.values() for word in WORD.findall(data)}


def pixels(photo):
    return photo[photo.index(b"\xff\xe0") :]


def is_well_formed(sidecar):
    try:
        return bool(Packet(sidecar))
    except XmpError:
        return False


def verdicts_in(catalog):
    """None if the catalog is damaged or absent."""
    try:
        with closing(sqlite3.connect(f"{catalog.as_uri()}?mode=rw", uri=True)) as database:
            is_whole = database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return set(database.execute(VERDICTS)) if is_whole else None
    except sqlite3.DatabaseError:
        return None


@dataclass
class Holdings:
    library: dict
    exports: dict
    verdicts: set | None
    backed_up: set | None

    def assert_kept_in(self, after, history):
        for path, data in self.library.items():
            if path.suffix != ".xmp" or not is_well_formed(data):
                assert after.library.get(path) == data, f"{path} was changed"
            elif path in after.library:
                assert is_well_formed(after.library[path]), f"{path} was damaged"
        lost = words_in(self.library) - words_in(after.library) - history.deleted_words
        assert not lost, "the library lost the user's words"

        everything = after.library | after.exports
        lost = words_in(self.exports) - words_in(everything) - history.deleted_words
        assert not lost, "an export lost the last copy of the user's words"
        for picture in map(jpeg, range(KNOWN_PHOTOS)):
            if any(data.endswith(pixels(picture)) for data in self.exports.values()):
                is_kept = any(data.endswith(pixels(picture)) for data in everything.values())
                assert is_kept, "an export lost the last whole copy of a photo"

        for before, now in ((self.verdicts, after.verdicts), (self.backed_up, after.backed_up)):
            if before is not None:
                assert now is not None, "a catalog or its backup was damaged"
                # Only a later verdict on the same picture and action replaces one.
                for *subject, _, given in before - now:
                    later = [it for it in now if list(it[:2]) == subject and it[3] > given]
                    assert later, "a verdict was lost"


class History:
    def __init__(self, library, seed):
        self.library, self.chance = library, random.Random(seed)
        self.exports, self.backup = library.parent / "exports", library.parent / "backup.sqlite"
        self.catalog = Path(os.environ["TAGGER_CATALOG"])
        self.photos, self.deleted_words, self.seen = set(), set(), Counter()
        self._numbers = count()

    def holdings(self):
        verdicts = map(verdicts_in, (self.catalog, self.backup))
        return Holdings(contents(self.library), contents(self.exports), *verdicts)

    def run(self, *arguments, may_be_killed=True):
        is_killed = may_be_killed and self.chance.random() < 0.4
        moment = self.chance.randrange(4, 24) if is_killed else None
        before = self.holdings()
        code = run_until(arguments, moment)
        print(*arguments, f"(to be killed at {moment}): {code}")  # noqa: T201  Shown on failure.
        before.assert_kept_in(self.holdings(), self)
        self.seen["killed" if code is None else "failed" if code else "succeeded"] += 1

    def word(self):
        return f"mine{next(self._numbers)}x"

    def some(self, pattern="*.jp*g", folder=None):
        found = sorted(it for it in (folder or self.library).rglob(pattern) if it.is_file())
        return self.chance.choice(found) if found else None

    def save(self, path, picture, keywords=(), caption=None):
        """Puts other XMP around the same pixels."""
        segment = b""
        if keywords:
            described = f'dc:description="{caption}" xmp:Rating="3"' if caption else ""
            packet = b"http://ns.adobe.com/xap/1.0/\0" + xmp(
                bag("dc:subject", *keywords), described
            )
            segment = b"\xff\xe1" + (len(packet) + 2).to_bytes(2) + packet
        self.photos.add(data := picture[:2] + segment + pixels(picture))
        put(path, data)

    # What the user and other programs do

    def shoot(self):
        free = [it for it in NAMES if not (self.library / it).exists()]
        if free:
            path = self.library / self.chance.choice(free)
            # What an old sidecar copied from a photo of this name does not describe the new one.
            for sidecar in path.parent.glob(f"{path.stem}.*xmp"):
                self.deleted_words |= set(WORD.findall(sidecar.read_bytes())) & self.in_photos
            picture = jpeg(self.chance.randrange(KNOWN_PHOTOS))
            self.save(path, picture, [self.word(), self.word()], self.word())

    @property
    def in_photos(self):
        return {word for data in self.photos for word in WORD.findall(data)}

    def edit_photo(self):
        """Replaces one keyword and the caption, strips them all, or tags a stripped photo."""
        if (path := self.some()) and (data := path.read_bytes()) in self.photos:
            words = [it.decode() for it in WORD.findall(data)]
            if b"dc:description" not in data:
                self.save(path, data, [*words, self.word()])
            elif self.chance.random() < 0.6:
                self.save(path, data)
            else:
                self.deleted_words |= {it.encode() for it in words[:2]}
                self.save(path, data, [*words[2:], self.word()], self.word())

    def edit_sidecar(self):
        if not (photo := self.some()):
            return
        path = self.chance.choice([photo.with_suffix(".xmp"), Path(f"{photo}.xmp")])
        data = path.read_bytes() if path.exists() else xmp(bag("dc:subject"))
        keyword = b"<rdf:Bag>", f"<rdf:li>{self.word()}</rdf:li>"
        note = f'<o:{(word := self.word())} xmlns:o="urn:other/">{word}</o:{word}>'
        if self.chance.random() < 0.5:
            data = data.replace(keyword[0], keyword[0] + keyword[1].encode(), 1)
        else:
            data = data.replace(b"</rdf:Description>", f"{note}</rdf:Description>".encode(), 1)
        path.write_bytes(data)

    def rename(self):
        path, new = self.some(), self.library / f"trip/{next(self._numbers)}.jpg"
        if path:
            new.parent.mkdir(exist_ok=True)
            path.rename(new)
            if (sidecar := Path(f"{path}.xmp")).exists() and self.chance.random() < 0.5:
                sidecar.rename(f"{new}.xmp")

    def accident(self):
        if path := self.some("[!.]*"):
            if self.chance.random() < 0.4:
                path.unlink()
            else:
                os.truncate(path, path.stat().st_size * self.chance.randrange(3) // 3)

    def edit_export(self):
        """With the size and time that it had."""
        if (path := self.some("*.jp*g", self.exports)) and not path.is_symlink():
            status, word = path.stat(), self.word().encode()
            path.write_bytes(path.read_bytes()[: -len(word)] + word)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            put(path.with_name(f"{self.word()}.txt"), self.word().encode())

    # Commands

    def scan(self):
        self.run("scan", self.library, "--workers", 1, *self.chance.choice([[], ["--xmp"]]))

    def judge(self):
        if path := self.some():
            verdict = self.chance.choice(["confirm", "confirm", "reject"])
            self.run(verdict, self.chance.choice(ACTIONS), path)

    def forget(self):
        if path := self.some():
            self.run("forget", path)

    def export_sidecars(self):
        options = [[], [], ["--naming", "stem"], ["--regions"], ["--remove"]]
        self.run("export", "xmp", *self.chance.choice(options))

    def export_files(self):
        filters = self.chance.choice([[], [], ["--action", "running"], ["--keyword", "slip"]])
        kinds = [["links", "--copy"]] * 5 + [["links"], ["html"]]
        kind, *options = self.chance.choice(kinds)
        self.run("export", kind, self.exports / kind, *options, *filters)

    def back_up(self):
        if self.backup.exists() and self.chance.random() < 0.3:  # The two names are swapped.
            self.run("--catalog", self.backup, "backup", self.catalog)
        else:
            self.run("backup", self.backup)

    def back_up_a_damaged_catalog(self):
        if verdicts_in(self.backup) is not None:
            with closing(sqlite3.connect(self.catalog)) as database:
                first_page = "SELECT rootpage FROM sqlite_master WHERE name = 'verdicts'"
                (page,) = database.execute(first_page).fetchone()
                (size,) = database.execute("PRAGMA page_size").fetchone()
            with self.catalog.open("r+b") as file:
                file.seek((page - 1) * size)
                file.write(bytes(size))
            self.run("backup", self.backup)
            shutil.copyfile(self.backup, self.catalog)


WEIGHTS = {
    History.shoot: 1,
    History.edit_photo: 4,
    History.edit_sidecar: 3,
    History.rename: 1,
    History.accident: 2,
    History.edit_export: 1,
    History.scan: 2,
    History.judge: 4,
    History.forget: 0.5,
    History.export_sidecars: 6,
    History.export_files: 5,
    History.back_up: 3,
    History.back_up_a_damaged_catalog: 1,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("TAGGER_HISTORIES", 2))))
def test_no_history_loses_what_the_user_made_or_a_last_good_copy(library, seed):
    history = History(library, seed)
    for _ in range(4):
        history.shoot()
    history.run("scan", library, "--workers", 1, may_be_killed=False)
    history.run("confirm", "running", *contents(library), may_be_killed=False)

    for step in history.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=70):
        print(step.__name__)  # noqa: T201
        step(history)

    assert history.seen["succeeded"] > 10
    assert history.seen["killed"]
    history.run("export", "xmp", "--remove", may_be_killed=False)
    assert not list(library.rglob(".tagger-*"))
