"""From the paths that the user names to the roots that the catalog remembers."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from os.path import isdir, isfile
from pathlib import Path

from sqlalchemy import Connection

from tagger.base.clutter import reason_to_skip
from tagger.base.errors import TaggerError, UsageError
from tagger.base.excludes import Exclude, standard_form
from tagger.base.paths import expanded, is_within, topmost
from tagger.catalog.database import Catalog
from tagger.catalog.files import inventory
from tagger.catalog.files.backlog import Scope
from tagger.catalog.files.excludes import add_excludes, hide_excluded, load_excludes
from tagger.catalog.files.overview import loose_files
from tagger.catalog.files.roots import add_root, drop_root, load_roots
from tagger.library.context import ScanContext
from tagger.library.discovery import excludes
from tagger.library.discovery.renames import RenameDetector
from tagger.library.discovery.skip_rules import SkipRules
from tagger.library.reports import Notice, Report
from tagger.media.kinds import kind_of
from tagger.media.sidecar_names import folded


def catalogued_path(path: Path) -> str:
    """One name for a folder, however it is reached. A link to a file is a file of its own."""
    path = expanded(path)
    if isfile(path):  # noqa: PTH113  (false, not an error, where it cannot tell)
        return str(Path(os.path.realpath(path.parent), path.name))
    return os.path.realpath(path)


def register(context: ScanContext, catalog: Catalog, paths: Sequence[Path]) -> Scope:
    """With no paths: the folders of the settings, and all that the catalog knows."""
    with catalog.read() as connection:
        roots = {root.path for root in load_roots(connection)}
        if paths:
            folders, files = _folders_and_files(connection, paths, roots, context.report)
        else:
            folders = {*map(catalogued_path, context.settings.folders), *roots}
            files = set(loose_files(connection))
            if not folders and not files:
                raise UsageError("there is no folder to look at yet. Name one, such as ~/Pictures")
    with catalog.write(durable=True) as connection:
        notices = _update_excludes(connection, context, folders, are_named=bool(paths))
    for notice in notices:
        context.report(notice)
    if paths:
        excluded = _excluded(context, catalog, {*folders, *files} - roots, roots)
        folders, files = folders - excluded, files - excluded
        if not folders and not files:
            raise TaggerError("there is nothing to scan")
    with catalog.write(durable=any(context.options.excludes)) as connection:
        _add_roots(connection, folders, context.options.excludes)
    return Scope(topmost(folders), tuple(sorted(files)))


def _update_excludes(
    connection: Connection, context: ScanContext, folders: set[str], are_named: bool
) -> list[Notice]:
    options, settings = context.options, context.settings
    removed = excludes.clear(connection, folders) if "" in options.excludes else []
    for pattern in options.unexcludes:
        removed += excludes.unexclude(connection, pattern, folders if are_named else None, settings)
    notices = [Notice(f"No longer excluding {it.pattern} ({it.place})") for it in removed]
    return notices + excludes.remember_settings(connection, settings)


def _given(patterns: Iterable[str], folder: str) -> Iterator[Exclude]:
    """A path that the shell completed from the current folder means that path."""
    for pattern in filter(None, patterns):
        exclude, path = Exclude(folder, pattern), os.path.realpath(pattern)
        is_inside = path != folder and is_within(path, folder) and os.path.lexists(path)
        is_missed = is_inside and not SkipRules(folder, [exclude]).keeps_out(path)
        yield Exclude(folder, path) if is_missed and "/" in standard_form(pattern) else exclude


def _excluded(context: ScanContext, catalog: Catalog, paths: set[str], roots: set[str]) -> set[str]:
    """An exclude holds even for a named path, since `tagger scan Photos/*` names them all."""
    moves = excludes.MoveDetector(catalog, context.report)
    for parent in sorted({str(Path(path).parent) for path in paths}):
        moves.check(parent, {})
    renames = RenameDetector(catalog, context.report)
    for named in map(Path, sorted(paths)):
        is_file = not isdir(named)  # noqa: PTH112
        nearest = named.parent.parent if is_file else named.parent
        root = next((it for it in map(str, named.parents) if it in roots), str(nearest))
        renames.check(root, str(named))
    with catalog.read() as connection:
        known = load_excludes(connection)
    places = {it.place for it in known}
    excluded, skipped = {}, set()
    for path in sorted(paths):
        above = [*map(str, Path(path).parents)] or [path]
        if reason := next(filter(None, map(reason_to_skip, (path, *above))), None):
            context.report(Notice(f"Skipped {path}: {reason}"))
            skipped.add(path)
            continue
        tops = [it for it in above if it in roots] or [it for it in above[::-1] if it in places]
        top = (tops or above)[0]
        for exclude in (*known, *_given(context.options.excludes, above[0])):
            if SkipRules(top, [exclude]).keeps_out(path):
                context.report(Notice(f"{path}: skipped, since {exclude.pattern} is excluded"))
                excluded[path] = exclude
                break
    with catalog.write(durable=True) as connection:
        add_excludes(connection, set(excluded.values()).difference(known))
    renames.note(it for it, by in excluded.items() if SkipRules(Path(it).anchor, [by]).excludes(it))
    return skipped | set(excluded)


def _folders_and_files(
    connection: Connection, paths: Sequence[Path], roots: set[str], report: Report
) -> tuple[set[str], set[str]]:
    folders, files = set(), set()
    spellings = {folded(root): root for root in roots}
    for given in paths:
        path = _as_spelt_before(catalogued_path(given), spellings)
        if isfile(path):  # noqa: PTH113
            if kind_of(path):
                files.add(path)
            else:
                report(Notice(f"{given}: skipped, since it is not named as a photo or video"))
        elif (
            isdir(path)  # noqa: PTH112
            or path in roots
            or inventory.load_folders(connection, path)
        ):
            folders.add(path)
        else:
            expanded(given).stat()  # raises with the system's own reason
            raise TaggerError(f"{given}: this is neither a file nor a folder")
    return folders, files


def _as_spelt_before(path: str, spellings: dict[str, str]) -> str:
    """Where case does not matter, as on a Mac, ~/photos must not become a second library."""
    before = spellings.get(folded(path), path)
    with suppress(OSError):
        if Path(before).samefile(path):
            return before
    return path


def _add_roots(connection: Connection, folders: set[str], patterns: Sequence[str]) -> None:
    """A folder needs no root of its own if another root's walk reaches it, or now excludes it."""
    given = [exclude for folder in folders for exclude in _given(patterns, folder)]
    new = set(given).difference(load_excludes(connection))
    add_excludes(connection, new)
    known = load_excludes(connection)
    roots = {root.path for root in load_roots(connection)}
    for folder in sorted(folders):
        if isdir(folder) or roots.isdisjoint(map(str, Path(folder).parents)):  # noqa: PTH112
            roots.add(folder)
            add_root(connection, folder)
    for root in roots:
        above = next((it for it in map(str, Path(root).parents) if it in roots), None)
        if above and (
            SkipRules(above, known).reaches(root) or SkipRules(above, given).keeps_out(root)
        ):
            drop_root(connection, root)
    hide_excluded(connection, new)
