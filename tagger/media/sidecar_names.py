"""Which XMP sidecar belongs to which photo or video."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from tagger.media.kinds import PHOTO_EXTENSIONS, VIDEO_EXTENSIONS

SUFFIX = ".xmp"
_MEDIA = {it[1:] for it in PHOTO_EXTENSIONS | VIDEO_EXTENSIONS}
_KNOWN = {*_MEDIA, SUFFIX[1:]}


def is_sidecar(name: str) -> bool:
    return name[-len(SUFFIX) :].lower() == SUFFIX


def stem(name: str) -> str:
    return name.rpartition(".")[0]


def extension(name: str) -> str:
    return name.rpartition(".")[2]


def folded(name: str) -> str:
    """One spelling for all letter cases and all ways of storing accents."""
    return unicodedata.normalize("NFC", name).casefold()


def bare_name(name: str) -> str:
    """What all files and sidecars that may belong together have in common."""
    bare, dot, ending = folded(name).rpartition(".")
    while dot and ending in _KNOWN:
        bare, dot, ending = bare.rpartition(".")
    return bare + dot + ending


class Sidecars:
    """The sidecars of one folder, named `IMG_1.jpg.xmp` or `IMG_1.xmp` in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._sidecars: dict[str, set[str]] = defaultdict(set)
        for name in filter(is_sidecar, self._names):
            self._add(name)

    def add_missing(self, name: str, naming: str) -> None:
        """Lists the sidecar that a file still needs.

        Apps that want a `full` name fall back on `IMG_1.xmp`. Those that want the `stem` read
        no other.
        """
        existing = self.of(name)
        if naming == "full" and not existing:
            self._add(name + SUFFIX)
        elif naming == "stem" and all(folded(stem(it)) == folded(name) for it in existing):
            self._add(stem(name) + SUFFIX)

    def _add(self, sidecar: str) -> None:
        self._sidecars[folded(stem(sidecar))].add(sidecar)

    def of(self, name: str) -> list[str]:
        """A file's sidecars. The one with its full name, which apps prefer, comes last."""
        if not self._sidecars:
            return []
        full = folded(name)
        short, long = self._sidecars.get(stem(full), ()), self._sidecars.get(full, ())
        if not short and not long:
            return []
        return [it for it in sorted(short) + sorted(long) if name in self.sharing(it)]

    def sharing(self, sidecar: str) -> list[str]:
        """The files that a sidecar describes: a RAW and its JPEG share `IMG_1.xmp`."""
        base = stem(sidecar)
        alike = self._media.get(folded(base), [])
        # Where `a.jpg` and `A.jpg` both exist, `a.jpg.xmp` is only the first one's.
        return [name for name in alike if base in (name, stem(name))] or alike

    @cached_property
    def _media(self) -> dict[str, list[str]]:
        media = defaultdict(list)
        for name in sorted(self._names):
            base, _, ending = (full := folded(name)).rpartition(".")
            if base and ending in _MEDIA:
                media[full].append(name)
                media[base].append(name)
        return media
