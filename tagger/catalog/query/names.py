"""Finding the keywords, cameras and folders that a user means, and near misses if there is none."""

import difflib
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, literal_column, or_, select

from tagger.base.paths import expanded
from tagger.base.spelling import UNSPACED
from tagger.catalog.files.lookup import path_variants
from tagger.catalog.files.names import known_names
from tagger.catalog.query.meant import meant_people
from tagger.catalog.query.predicates import bound_ids
from tagger.catalog.storage.sql import beneath
from tagger.catalog.storage.tables import (
    IS_LISTED,
    cameras,
    file_keywords,
    files,
    folders,
    keywords,
)
from tagger.faces.face import meant_names, name_words

_SUGGESTIONS = 3
_NO_NAMES = " Name faces in your photo app, have it save them to the files, and scan again."


def keyword_ids(connection: Connection, text: str) -> list[int] | Select[Any]:
    """Of the keywords that hold these whole words."""
    return _ids(connection, keywords, _whole_words(text).search)


def described_ids(connection: Connection, text: str) -> list[int]:
    """Of the files whose description holds these whole words."""
    words, described = _whole_words(text), files.c.description.is_not(None)
    rows = connection.execute(select(files.c.id, files.c.description).where(described))
    return [id_ for id_, description in rows if words.search(_folded(description))]


def _whole_words(text: str) -> re.Pattern[str]:
    """In a script without spaces, a word may begin or end at any character."""
    letter, unspaced = rf"[^\W{UNSPACED}]", f"[{UNSPACED}]"
    start, end = f"(?:(?<!{letter})|(?={unspaced}))", f"(?:(?!{letter})|(?<={unspaced}))"
    return re.compile(start + re.escape(_folded(text)) + end)


def camera_ids(connection: Connection, text: str) -> list[int] | Select[Any]:
    wanted = _folded(text)
    return _ids(connection, cameras, lambda name: wanted in name)


def inside(places: Iterable[Path]) -> Callable[[ColumnElement[Any]], ColumnElement[bool]]:
    variants = [variant for place in places for variant in path_variants(place)]
    return lambda path: or_(*(beneath(path, it) for it in variants))


UNKNOWN: dict[str, Callable[[Any, Connection], Iterable[str | None]]] = {
    "who": lambda texts, it: [sentence for text in texts for sentence in _unknown_people(it, text)],
    "keywords": lambda paths, it: [_unknown_keyword(it, text) for text in sum(paths, ())],
    "labels": lambda groups, it: [_unknown_label(it, group) for group in groups],
    "camera": lambda text, it: [_unknown_camera(it, text)],
    "folders": lambda places, it: [_unknown_folder(it, place) for place in places],
    "files_from": lambda listed, it: listed.resolve(it).unknown,
}
"""By the field of `Query`: a sentence for each name in its value that the catalog lacks."""


def _unknown_people(connection: Connection, text: str) -> Iterator[str]:
    known = known_names(connection)
    used = exists().where(file_keywords.c.file_id == files.c.id, IS_LISTED)

    def is_known(name: str) -> bool:
        meant = meant_people(connection, name)
        is_meant = file_keywords.c.keyword_id.in_(meant.keyword_ids)
        return bool(meant.names or connection.scalar(select(used.where(is_meant))))

    if meant_names(text, known):
        return
    for name in filter(None, map(str.strip, text.split(","))) if name_words(text) else [text]:
        if not is_known(name):
            hint = _hint(_near_misses(name, known)) if known else _NO_NAMES
            yield f"Nobody in the catalog is named {name!r}.{hint}"


def _unknown_keyword(connection: Connection, text: str) -> str | None:
    used = (
        select(keywords.c.name)
        .select_from(keywords.join(file_keywords).join(files))
        .where(IS_LISTED)
    )
    if connection.scalar(used.where(keywords.c.id.in_(keyword_ids(connection, text))).limit(1)):
        return None
    hint = _hint(_near_misses(text, connection.scalars(used.distinct())))
    return f"No file has the keyword {text!r}.{hint}"


def _unknown_label(connection: Connection, labels: Iterable[str]) -> str | None:
    lists = (
        select(files.c.labels).distinct().where(files.c.labels != literal_column("''"), IS_LISTED)
    )
    used = {label for lines in connection.scalars(lists) for label in lines.split("\n")}
    if used.intersection(labels):
        return None
    hint = f" There are {', '.join(sorted(used))}." if used else ""
    return f"No file has the label {' or '.join(map(repr, labels))}.{hint}"


def _unknown_camera(connection: Connection, text: str) -> str | None:
    used = select(cameras.c.name).join(files).where(IS_LISTED)
    if connection.scalar(used.where(cameras.c.id.in_(camera_ids(connection, text))).limit(1)):
        return None
    hint = _hint(_near_misses(text, connection.scalars(used.distinct())))
    return f"No file comes from a camera named {text!r}.{hint}"


def _unknown_folder(connection: Connection, folder: Path) -> str | None:
    """A folder on an offline drive is known."""
    if connection.scalar(select(exists().where(inside([folder])(files.c.path), IS_LISTED))):
        return None
    if os.path.isdir(expanded(folder)):  # noqa: PTH112  (false where it cannot tell)
        return f"The catalog has no file in {folder}. Run `tagger scan` on it first."
    has_files = exists().where(files.c.folder_id == folders.c.id, IS_LISTED)
    by_name = defaultdict(set)
    for path in map(Path, connection.scalars(select(folders.c.path).where(has_files))):
        for place in (path, *path.parents):
            by_name[place.name].add(str(place))
    similar = [path for name in _near_misses(folder.name, by_name) for path in by_name[name]]
    nearest = difflib.get_close_matches(path_variants(folder)[0], similar, _SUGGESTIONS, cutoff=0)
    return f"There is no folder {folder}.{_hint(nearest)}"


def _ids(
    connection: Connection, table: Table, matches: Callable[[str], object]
) -> list[int] | Select[Any]:
    ids = [id_ for id_, name in connection.execute(select(table)).all() if matches(_folded(name))]
    return ids if len(ids) < 100 else bound_ids(ids)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _near_misses(text: str, known: Iterable[str]) -> list[str]:
    """The names that, whole or in as many words as the text has, are spelt most like it."""
    wanted, holders = _folded(text), defaultdict(list)
    length = len(wanted.split())
    for name in sorted(known):
        words = _folded(name).split()
        for run in (words, *(words[at : at + length] for at in range(len(words)))):
            holders[" ".join(run)].append(name)
    close = difflib.get_close_matches(wanted, holders, _SUGGESTIONS, cutoff=0.65)
    return list(dict.fromkeys(name for run in close for name in holders[run]))[:_SUGGESTIONS]


def _hint(nearest: list[str]) -> str:
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""
