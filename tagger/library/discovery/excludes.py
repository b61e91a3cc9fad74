"""Adding and removing excludes, and carrying them over when a library has moved."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from tagger.base.errors import UsageError
from tagger.base.excludes import Exclude, standard_form
from tagger.base.paths import is_within, settings_path
from tagger.catalog.database import Catalog
from tagger.catalog.files import inventory
from tagger.catalog.files.excludes import add_excludes, load_excludes, of_settings, remove_excludes
from tagger.catalog.files.roots import load_roots
from tagger.library.discovery.renames import drop_let_in
from tagger.library.discovery.skip_rules import SkipRules
from tagger.library.discovery.volumes import absence_of
from tagger.library.reports import Notice
from tagger.media.kinds import kind_of
from tagger.settings import Settings

_FILES_COMPARED = 20


def remember_settings(connection: Connection, settings: Settings) -> list[Notice]:
    """A pattern goes only if the file that named it now lists its excludes without it.

    So a file that is missing, half written or another one takes nothing away.
    """
    named = of_settings(settings)
    add_excludes(connection, named)
    others = [it for it in load_excludes(connection) if it.in_settings and it not in named]
    if settings.excludes is not None:
        place = os.path.realpath(settings_path())
        remove_excludes(connection, (it for it in others if it.place == place))
        others = [it for it in others if it.place != place and it.pattern not in settings.excludes]
    drop_let_in(connection)
    return [
        Notice(f"{it.pattern} stays excluded, as {it.place} once asked. --unexclude removes it.")
        for it in others
    ]


def unexclude(
    connection: Connection, pattern: str, folders: Collection[str] | None, settings: Settings
) -> list[Exclude]:
    """Removes a pattern that was given for these folders or inside them, or by default any."""
    known = load_excludes(connection)
    same = [it for it in known if _key(it.pattern) == _key(pattern)]
    if any(_key(it) == _key(pattern) for it in settings.excludes or ()):
        raise UsageError(f"{pattern} is excluded by {settings_path()}. Take it out there")
    if not same:
        patterns = ", ".join(sorted({it.pattern for it in known})) or "none"
        raise UsageError(f"there is no exclude {pattern}. The excludes are: {patterns}")
    removed = [it for it in same if it.in_settings or folders is None or _is_in(it, folders)]
    if not removed:
        raise UsageError(f"{pattern} was excluded for {same[0].place}. Name that folder, or none")
    remove_excludes(connection, removed)
    return removed


def clear(connection: Connection, folders: Collection[str]) -> list[Exclude]:
    removed = [it for it in load_excludes(connection) if it.place in folders]
    remove_excludes(connection, removed)
    return removed


def _key(pattern: str) -> str:
    return standard_form(pattern).casefold()


def _is_in(exclude: Exclude, folders: Collection[str]) -> bool:
    return any(is_within(exclude.place, folder) for folder in folders)


class MoveDetector:
    """Recognises a library at a new place, and gives that place the library's excludes.

    It must see each new folder before any of its files enters the catalog. A place is taken for
    a library if it holds files of the same relative path and size.
    """

    def __init__(self, catalog: Catalog, report: Callable[[Notice], None]) -> None:
        self._catalog, self._report = catalog, report
        with catalog.read() as connection:
            self._excludes = load_excludes(connection)
            self._roots = {root.path for root in load_roots(connection)}
        places = self._roots | {it.place for it in self._excludes if not it.in_settings}
        self._libraries = [it for it in sorted(places) if any(self._carried(it, it))]
        self._is_new: dict[str, bool] = {}
        self._compared: set[tuple[str, str]] = set()

    def check(self, folder: str, sizes: Mapping[str, int]) -> None:
        """`sizes` has the folder's files by name."""
        for old in self._libraries:
            for place in map(str, (Path(folder), *Path(folder).parents)):
                if is_within(place, old):
                    break
                carried = set(self._carried(old, place)).difference(self._excludes)
                if carried and self._is_same(old, place, folder, sizes, carried):
                    with self._catalog.write() as connection:
                        add_excludes(connection, carried)
                    self._excludes += carried
                    patterns = ", ".join(sorted(it.pattern for it in carried))
                    self._report(Notice(f"{place} holds files of {old}, so it excludes {patterns}"))
                    break

    def _carried(self, old: str, new: str) -> Iterator[Exclude]:
        """The excludes that are tied to the old place, as they would be at the new one."""
        old_path, own_name = _key(old) + "/", _key(Path(old).name) + "/"
        for exclude in self._excludes:
            pattern = standard_form(exclude.pattern)
            applies = exclude.in_settings or is_within(old, exclude.place)
            for start in (old_path, own_name) if applies else (old_path,):
                if pattern.casefold().startswith(start):
                    yield Exclude(new, str(Path(new, *pattern.split("/")[start.count("/") :])))
            if not (exclude.in_settings or Path(pattern).anchor):
                if applies:
                    yield Exclude(new, exclude.pattern)
                elif is_within(exclude.place, old):
                    yield Exclude(_rebased(exclude.place, old, new), exclude.pattern)

    def _is_same(
        self, old: str, new: str, folder: str, sizes: Mapping[str, int], carried: set[Exclude]
    ) -> bool:
        own = [str(Path(folder, name)) for name in sizes]
        with self._catalog.read() as connection:
            if new not in self._is_new:
                self._is_new[new] = not inventory.knows_folder(connection, new)
            paths = own[:_FILES_COMPARED]
            if (old, new) not in self._compared:
                self._compared.add((old, new))
                paths += _entries(new)
            if any(_has_twin(connection, path, old, new) for path in paths):
                # A few copied photos must not change what a known folder excludes.
                return self._is_new[new] or bool(absence_of(old))
            has_nothing_to_compare = old in self._roots and not inventory.some_sizes(
                connection, old
            )
        # The excluded files may be all that has arrived yet, or all that there is.
        private = next(filter(SkipRules(new, carried).keeps_out, own), None)
        if not (private and self._is_new[new]):
            return False
        is_copy = _size(_rebased(private, new, old)) == sizes[Path(private).name]
        return is_copy or (has_nothing_to_compare and bool(absence_of(old)))


def _has_twin(connection: Connection, path: str, old: str, new: str) -> bool:
    """Whether a file at or beneath `path` is new to the catalog, and was under `old` before."""
    for before, size in inventory.some_sizes(connection, _rebased(path, new, old)).items():
        now = _rebased(before, old, new)
        if size and _size(now) == size and not inventory.some_sizes(connection, now):
            return True
    return False


def _entries(folder: str) -> list[str]:
    """Its folders, and a few of its photos."""
    with suppress(OSError), os.scandir(folder) as listing:
        entries = list(listing)
        photos = [it.path for it in entries if kind_of(it.name)]
        return [it.path for it in entries if it.is_dir()] + photos[:_FILES_COMPARED]
    return []


def _rebased(path: str, old: str, new: str) -> str:
    return str(Path(new, Path(path).relative_to(old)))


def _size(path: str) -> int | None:
    with suppress(OSError):
        return Path(path).stat().st_size
    return None
