"""Bringing the catalog's rows in line with the folders on disk.

A folder that has gone is told apart from one whose drive is away.
"""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from tagger.base.paths import is_within
from tagger.catalog.database import Catalog
from tagger.catalog.files import inventory
from tagger.catalog.files.backlog import FRESH, due_by_age
from tagger.catalog.files.excludes import load_excludes
from tagger.catalog.files.inventory import FileState, Folder, KnownFile
from tagger.catalog.files.metadata import store_sidecar_metadata
from tagger.catalog.files.roots import load_roots
from tagger.catalog.storage.engines import plain
from tagger.catalog.storage.outline import mark_scanned
from tagger.library.context import ScanContext
from tagger.library.discovery.excludes import MoveDetector
from tagger.library.discovery.listing import EMPTY, Entry, Listing, digest_of, storable
from tagger.library.discovery.renames import RenameDetector
from tagger.library.discovery.skip_rules import SkipRules
from tagger.library.discovery.volumes import EMPTY_ROOT, NOT_MOUNTED, Volumes, reason_of
from tagger.library.discovery.walk import Listed, Walker
from tagger.library.workers.protocol import FolderChanged
from tagger.media.icloud import is_photo_details
from tagger.media.metadata import SidecarMetadata
from tagger.media.sidecar_names import Sidecars
from tagger.media.sidecars import read_sidecars
from tagger.media.takeout import TakeoutNames


