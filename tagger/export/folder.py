"""A folder of exported files that is safe to fill again, and that scans pass by."""

import os
import stat
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from tagger.base.atomic import clear_abandoned, naming_errors, replacing
from tagger.base.errors import TaggerError
from tagger.catalog.files.lookup import Original
from tagger.catalog.records import Record
from tagger.export.manifest import (
    MARKER_TEXT,
    ExportedFile,
    ExportKind,
    manifest_path,
    read_manifest,
    skipped_names,
)
from tagger.export.marks import IGNORE_MARKER
from tagger.export.names import UniqueNames, hashed, shot_key
from tagger.export.originals import mode_for
from tagger.export.report import Report
from tagger.export.sealed import make_folder
from tagger.export.spare import file_digest
from tagger.media.kinds import kind_of
from tagger.media.sidecar_names import is_sidecar

FLAT = ""
"""The group whose files lie in the output folder itself."""

Judge = Callable[[ExportedFile, Path], bool]
"""Answers a question about a file that an earlier run made."""


def _always(entry: ExportedFile, path: Path) -> bool:
    return True


@contextmanager
def output_folder(
    root: Path, kind: ExportKind, report: Report, recognises: Judge = _always
) -> Iterator["OutputFolder"]:
    """Version 0.1 recorded no digests. `recognises` says whether a file of its is unedited,
    given that its size is right."""
    make_folder(root)
    lock = FileLock(root / ".tagger-lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise TaggerError(f"{root}: another export is writing here. Wait for it to end.") from None
    try:
        folder = OutputFolder(root, kind, report, recognises)
        yield folder
        folder.finish()
    finally:
        lock.release()


class OutputFolder:
    """Lists each file in its manifest before it appears. Other files, and edited ones, stay."""

    def __init__(self, root: Path, kind: ExportKind, report: Report, recognises: Judge) -> None:
        self._root, self._report, self._recognises = root, report, recognises
        self._holds_previews = kind in ("gallery", "coco")
        self._manifest = manifest_path(root, kind)
        self._entries: dict[str, ExportedFile] = {}
        for entry in read_manifest(self._manifest):
            # A later line for a key may be of a file that was never put in place.
            if entry.key not in self._entries or self._is_unedited(entry):
                self._entries[entry.key] = entry
        self._sidecar_keys = {
            (it.group, it.name, it.picture): it.key
            for it in self._entries.values()
            if is_sidecar(it.name)
        }
        self._wanted: set[str] = set()
        self._folders: dict[str, str] = {}
        self._names: dict[str, UniqueNames] = {}
        self._lock = threading.Lock()
        self._used = {entry.folder for entry in self._entries.values()}
        self._append(b"\n")
        for name in {FLAT, *self._used}:
            self._clear(name)

    def holds_copies(self) -> bool:
        return any(not it.is_link and self._path(it).exists() for it in self._entries.values())

    def place(
        self,
        group: str,
        name: str,
        source: Record | Original,
        make: Callable[[Path], object],
        version: str = "",
        *,
        is_held_by: Callable[[Path, Path], bool] | None = None,
    ) -> Path:
        """Has `make` write a file into the group's subfolder, unless this version is there.

        Unless an earlier version `is_held_by` the new one, it stays under another name.
        """
        entry, is_there = self._plan(group, name, source, version)
        path, mode = self._path(entry), mode_for(source.path)
        if is_there:
            with suppress(OSError):
                if (allowed := stat.S_IMODE(path.stat().st_mode)) & ~mode & 0o066:
                    path.chmod(allowed & (mode | 0o111))
            return path
        with replacing(path, path.suffix, mode=mode) as scratch:
            make(scratch)
            if is_held_by and path.is_file() and not is_held_by(path, scratch):
                self._set_aside(entry)
            entry = entry._replace(stamp=_stamp(scratch), digest=file_digest(scratch))
            self._append(entry.line())
        self._entries[entry.key] = entry
        return path

    def link(self, group: str, record: Record) -> None:
        entry, is_there = self._plan(group, record.path.name, record, str(record.path))
        if not is_there:
            entry = entry._replace(stamp=hashed(str(record.path)))
            self._append(entry.line())
            with naming_errors(path := self._path(entry)):
                path.unlink(missing_ok=True)
                path.symlink_to(record.path)
            self._entries[entry.key] = entry

    def prune(self, in_scope: Callable[[str], bool] = bool, is_spare: Judge = _always) -> None:
        """Deletes what earlier runs put in the groups in scope, and this one did not want.

        A run that exported nothing probably had a wrong filter, and deletes nothing. `is_spare`
        says whether the library still has what a file holds.
        """
        failed = {file.identity.hex() for file in self._report.failed}
        for key, entry in list(self._entries.items()) if self._wanted else ():
            if key in self._wanted or not in_scope(entry.group) or entry.picture in failed:
                continue
            path = self._path(entry)
            if not entry.is_link and path.exists() and not is_spare(entry, path):
                self._report.notes["Kept, as the originals are gone, offline or changed"] += 1
                continue
            if self._is_unedited(entry):
                path.unlink()
                self._report.removed += 1
            del self._entries[key]

    def finish(self) -> None:
        listed: dict[str, set[str]] = {name: set() for name in self._used - {FLAT}}
        for entry in self._entries.values():
            listed.setdefault(entry.folder, set()).add(entry.name)
        for name, files in listed.items():
            if name != FLAT and (folder := self._root / name).is_dir():
                self._tidy(folder, files)
        with replacing(self._manifest) as scratch:
            scratch.write_bytes(b"".join(entry.line() for entry in self._entries.values()))

    def _plan(
        self, group: str, name: str, source: Record | Original, version: str
    ) -> tuple[ExportedFile, bool]:
        """Where a file goes, and whether nothing needs to be written there."""
        shot, picture = shot_key(source.path.parent, name), source.identity.hex()
        # A sidecar may have two owners, and goes by the name that its owner got.
        owner = shot if is_sidecar(name) else f"{source.id}/{picture}"
        key, version = hashed(f"{group}/{name}/{owner}"), hashed(version)
        key = self._sidecar_keys.get((group, name, picture), key)  # Its library may have moved.
        self._wanted.add(key)
        if old := self._entries.get(key):
            # Reading the content can wait until the file is to be replaced or deleted.
            is_current = old.version == version
            if not (is_current and self._looks_unedited(old)):
                old = self._verified(old)
        with self._lock:
            folder = self._folder(group)
            if old:
                self._names_in(old.folder).remember(shot, old.name)
                self._entries[key] = old._replace(shot=shot)
                return old._replace(version=version, shot=shot), is_current
            self._entries.pop(key, None)
            # Where a sidecar's name is taken, an app has saved the user's edits to the copy.
            is_taken = is_sidecar(name) and not self._names_in(folder).claim(name)
            name = name if is_sidecar(name) else self._names_in(folder).choose(shot, name)
        return ExportedFile(key, version, group, picture, folder, name, "", "", shot), is_taken

    def _looks_unedited(self, entry: ExportedFile) -> bool:
        with suppress(OSError):
            return (entry.is_link or bool(entry.digest)) and _stamp(
                self._path(entry)
            ) == entry.stamp
        return False

    def _is_unedited(self, entry: ExportedFile) -> bool:
        """By content: an editor may keep a file's size and time, and `cp -r` changes the time."""
        path = self._path(entry)
        if entry.is_link or path.is_symlink():
            return self._looks_unedited(entry)
        if not path.is_file() or not entry.stamp.startswith(f"{path.stat().st_size}/"):
            return False
        return file_digest(path) == entry.digest if entry.digest else self._recognises(entry, path)

    def _verified(self, entry: ExportedFile) -> ExportedFile | None:
        """The entry brought up to date, or None if its file was edited or is gone."""
        if not self._is_unedited(entry):
            return None
        path = self._path(entry)
        digest = entry.digest or ("" if entry.is_link else file_digest(path))
        return entry._replace(stamp=_stamp(path), digest=digest)

    def _set_aside(self, entry: ExportedFile) -> None:
        if not (path := self._path(entry)).is_symlink():
            with self._lock:
                name = self._names_in(entry.folder).choose(entry.key, entry.name)
            path.rename(path.with_name(name))
            self._report.notes["Kept under a new name, as the originals have changed"] += 1

    def _folder(self, group: str) -> str:
        """The group's subfolder. One that the user made is never used."""
        if group != FLAT and group not in self._folders:
            wanted = group.replace("/", "_").replace("\\", "_").lstrip(".")
            names = (wanted if number == 1 else f"{wanted} ({number})" for number in count(1))
            folder = self._root / next(filter(self._is_usable, names))
            folder.mkdir(exist_ok=True)
            if not _has_our_marker(folder) and skipped_names(folder) is not None:
                with naming_errors(marker := folder / IGNORE_MARKER):
                    marker.write_bytes(MARKER_TEXT)
            self._clear(folder.name)
            self._used.add(folder.name)
            self._folders[group] = folder.name
        return self._folders.get(group, FLAT)

    def _is_usable(self, name: str) -> bool:
        folder = self._root / name
        if not folder.is_dir() or folder.is_symlink():
            return not os.path.lexists(folder)
        if name in self._used or _has_our_marker(folder):
            return True
        self._note_hidden(folder, ())
        return False

    def _names_in(self, folder: str) -> UniqueNames:
        if folder not in self._names:
            taken = {it.name for it in (self._root / folder).iterdir()}
            self._names[folder] = names = UniqueNames(taken)
            for entry in list(self._entries.values()):
                if entry.folder == folder and entry.shot and entry.name in taken:
                    names.remember(entry.shot, entry.name)
        return self._names[folder]

    def _clear(self, folder: str) -> None:
        # Only we write in a folder of previews, where a leftover would be shared with the rest.
        clear_abandoned(self._root / folder, is_sole_writer=self._holds_previews and folder != FLAT)

    def _tidy(self, folder: Path, listed: Collection[str]) -> None:
        self._note_hidden(folder, listed)
        if self._holds_previews and (strays := _others_in(folder, listed)):
            self._report.notes[f"Left in {folder}, as you added or edited them"] = strays
        if not listed and (_has_our_marker(folder) or skipped_names(folder) is not None):
            (folder / IGNORE_MARKER).unlink(missing_ok=True)
            with suppress(OSError):  # It holds something of the user's.
                folder.rmdir()

    def _note_hidden(self, folder: Path, listed: Collection[str]) -> None:
        """Version 0.1 may have left a marker that cannot be told from one of the user's."""
        is_hidden = not _has_our_marker(folder) and skipped_names(folder) is None
        if is_hidden and (hidden := _others_in(folder, listed)):
            self._report.notes[f"Not scanned until you delete {folder / IGNORE_MARKER}"] = hidden

    def _append(self, line: bytes) -> None:
        with self._lock, naming_errors(self._manifest), self._manifest.open("ab") as log:
            log.write(line)

    def _path(self, entry: ExportedFile) -> Path:
        return self._root / entry.folder / entry.name


def _has_our_marker(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / IGNORE_MARKER).read_bytes() == MARKER_TEXT
    return False


def _others_in(folder: Path, listed: Collection[str]) -> int:
    names = (it.name for it in folder.iterdir())
    return sum(bool(kind_of(it)) and it not in listed and it[0] != "." for it in names)


def _stamp(path: Path) -> str:
    if path.is_symlink():
        # Windows gives `C:\a` back as `\\?\C:\a`, and `\\nas\a` as `\\?\UNC\nas\a`.
        return hashed(str(path.readlink()).replace("\\\\?\\UNC", "\\").removeprefix("\\\\?\\"))
    status = path.stat()
    return f"{status.st_size}/{status.st_mtime_ns}"
