"""A folder of exported files that is safe to fill again, and that scans pass by."""

import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePath
from typing import NamedTuple, Self

import xxhash

from tagger.base.atomic import replacing
from tagger.catalog.records import Record
from tagger.export.marks import IGNORE_MARKER
from tagger.export.output import make_folder
from tagger.media.kinds import kind_of


class _Entry(NamedTuple):
    """Holds no path of an original, since the folder may be shared."""

    key: str
    version: str
    group: str
    picture: str
    folder: str
    name: str
    stamp: str


class OutputFolder:
    """Keeps a list of the files it made. All others, and any changed since, are left alone."""

    def __init__(self, root: Path, export: str) -> None:
        make_folder(root)
        self.root = root
        self._list = root / f".tagger-{export}.jsonl"
        self._entries: dict[str, _Entry] = {}
        with suppress(FileNotFoundError):
            for line in self._list.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # The last line of a killed run.
                    entry = _Entry(*map(str, json.loads(line)))
                    if all(_is_name(part) for part in (entry.folder, entry.name)):
                        self._entries[entry.key] = entry
        self._log = self._list.open("a", buffering=1, encoding="ascii")
        self._log.write("\n")
        self._wanted: set[str] = set()
        self._taken: set[Path] = set()
        self._folders: dict[str, Path] = {}
        self._next_number: Counter[Path] = Counter()
        self._naming = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._log.close()
        with replacing(self._list) as scratch:
            scratch.write_text("".join(f"{json.dumps(it)}\n" for it in self._entries.values()))

    def place(
        self,
        group: str,
        name: str,
        record: Record,
        make: Callable[[Path], object],
        version: str = "",
    ) -> Path:
        """Has `make` write a file into the group's subfolder, unless this version is there."""
        key = _hashed(f"{group}/{name}/{record.id}/{record.identity.hex()}")
        version = _hashed(version)
        self._wanted.add(key)
        with self._naming:
            folder = self._folder(group)
        old = self._entries.get(key)
        if old and old.version == version and self._is_intact(old):
            return self._path(old)
        intact = self._path(old) if old and self._is_intact(old) else None
        # A copy may be all that is left of a picture. A link to nothing does not replace it.
        if intact and intact.exists() and not record.path.exists():
            return intact
        with self._naming:
            path = intact or self._free(folder / name)
            self._taken.add(path)
        with replacing(path, path.suffix) as scratch:
            make(scratch)
            where = (path.parent.name, path.name, _stamp(scratch))
            entry = _Entry(key, version, group, record.identity.hex(), *where)
            self._log.write(f"{json.dumps(entry)}\n")
        self._entries[key] = entry
        return path

    def prune(
        self, groups: Collection[str] = (), has_original: Callable[[bytes], bool] = bool
    ) -> int:
        """Deletes what earlier runs put in these groups, or in any, and this one did not want.

        A file stays if it may be all that is left of a picture.
        """
        removed, emptied = 0, set()
        for key, entry in list(self._entries.items()):
            if key in self._wanted or (groups and entry.group not in groups):
                continue
            if self._is_intact(entry):
                path = self._path(entry)
                if not path.is_symlink() and not has_original(bytes.fromhex(entry.picture)):
                    continue
                path.unlink()
                emptied.add(path.parent)
                removed += 1
            del self._entries[key]
        for folder in emptied:
            if list(folder.iterdir()) == [folder / IGNORE_MARKER]:
                (folder / IGNORE_MARKER).unlink()
                folder.rmdir()
        return removed

    def _folder(self, group: str) -> Path:
        """The marker would hide the user's own photos, so a folder that holds any is not used."""
        if group not in self._folders:
            name = group.replace("/", "_").replace("\\", "_").lstrip(".")
            names = (name if number == 1 else f"{name} ({number})" for number in count(1))
            folder = next(filter(_is_usable, (self.root / name for name in names)))
            folder.mkdir(exist_ok=True)
            if not (folder / IGNORE_MARKER).exists():
                (folder / IGNORE_MARKER).touch()
            self._folders[group] = folder
        return self._folders[group]

    def _free(self, wanted: Path) -> Path:
        path = wanted
        while path in self._taken or os.path.lexists(path):
            self._next_number[wanted] += 1
            path = wanted.with_stem(f"{wanted.stem} ({self._next_number[wanted] + 1})")
        return path

    def _path(self, entry: _Entry) -> Path:
        return self.root / entry.folder / entry.name

    def _is_intact(self, entry: _Entry) -> bool:
        try:
            return _stamp(self._path(entry)) == entry.stamp
        except OSError:
            return False


def _is_name(text: str) -> bool:
    return text not in ("", "..") and PurePath(text).name == text


def _is_usable(folder: Path) -> bool:
    if not folder.is_dir() or folder.is_symlink():
        return not os.path.lexists(folder)
    if (folder / IGNORE_MARKER).exists():
        return True
    return not any(kind_of(path) or path.is_dir() for path in folder.iterdir())


def _stamp(path: Path) -> str:
    if path.is_symlink():
        return _hashed(str(path.readlink()))
    status = path.stat()
    return f"{status.st_size}/{status.st_mtime_ns}"


def _hashed(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(os.fsencode(text))