class Reconciler:
    """One pass. It writes only where a folder's listing differs from the last one."""

    def __init__(
        self, context: ScanContext, catalog: Catalog, fresh: bool, walker: Walker | None = None
    ) -> None:
        """`walker` has just listed some of the folders."""
        self._catalog, self._fresh = catalog, fresh
        self._inbox, self._stop = context.inbox, context.stop
        self.listed = 0
        with catalog.read() as connection:
            excludes = load_excludes(connection)
            roots = [root.path for root in load_roots(connection)]
        if not walker or (walker.roots, walker.excludes) != (roots, excludes):
            walker = Walker(roots, excludes, self._stop)
        self.walker = walker
        self._moves = MoveDetector(catalog, self._inbox.put)
        self._renames = RenameDetector(catalog, self._inbox.put)

    def tree(self, top: str) -> None:
        for start in {top, *(root for root in self.walker.roots if is_within(root, top))}:
            self.folder(start, deep=True)
            if start in self.walker.rules and not self._stop.is_set():
                with self._catalog.write() as connection:
                    mark_scanned(plain(connection), [start])

    def folder(self, top: str, deep: bool, witnessed: bool = False) -> None:
        """If an event `witnessed` the change, an empty root was emptied and is not offline."""
        if not (rules := self._rules_of(top)):
            return
        is_reached, listed_before = rules.reaches(top), self.listed
        with self._catalog.read() as connection:
            known = inventory.load_folders(connection, top, deep or not is_reached)
        if not is_reached and rules.excludes(top):
            self._renames.note(self.walker.pass_by([top], rules))
        for path, seen in self.walker.walk(top, rules, deep) if is_reached else ():
            if isinstance(seen, OSError):
                if path in self.walker.rules or not isinstance(seen, FileNotFoundError):
                    self._set_offline(path, known.pop(path, None), reason_of(seen))
                continue
            self._renames.note(self.walker.pass_by(seen.listing.passed_by, rules))
            if seen.unchanged:
                self.listed += seen.unchanged
                known.pop(path, None)
            elif seen.listing.media:
                last = known.get(path)
                has_changed = not last or last.listing != seen.listing.digest()
                if has_changed and self._renew_rules(seen, rules, is_new=not last):
                    self.listed = listed_before
                    self.folder(top, deep, witnessed)
                    return
                self.listed += len(seen.listing.media)
                self._update(seen, rules, known.pop(path, None))
        # The known folders that are left no longer show any photo.
        listings: dict[str, Listed | OSError] = {}
        for path, folder in known.items():
            is_settled = folder.listing == EMPTY and not folder.offline
            if not (is_settled or self._stop.is_set()) and self._rules_of(path) is rules:
                self._check_vanished(path, rules, listings, witnessed)

    def files(self, folder: str, paths: Collection[str]) -> None:
        """Only these files of a folder."""
        rules = SkipRules(folder, self.walker.excludes)
        known = self._known(folder)
        seen = self.walker.look(folder, rules)
        if isinstance(seen, OSError):
            self._set_offline(folder, known, reason_of(seen))
        elif known and known.volume != seen.volume.name and not seen.listing.media:
            self._set_offline(folder, known, NOT_MOUNTED)
        else:
            self.listed += len(paths)
            self._update(seen, rules, known, only=paths)

    def _renew_rules(self, seen: Listed, rules: SkipRules, is_new: bool) -> bool:
        """True if the excludes have changed: this folder, or another walk, may reveal a move."""
        if is_new:
            self._moves.check(seen.path, {name: size for name, size, *_ in seen.listing.media})
        self._renames.check(rules.root, seen.path, seen.listing.media)
        with self._catalog.read() as connection:
            before, excludes = self.walker, load_excludes(connection)
        if excludes != before.excludes:
            self.walker = Walker(before.roots, excludes, self._stop)
            self.walker.skipped = before.skipped
        return self.walker is not before

    def _rules_of(self, path: str) -> SkipRules | None:
        above = (str(place) for place in (Path(path), *Path(path).parents))
        return next(
            (self.walker.rules[place] for place in above if place in self.walker.rules), None
        )

    def _known(self, path: str) -> Folder | None:
        with self._catalog.read() as connection:
            return inventory.load_folders(connection, path, deep=False).get(path)

    def _check_vanished(
        self, path: str, rules: SkipRules, listings: dict[str, Listed | OSError], witnessed: bool
    ) -> None:
        """Files have gone only if a folder at or above theirs is listed on their own volume."""
        if not (known := self._known(path)):
            return None
        anchor = step = path
        while not rules.reaches(anchor):
            anchor, step = str(Path(anchor).parent), anchor
        if anchor not in listings:
            listings[anchor] = self.walker.look(anchor, rules)
        seen = listings[anchor]
        if isinstance(seen, OSError):
            return self._set_offline(path, known, reason_of(seen))
        if anchor == path and seen.listing.media:
            return self._update(seen, rules, known)
        with self._catalog.read() as connection:
            has_files = inventory.has_files(connection, known.id)
        reason = None
        if any(inner == step for inner, _ in seen.listing.folders):
            reason = "it cannot be entered"
        elif known.volume != seen.volume.name or not self._is_still_mounted(seen):
            reason = NOT_MOUNTED
        elif anchor == rules.root and seen.listing.is_empty and not witnessed:
            reason = EMPTY_ROOT
        if has_files and reason:
            return self._set_offline(path, known, reason)
        return self._update(Listed(path, seen.volume, Listing()), rules, known)

    def _is_still_mounted(self, seen: Listed) -> bool:
        """A drive can be pulled in the middle of a walk."""
        try:
            return Volumes().of(seen.path) == seen.volume
        except OSError:
            return False

    def _set_offline(self, path: str, known: Folder | None, reason: str) -> None:
        if not known or known.offline != reason:
            with self._catalog.write() as connection:
                inventory.save_folder(connection, path, offline=reason)

    def _update(
        self,
        seen: Listed,
        rules: SkipRules,
        known: Folder | None,
        only: Collection[str] | None = None,
    ) -> None:
        digest = None if only else seen.listing.digest() if seen.listing.media else EMPTY
        if digest and known and known[1:] == (seen.volume.name, digest, None):
            return
        states = [s for s in _file_states(seen.path, seen.listing) if not only or s.path in only]
        changes = _Changes(self._fresh)
        with self._catalog.read() as connection:
            rows = inventory.files_in(connection, known.id) if known else []
            rows = [row for row in rows if not only or row.state.path in only]
            changes.compare_all(connection, states, rows)
        with self._catalog.write() as connection:
            now = inventory.load_folders(connection, seen.path, deep=False).get(seen.path)
            if now == known:
                old = known.volume if known and len(changes.gone) < len(rows) else None
                if old and old != seen.volume.name and seen.volume.is_mounted_like(old):
                    # The same files under a new serial number: it is the same drive.
                    inventory.rename_volume(connection, rules.root, old, seen.volume.name)
                values = {"volume": seen.volume.name, "listing": digest, "offline": None}
                folder_id = inventory.save_folder(connection, seen.path, **values)
                changed = changes.apply(connection, folder_id)
            else:
                changed = None
        if changed:
            self._inbox.put(changed)
        elif (
            isinstance(again := self.walker.look(seen.path, rules), Listed) and again.listing.media
        ):
            # Another walk wrote meanwhile, and its listing may be the later one.
            self._update(again, rules, now, only)


def _file_states(folder: str, listing: Listing) -> list[FileState]:
    prefix = folder.rstrip(os.sep) + os.sep
    sidecars = _sidecars_by_owner(listing)
    # For a moment, a cloud file and its stub can both exist. The file wins.
    entries = {entry[0]: entry for entry in sorted(listing.media, key=lambda entry: not entry[4])}
    # Ids follow names, and so put in order the frames of a burst that share one second.
    return [
        FileState(
            prefix + name,
            size,
            storable(mtime_ns),
            storable(ctime_ns),
            placeholder,
            # A sidecar that is only in the cloud is left there.
            "/".join(sidecar[0] for sidecar in sidecars.get(name, ()) if not sidecar[4]),
            digest_of(sidecars[name]) if sidecars.get(name) else 0,
        )
        for name, size, mtime_ns, ctime_ns, placeholder in sorted(entries.values())
    ]


