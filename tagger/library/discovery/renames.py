"""Keeping an excluded file or folder out after it, or a folder above it, is renamed or moved.

Walks note each excluded thing that they pass. A new folder or file is taken for it only once it has
left its old path, so photos that the user takes out of an excluded folder do come in.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from sqlalchemy import Connection

from tagger.base.excludes import Exclude, Excluded, KeptOut, standard_form
from tagger.catalog.database import Catalog
from tagger.catalog.files import inventory
from tagger.catalog.files.excludes import (
    add_excludes,
    load_excludes,
    load_kept_out,
    replace_kept_out,
)
from tagger.library.discovery.listing import Entry
from tagger.library.discovery.marks import look_at, mark
from tagger.library.reports import Notice


class RenameDetector:
    def __init__(self, catalog: Catalog, report: Callable[[Notice], None]) -> None:
        self._catalog, self._report = catalog, report
        self._by_key: dict[str | bytes, set[KeptOut]] = {}
        """The noted things, by inode and by each mark."""
        self._checked: set[str] = set()
        with catalog.read() as connection:
            self._index(load_kept_out(connection))

    def note(self, paths: Iterable[str]) -> None:
        """These are excluded now."""
        old, new = set(), []
        for now in filter(None, map(look_at, paths)):
            if now not in self._by_key.get(now.inode, ()):
                alike = self._alike(now)
                old |= {it for it in alike if it.path == now.path or _has_left(it)}
                new.append(now)
        if new:
            with self._catalog.write() as connection:
                replace_kept_out(connection, old, new)
            self._index(new, without=old)

    def check(self, root: str, folder: str, media: Iterable[Entry] = ()) -> None:
        """Excludes the folder, one above it or any of its files, if that was excluded before.

        It must see a folder before any change of it enters the catalog.
        """
        if not self._by_key:
            return
        steps = map(str, (*reversed(Path(folder).parents), folder))
        for path in (it for it in steps if len(it) > len(root) and it not in self._checked):
            self._checked.add(path)
            if self._follow(root, path):
                return
        for name, size, mtime_ns, *_ in media:
            if mark(0, size, mtime_ns) in self._by_key:
                self._follow(root, str(Path(folder, name)))

    def _follow(self, root: str, path: str) -> bool:
        if not (now := look_at(path)):
            return False
        for before in sorted(self._alike(now), key=lambda it: it.path):
            if before.path == path or not (_is_same(before, now) and _has_left(before)):
                continue
            with self._catalog.write(durable=True) as connection:
                is_old_copy = before.inode != now.inode and inventory.some_sizes(connection, path)
                known = load_excludes(connection)
                if is_old_copy or not (cause := _cause(before.path, known)):
                    continue
                replace_kept_out(connection, [before], [now])
                is_news = not Excluded(root, known).keeps_out(path)
                exclude = Exclude(root, _pattern_for(path, cause))
                add_excludes(connection, [exclude] if is_news else [])
            self._index([now], without=[before])
            if is_news:
                advice = f"`tagger scan --unexclude '{exclude.pattern}'` lets it in."
                self._report(Notice(f"{path} stays excluded, as it was {before.path}. {advice}"))
            return True
        return False

    def _alike(self, thing: KeptOut) -> set[KeptOut]:
        return {it for key in thing.clues for it in self._by_key.get(key, ())}

    def _index(self, things: Iterable[KeptOut], without: Iterable[KeptOut] = ()) -> None:
        for thing in without:
            for key in thing.clues:
                self._by_key[key].discard(thing)
        for thing in things:
            for key in thing.clues:
                self._by_key.setdefault(key, set()).add(thing)


def drop_let_in(connection: Connection) -> None:
    """Forgets what is no longer excluded, and its copies, for which it must not be taken."""
    things, excludes = load_kept_out(connection), load_excludes(connection)
    anchors = {Path(it.path).anchor for it in things}
    rules = {anchor: Excluded(anchor, excludes) for anchor in anchors}
    let_in = {it for it in things if not rules[Path(it.path).anchor].excludes(it.path)}
    marks = {each for it in let_in for each in it.marks}
    replace_kept_out(connection, let_in | {it for it in things if it.marks & marks}, [])


def _cause(path: str, excludes: Iterable[Exclude]) -> Exclude | None:
    return next((it for it in excludes if Excluded(Path(path).anchor, [it]).excludes(path)), None)


def _pattern_for(path: str, cause: Exclude) -> str:
    """`2020/*.gif` becomes one pattern for the new folder, and not one for each file."""
    pattern = str(Path(path).with_name(standard_form(cause.pattern).rpartition("/")[2] or "*"))
    is_of_files = "*" in pattern and Path(path).is_file()
    return pattern if is_of_files and _cause(path, [Exclude("", pattern, True)]) else path


def _is_same(before: KeptOut, now: KeptOut) -> bool:
    """An inode alone proves nothing, since that of a deleted folder goes to the next new one."""
    shared = len(before.marks & now.marks)
    if before.inode != now.inode:
        return 2 * shared > len(before.marks)
    return bool(shared) or Path(before.path).name == Path(now.path).name


def _has_left(thing: KeptOut) -> bool:
    now = look_at(thing.path)
    return not (now and _is_same(thing, now))
