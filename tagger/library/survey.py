"""Walking folders, and telling a folder that has gone from one whose drive is away."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from tagger.catalog.database import Catalog
from tagger.catalog.files import inventory
from tagger.catalog.files.inventory import Folder
from tagger.catalog.files.roots import load_roots, mark_scanned
from tagger.library.changes import Changes, states_of
from tagger.library.listing import Listing, list_folder
from tagger.library.run import Run
from tagger.library.skipped import Rules, is_within
from tagger.library.volumes import BARE, NOT_MOUNTED, Volume, Volumes, reason_of

_EMPTY = Listing().digest()


@dataclass(frozen=True, slots=True)
class _Seen:
    path: str
    volume: Volume
    listing: Listing


class Survey:
    """One pass. It writes only where a folder's listing differs from the last one."""

    def __init__(self, run: Run, catalog: Catalog, fresh: bool) -> None:
        self._catalog, self._inbox, self._stop, self._fresh = catalog, run.inbox, run.stop, fresh
        self.listed = 0
        self._excludes = excludes = run.settings.excludes
        with catalog.read() as connection:
            roots = load_roots(connection)
        self._rules = {root.path: Rules(root.path, (*excludes, *root.excludes)) for root in roots}
        self._volumes = Volumes()

    def tree(self, top: str) -> None:
        for start in {
            top,
            *(root for root in self._rules if root.startswith(top) and is_within(root, top)),
        }:
            self.folder(start, deep=True)
            if start in self._rules and not self._stop.is_set():
                with self._catalog.write() as connection:
                    mark_scanned(connection, start)

    def folder(self, top: str, deep: bool, witnessed: bool = False) -> None:
        """`witnessed`: the system has reported the change, so a bare root is no absent drive."""
        if not (rules := self._rules_of(top)):
            return
        is_reached = rules.reaches(top)
        with self._catalog.read() as connection:
            known = inventory.load_folders(connection, top, deep or not is_reached)
        for path, seen in self._walk(top, rules, deep) if is_reached else ():
            if isinstance(seen, OSError):
                if path in self._rules or not isinstance(seen, FileNotFoundError):
                    self._set_offline(path, known.pop(path, None), reason_of(seen))
            elif seen.listing.media:
                self.listed += len(seen.listing.media)
                self._take_in(seen, rules, known.pop(path, None))
        # Those left over no longer show any photo.
        looks: dict[str, _Seen | OSError] = {}
        for path, folder in known.items():
            is_settled = folder.listing == _EMPTY and not folder.offline
            if not (is_settled or self._stop.is_set()) and self._rules_of(path) is rules:
                self._explain(path, rules, looks, witnessed)

    def files(self, folder: str, paths: Collection[str], excludes: Collection[str]) -> None:
        """Only these files of a folder."""
        rules = Rules(folder, (*self._excludes, *excludes))
        known = self._known(folder)
        seen = self._look(folder, rules)
        if isinstance(seen, OSError):
            self._set_offline(folder, known, reason_of(seen))
        elif known and known.volume != seen.volume.name and not seen.listing.media:
            self._set_offline(folder, known, NOT_MOUNTED)
        else:
            self.listed += len(paths)
            self._take_in(seen, rules, known, only=paths)

    def _rules_of(self, path: str) -> Rules | None:
        above = (str(place) for place in (Path(path), *Path(path).parents))
        return next((self._rules[place] for place in above if place in self._rules), None)

    def _walk(self, top: str, rules: Rules, deep: bool) -> Iterator[tuple[str, _Seen | OSError]]:
        stack: list[tuple[str, Volume | None]] = [(top, None)]
        while stack and not self._stop.is_set():
            path, above = stack.pop()
            seen = self._look(path, rules, above)
            yield path, seen
            if deep and isinstance(seen, _Seen):
                # The last name comes first, as folders are often named by date.
                stack.extend(
                    (inner, None if is_link else seen.volume)
                    for inner, is_link in sorted(seen.listing.folders)
                    if inner not in self._rules
                )

    def _look(self, path: str, rules: Rules, above: Volume | None = None) -> _Seen | OSError:
        try:
            volume = self._volumes.of(path, above)
            return _Seen(path, volume, list_folder(path, rules, volume.counts_blocks))
        except OSError as error:
            return error

    def _known(self, path: str) -> Folder | None:
        with self._catalog.read() as connection:
            return inventory.load_folders(connection, path, deep=False).get(path)

    def _explain(
        self, path: str, rules: Rules, looks: dict[str, _Seen | OSError], witnessed: bool
    ) -> None:
        """Files have gone only if a folder at or above theirs is listed on their own volume."""
        if not (known := self._known(path)):
            return None
        anchor = step = path
        while not rules.reaches(anchor):
            anchor, step = str(Path(anchor).parent), anchor
        if anchor not in looks:
            looks[anchor] = self._look(anchor, rules)
        seen = looks[anchor]
        if isinstance(seen, OSError):
            return self._set_offline(path, known, reason_of(seen))
        if anchor == path and seen.listing.media:
            return self._take_in(seen, rules, known)
        with self._catalog.read() as connection:
            has_files = inventory.has_files(connection, known.id)
        reason = None
        if any(inner == step for inner, _ in seen.listing.folders):
            reason = "it cannot be entered"
        elif known.volume != seen.volume.name or not self._is_still_mounted(seen):
            reason = NOT_MOUNTED
        elif anchor == rules.root and seen.listing.is_bare and not witnessed:
            reason = BARE
        if has_files and reason:
            return self._set_offline(path, known, reason)
        return self._take_in(_Seen(path, seen.volume, Listing()), rules, known)

    def _is_still_mounted(self, seen: _Seen) -> bool:
        """A drive can be pulled in the middle of a walk."""
        try:
            return Volumes().of(seen.path) == seen.volume
        except OSError:
            return False

    def _set_offline(self, path: str, known: Folder | None, reason: str) -> None:
        if not known or known.offline != reason:
            with self._catalog.write() as connection:
                inventory.save_folder(connection, path, offline=reason)

    def _take_in(
        self, seen: _Seen, rules: Rules, known: Folder | None, only: Collection[str] | None = None
    ) -> None:
        digest = None if only else seen.listing.digest() if seen.listing.media else _EMPTY
        if digest and known and known[1:] == (seen.volume.name, digest, None):
            return
        states = [s for s in states_of(seen.path, seen.listing) if not only or s.path in only]
        changes = Changes(self._fresh)
        with self._catalog.read() as connection:
            rows = inventory.files_in(connection, known.id) if known else []
            rows = [row for row in rows if not only or row.state.path in only]
            changes.work_out(connection, states, rows)
        with self._catalog.write() as connection:
            now = inventory.load_folders(connection, seen.path, deep=False).get(seen.path)
            if now == known:
                old = known.volume if known and len(changes.gone) < len(rows) else None
                if old and old != seen.volume.name and seen.volume.is_mounted_like(old):
                    # The same files under a new serial number: it is the same drive.
                    inventory.rename_volume(connection, rules.root, old, seen.volume.name)
                values = {"volume": seen.volume.name, "listing": digest, "offline": None}
                folder_id = inventory.save_folder(connection, seen.path, **values)
                surveyed = changes.apply(connection, folder_id)
            else:
                surveyed = None
        if surveyed:
            self._inbox.put(surveyed)
        elif isinstance(again := self._look(seen.path, rules), _Seen) and again.listing.media:
            # Another walk wrote meanwhile, and its listing may be the later one.
            self._take_in(again, rules, now, only)