def _sidecars_by_owner(listing: Listing) -> dict[str, list[Entry]]:
    if not listing.sidecars:
        return {}
    by_name = {entry[0]: entry for entry in listing.sidecars}
    names = [entry[0] for entry in listing.media + listing.sidecars]
    pairs, takeout = Sidecars(names), TakeoutNames(names)
    tables = sorted(filter(is_photo_details, by_name))
    return {
        name: [by_name[found] for found in tables + takeout.of(name) + pairs.of(name)]
        for name, *_ in listing.media
    }


@dataclass(slots=True)
class _Changes:
    """What differs in one folder. Disks are read first, so that the transaction is short."""

    fresh: bool
    added: list[tuple[FileState, int | None]] = field(default_factory=list)
    moved: list[tuple[KnownFile, FileState]] = field(default_factory=list)
    updated: dict[int, tuple[FileState, int | None]] = field(default_factory=dict)
    replaced: list[int] = field(default_factory=list)
    sidecars: dict[int, SidecarMetadata | None] = field(default_factory=dict)
    gone: list[int] = field(default_factory=list)

    def compare_all(
        self, connection: Connection, states: list[FileState], known: Collection[KnownFile]
    ) -> None:
        by_path = {file.state.path: file for file in known}
        new = [state for state in states if state.path not in by_path]
        twins = {
            _move_key(file.state): file for file in inventory.files_stamped_like(connection, new)
        }
        for state in states:
            twin = None if state.path in by_path else twins.pop(_move_key(state), None)
            if file := by_path.pop(state.path, None):
                self._compare(file, state)
            elif twin and not os.path.lexists(twin.state.path):
                self.moved.append((twin, state))
                self._compare(twin, state)
            else:
                self.added.append((state, self._due(state)))
        self.gone = [file.id for file in by_path.values() if not file.missing]

    def _compare(self, file: KnownFile, state: FileState) -> None:
        is_edited = state.stamp != file.state.stamp or state.placeholder != file.state.placeholder
        if is_edited or file.missing or state != file.state:
            self.updated[file.id] = state, self._due(state) if is_edited else None
        if is_edited and file.missing and not state.placeholder:
            self.replaced.append(file.id)  # another file has taken the name
        is_read_anyway = is_edited and not state.placeholder
        is_evicted = state.sidecar_stamp and not state.sidecar_names
        if state.sidecar_stamp != file.state.sidecar_stamp and not (is_read_anyway or is_evicted):
            self.sidecars[file.id] = sidecar = _read_sidecars(file, state)
            is_unknown = file.skipped and sidecar and sidecar.problems
            is_out_or_back = bool(sidecar and sidecar.withheld) != file.skipped and not is_unknown
            if is_out_or_back or (sidecar and sidecar.orientation) != file.sidecar_orientation:
                self.updated[file.id] = state, self._due(state)

    def _due(self, state: FileState) -> int | None:
        if state.placeholder:
            return None
        return FRESH + time.time_ns() if self.fresh else due_by_age(state.mtime_ns)

    def apply(self, connection: Connection, folder_id: int) -> FolderChanged:
        for file, state in self.moved:
            if not inventory.move_file(connection, file, folder_id, state.path):
                del self.updated[file.id]
                self.sidecars.pop(file.id, None)
                self.added.append((state, self._due(state)))
        inventory.add_files(connection, folder_id, self.added)
        inventory.update_files(connection, self.updated)
        inventory.detach_pictures(connection, self.replaced)
        inventory.mark_missing(connection, self.gone)
        for file_id, sidecar in self.sidecars.items():
            store_sidecar_metadata(connection, file_id, sidecar)
        due = sum(due is not None for _, due in (*self.added, *self.updated.values()))
        return FolderChanged(due, tuple({*self.sidecars, *(file.id for file, _ in self.moved)}))


def _move_key(state: FileState) -> tuple[str, tuple[int, int, int]]:
    """What a file keeps when a folder above it is renamed or mounted elsewhere."""
    return state.path.rpartition(os.sep)[2], state.stamp


def _read_sidecars(file: KnownFile, state: FileState) -> SidecarMetadata | None:
    names = state.sidecar_names.split("/") if state.sidecar_names else []
    return read_sidecars(Path(state.path), names, file.date, file.position, file.duration)
