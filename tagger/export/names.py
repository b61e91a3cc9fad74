"""Unique names within one folder, which keep a shot's JPEG, RAW and sidecars together."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePath

import xxhash

from tagger.media.kinds import kind_of
from tagger.media.sidecar_names import bare_name, folded, is_sidecar


class UniqueNames:
    """Apps pair files by their stem, so two shots never share one: the second is `IMG_1 (2)`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._names = set(map(folded, taken))
        self._stems = set(map(bare_name, self._names))
        self._stem_of_shot: dict[str, str] = {}
        self._repeats: Counter[str] = Counter()

    def remember(self, shot: str, name: str) -> None:
        """Notes the name that an earlier run gave to a file of this shot."""
        self._stem_of_shot[shot] = _split(name)[0]

    def choose(self, shot: str, name: str) -> str:
        wanted, ending = _split(name)
        stem = self._stem_of_shot.get(shot)
        if stem is None or folded(stem + ending) in self._names:
            stem = wanted
            while bare_name(stem + ending) in self._stems:
                self._repeats[wanted] += 1
                stem = f"{wanted} ({self._repeats[wanted] + 1})"
            self._stem_of_shot[shot] = stem
        self.claim(stem + ending)
        return stem + ending

    def claim(self, name: str) -> bool:
        """Takes exactly this name, and says whether it was free."""
        is_free = folded(name) not in self._names
        self._names.add(folded(name))
        self._stems.add(bare_name(name))
        return is_free


def shot_key(folder: Path, name: str) -> str:
    """The same for files of one source folder that should keep sharing a stem."""
    return hashed(f"{folder}/{bare_name(name)}")


def sidecar_name(sidecar: str, owner: str) -> str:
    """The sidecar's name once its owner is called `owner`."""
    return _split(owner)[0] + _split(sidecar)[1]


def hashed(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(os.fsencode(text))


def _split(name: str) -> tuple[str, str]:
    """`IMG_1.CR2.xmp` is `IMG_1` and `.CR2.xmp`."""
    stem = PurePath(name).stem
    while kind_of(stem) or is_sidecar(PurePath(stem).suffix):
        stem = PurePath(stem).stem
    return stem, name[len(stem) :]
