"""Bringing one folder's rows in line with its listing."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from tagger.catalog.files import inventory
from tagger.catalog.files.backlog import FRESH, due_by_age
from tagger.catalog.files.inventory import FileState, KnownFile
from tagger.catalog.files.metadata import store_sidecar_metadata
from tagger.library.listing import Listing, digest_of, storable
from tagger.library.messages import Surveyed

if TYPE_CHECKING:
    from tagger.xmp.read.user_metadata import UserMetadata


def states_of(folder: str, listing: Listing) -> list[FileState]:
    prefix = folder.rstrip(os.sep) + os.sep
    sidecars = listing.sidecars_by_owner()
    # For a moment, a cloud file and its stand-in can both exist. The file wins.
    entries = {entry[0]: entry for entry in sorted(listing.media, key=lambda entry: not entry[4])}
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
        for name, size, mtime_ns, ctime_ns, placeholder in entries.values()
    ]


@dataclass(slots=True)
class Changes:
    """Worked out first, with all reading of disks, so that the transaction is short."""

    fresh: bool
    added: list[tuple[FileState, int | None]] = field(default_factory=list)
    moved: list[tuple[KnownFile, FileState]] = field(default_factory=list)
    updated: dict[int, tuple[FileState, int | None]] = field(default_factory=dict)
    replaced: list[int] = field(default_factory=list)
    notes: "dict[int, UserMetadata | None]" = field(default_factory=dict)
    gone: list[int] = field(default_factory=list)

    def work_out(
        self, connection: Connection, states: list[FileState], known: Collection[KnownFile]
    ) -> None:
        by_path = {file.state.path: file for file in known}
        new = [state for state in states if state.path not in by_path]
        twins = {_mark(file.state): file for file in inventory.files_stamped_like(connection, new)}
        for state in states:
            if file := by_path.pop(state.path, None):
                self._compare(file, state)
            elif (file := twins.pop(_mark(state), None)) and not os.path.lexists(file.state.path):
                self.moved.append((file, state))
                self._compare(file, state)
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
            self.notes[file.id] = _read_notes(file, state)

    def _due(self, state: FileState) -> int | None:
        if state.placeholder:
            return None
        return FRESH + time.time_ns() if self.fresh else due_by_age(state.mtime_ns)

    def apply(self, connection: Connection, folder_id: int) -> Surveyed:
        for file, state in self.moved:
            if not inventory.move_file(connection, file, folder_id, state.path):
                del self.updated[file.id]
                self.notes.pop(file.id, None)
                self.added.append((state, self._due(state)))
        inventory.add_files(connection, folder_id, self.added)
        inventory.update_files(connection, self.updated)
        inventory.detach_pictures(connection, self.replaced)
        inventory.mark_missing(connection, self.gone)
        for file_id, notes in self.notes.items():
            store_sidecar_metadata(connection, file_id, notes)
        due = sum(due is not None for _, due in (*self.added, *self.updated.values()))
        return Surveyed(due, tuple({*self.notes, *(file.id for file, _ in self.moved)}))


def _mark(state: FileState) -> tuple[str, tuple[int, int, int]]:
    """What a file keeps when a folder above it is renamed or mounted elsewhere."""
    return state.path.rpartition(os.sep)[2], state.stamp


def _read_notes(file: KnownFile, state: FileState) -> "UserMetadata | None":
    from tagger.xmp.read.user_metadata import UserMetadata, with_sidecars

    if not state.sidecar_names:
        return None
    sidecars = map(Path(state.path).with_name, state.sidecar_names.split("/"))
    return with_sidecars(UserMetadata(taken=file.embedded_taken), sidecars)
