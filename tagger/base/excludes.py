"""The user's exclude patterns, and which paths they match."""

import fnmatch
import glob
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tagger.base.paths import expanded, is_within

_MARK_BYTES = 8


@dataclass(frozen=True, slots=True, order=True)
class Exclude:
    place: str
    """The folder that it was given for, or the settings file that named it."""
    pattern: str
    in_settings: bool = False
    """Such a pattern applies in every folder."""


class KeptOut(NamedTuple):
    """An excluded file or folder, as a walk last saw it."""

    path: str
    inode: str
    marks: frozenset[bytes]
    """For a few of its files, a hash of the size and time."""

    @classmethod
    def unpacked(cls, path: str, inode: str, marks: bytes) -> "KeptOut":
        starts = range(0, len(marks), _MARK_BYTES)
        return cls(path, inode, frozenset(marks[at : at + _MARK_BYTES] for at in starts))

    @property
    def clues(self) -> list[str | bytes]:
        return [self.inode, *self.marks]


class Excluded:
    """What the patterns exclude beneath one scanned folder, the root."""

    def __init__(self, root: str, excludes: Iterable[Exclude]) -> None:
        self.root, self._excludes = root, list(excludes)
        by_folder = defaultdict(list)
        for exclude in self._excludes:
            folder = root if exclude.in_settings else exclude.place
            if is_within(root, folder) or is_within(folder, root):
                by_folder[folder].append(exclude.pattern)
        self._patterns = [_Patterns(*item) for item in by_folder.items()]
        self.has_excludes = bool(by_folder)

    def excludes(self, path: str) -> bool:
        return any(patterns.match(path) for patterns in self._patterns)

    def among(self, prefix: str, names: list[str]) -> set[str]:
        """Those that are excluded, of the names in a folder. `prefix` ends with a separator."""
        return {name for patterns in self._patterns for name in patterns.among(prefix, names)}

    def keeps_out(self, path: str) -> bool:
        """Whether the path is excluded, or any folder between it and the root."""
        steps = map(str, (Path(path), *Path(path).parents))
        return any(self.excludes(it) for it in steps if not is_within(self.root, it))

    def excludes_root(self) -> bool:
        """The settings may name a folder that was scanned by itself before they did."""
        patterns = (it.pattern for it in self._excludes if it.in_settings)
        return _Patterns(str(Path(self.root).parent), patterns).match(self.root)


def standard_form(pattern: str) -> str:
    """With forward slashes and, if it is a whole path, its links followed."""
    if pattern.startswith("~/") or Path(pattern).is_absolute():
        pattern = os.path.realpath(expanded(pattern))
    pattern = unicodedata.normalize("NFC", pattern).replace(os.sep, "/")
    return pattern.removeprefix("./").removeprefix("**/").rstrip("/")


class _Patterns:
    """Those that apply beneath one folder."""

    def __init__(self, folder: str, patterns: Iterable[str]) -> None:
        forms = [form for pattern in patterns for form in _forms(pattern)]
        self._names = _any_of(form for form in forms if "/" not in form)
        self._absolute = _any_of(form for form in forms if Path(form).anchor)
        self._relative = _any_of(f"*/{it}" for it in forms if "/" in it and not Path(it).anchor)
        self._prefix = folder.rstrip(os.sep) + os.sep
        self._above = len(unicodedata.normalize("NFC", str(Path(folder).parent)).rstrip(os.sep))

    def match(self, path: str) -> bool:
        folder, separator, name = path.rpartition(os.sep)
        return bool(self.among(folder + separator, [name]))

    def among(self, prefix: str, names: list[str]) -> list[str]:
        """A folder at a time, since a rescan asks this of every file."""
        if not prefix.startswith(self._prefix):
            return []
        whole = unicodedata.normalize("NFC", prefix).replace(os.sep, "/")
        starts = (self._names, ""), (self._absolute, whole), (self._relative, whole[self._above :])
        return [
            name
            for pattern, start in starts
            if pattern
            for name in names
            if pattern.match(start + unicodedata.normalize("NFC", name))
        ]


def _any_of(patterns: Iterable[str]) -> re.Pattern[str] | None:
    either = "|".join(map(fnmatch.translate, patterns))
    return re.compile(either, re.IGNORECASE) if either else None


def _forms(pattern: str) -> set[str]:
    """Brackets may be a set of characters or part of a name. `X/*` means the folder X too."""
    pattern = standard_form(pattern)
    forms = {pattern, pattern.replace("[", glob.escape("["))}
    forms |= {form.replace("/**/", "/") for form in forms}
    return forms | {re.sub(r"(?<=[^*/])/\*+$", "", form) for form in forms}
