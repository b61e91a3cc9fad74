"""From the paths that the user names to the roots that the catalog remembers."""

import os
from collections.abc import Sequence
from contextlib import suppress
from os.path import isdir, isfile
from pathlib import Path

from sqlalchemy import Connection

from tagger.base.errors import TaggerError, UsageError
from tagger.base.paths import expanded
from tagger.catalog.database import Catalog
from tagger.catalog.files import inventory
from tagger.catalog.files.backlog import Scope
from tagger.catalog.files.overview import loose_files
from tagger.catalog.files.roots import Root, drop_root, load_roots, save_root
from tagger.library.discovery.excludes import SkipRules
from tagger.library.reports import Notice, Report
from tagger.media.kinds import kind_of
from tagger.xmp.naming import folded


def catalogued_path(path: Path) -> str:
    """One name for a folder, however it is reached. A link to a file is a file of its own."""
    path = expanded(path)
    if isfile(path):  # noqa: PTH113  (false, not an error, where it cannot tell)
        return str(Path(os.path.realpath(path.parent), path.name))
    return os.path.realpath(path)


def register(
    catalog: Catalog, paths: Sequence[Path], excludes: tuple[str, ...] | None, report: Report
) -> Scope:
    """With no paths: the folders of the settings, and all that the catalog knows."""
    settings = catalog.settings
    with catalog.read() as connection:
        roots = load_roots(connection)
        if paths:
            folders, files = _folders_and_files(connection, paths, roots, report)
        else:
            folders = {*map(catalogued_path, settings.folders), *(root.path for root in roots)}
            files = set(loose_files(connection))
            if not folders and not files:
                raise UsageError("there is no folder to look at yet. Name one, such as ~/Pictures")
    with catalog.write() as connection:
        _add_roots(connection, folders, excludes, settings.excludes)
    tops = [it for it in folders if folders.isdisjoint(map(str, Path(it).parents))]
    return Scope(tuple(sorted(tops)), tuple(sorted(files)))


def _folders_and_files(
    connection: Connection, paths: Sequence[Path], roots: list[Root], report: Report
) -> tuple[set[str], set[str]]:
    folders, files = set(), set()
    spellings = {folded(root.path): root.path for root in roots}
    for given in paths:
        path = _as_spelt_before(catalogued_path(given), spellings)
        if isfile(path):  # noqa: PTH113
            if kind_of(path):
                files.add(path)
            else:
                report(Notice(f"{given}: skipped, since it is not named as a photo or video"))
        elif (
            isdir(path)  # noqa: PTH112
            or any(root.path == path for root in roots)
            or inventory.load_folders(connection, path)
        ):
            folders.add(path)
        else:
            expanded(given).stat()  # raises with the system's own reason
            raise TaggerError(f"{given}: this is neither a file nor a folder")
    if not folders and not files:
        raise TaggerError("there is nothing to scan")
    return folders, files


def _as_spelt_before(path: str, spellings: dict[str, str]) -> str:
    """Where case does not matter, as on a Mac, ~/photos must not become a second library."""
    before = spellings.get(folded(path), path)
    with suppress(OSError):
        if Path(before).samefile(path):
            return before
    return path


def _add_roots(
    connection: Connection,
    folders: set[str],
    excludes: tuple[str, ...] | None,
    always: tuple[str, ...],
) -> None:
    """A folder that a walk from another root reaches needs no root of its own."""
    roots = {root.path: root.excludes for root in load_roots(connection)}

    def is_covered(folder: str) -> bool:
        above = next((it for it in map(str, Path(folder).parents) if it in roots), None)
        return bool(above and SkipRules(above, (*always, *roots[above])).reaches(folder))

    for folder in sorted(folders):
        if excludes is not None:
            roots[folder] = tuple(filter(None, excludes))
        elif isdir(folder) or roots.keys().isdisjoint(map(str, Path(folder).parents)):  # noqa: PTH112
            roots.setdefault(folder, ())
        if folder in roots:
            save_root(connection, folder, roots[folder])
    for root in [root for root, own in roots.items() if not own and is_covered(root)]:
        drop_root(connection, root)
