"""Where a line's words are written: in folders, keywords, descriptions and files' names."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    LargeBinary,
    Text,
    cast,
    exists,
    false,
    func,
    or_,
    select,
    union_all,
)

from tagger.base.spelling import UNSPACED, bare, bare_words
from tagger.catalog.files.roots import load_roots
from tagger.catalog.query.filters import Written
from tagger.catalog.query.line.english import singulars
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import (
    IS_LISTED,
    FilePath,
    file_keywords,
    files,
    folders,
    keywords,
)

Texts = list[tuple[int, str]]
"""Each bare text, after the id of what has it."""

_LETTER = rf"[^\W\d_{UNSPACED}]"


class Writings:
    """SQL passes over the texts that cannot hold any of the words, so few are read."""

    def __init__(self, connection: Connection, tokens: Collection[Sequence[str]]) -> None:
        """`tokens` has the words of each that may be asked for: two for `DSC_0412`."""
        self._connection = connection
        self._stems = {_stem(it) for it in tokens if it}

    def holding(self, words: Sequence[str], headings_only: bool = False) -> Written | None:
        """What has these whole words in a row, in singular or plural.

        Headings are folders and keywords. The others take a look at every file.
        """
        stem = _stem(words)
        kinds = self._folders, self._keywords, [] if headings_only else self._files
        likely = [[(id_, text) for id_, text in it if stem in text] for it in kinds]
        if not any(likely):  # The pattern takes milliseconds to compile.
            return None
        holds = _pattern(words).search
        ids = [tuple(id_ for id_, text in it if holds(text)) for it in likely]
        return Written(*ids) if any(ids) else None

    def is_keyword(self, word: str) -> bool:
        return any(text == word for _, text in self._keywords)

    def all_heading_words(self) -> set[str]:
        paths = self._connection.scalars(select(folders.c.path))
        texts = *map(self._within_root, paths), *self._connection.scalars(select(keywords.c.name))
        return set(bare_words(" ".join(texts)))

    @cached_property
    def _folders(self) -> Texts:
        is_used = exists().where(files.c.folder_id == folders.c.id, IS_LISTED)
        found = select(*folders.c["id", "path"]).where(self._may_hold(folders.c.path), is_used)
        rows = self._connection.execute(found)
        return [(id_, bare(self._within_root(path))) for id_, path in rows]

    @cached_property
    def _keywords(self) -> Texts:
        is_used = exists().where(
            file_keywords.c.keyword_id == keywords.c.id,
            files.c.id == file_keywords.c.file_id,
            IS_LISTED,
        )
        found = select(*keywords.c["id", "name"]).where(self._may_hold(keywords.c.name), is_used)
        return [(id_, bare(name)) for id_, name in self._connection.execute(found)]

    @cached_property
    def _files(self) -> Texts:
        folder = select(func.length(folders.c.path)).where(folders.c.id == files.c.folder_id)
        in_name = self._may_hold(func.substr(files.c.path, folder.scalar_subquery() + 1))
        # Each of these reads one narrow index.
        other = files.alias()
        path, description = other.c.path, other.c.description
        tests = self._likes(path), _is_beyond_ascii(path)
        by_path = union_all(*(select(other.c.id).where(it) for it in tests))
        described = select(other.c.id).where(description.is_not(None), self._may_hold(description))
        listed = select(*files.c["id", "path", "description"]).where(unindexed(IS_LISTED))
        found = union_all(
            listed.where(files.c.id.in_(by_path), in_name), listed.where(files.c.id.in_(described))
        )
        return [
            (id_, bare(f"{name.rpartition(os.sep)[2]}\0{words or ''}"))
            for id_, name, words in self._connection.execute(found)
        ]

    @cached_property
    def _above_roots(self) -> list[str]:
        return [it.path.rpartition(os.sep)[0] + os.sep for it in load_roots(self._connection)]

    def _within_root(self, path: str) -> str:
        """`/home/emma/Pictures` does not make every file Emma's."""
        return path.removeprefix(next(filter(path.startswith, self._above_roots), ""))

    def _may_hold(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        """LIKE knows the cases of plain letters only, so any text with others passes."""
        return self._likes(column) | _is_beyond_ascii(column)

    def _likes(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        plain = filter(str.isascii, sorted(self._stems))
        return or_(false(), *(cast(column, Text).like(f"%{it}%") for it in plain))


def _is_beyond_ascii(column: ColumnElement[Any]) -> ColumnElement[bool]:
    """For a path, exactly as its index has it."""
    as_bytes = column if isinstance(column.type, FilePath) else cast(column, LargeBinary)
    return func.length(cast(column, Text)) < func.length(as_bytes)


def _stem(words: Sequence[str]) -> str:
    """Letters that any text with these words has, in singular or plural."""
    stems = (os.path.commonprefix(singulars(it)).removesuffix("y") or it for it in words)  # noqa: RUF071
    return max(stems, key=len)


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    """A word ends where its letters or its digits do, so `Tirol2019` holds two."""

    def whole(word: str) -> str:
        if word.isdecimal():
            return rf"(?<!\d){word}(?!\d)"
        start = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
        end = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
        forms = [form for it in singulars(word) for form in (it, *_plurals(it))]
        return f"{start}(?:{'|'.join(forms)}){end}"

    return re.compile(r"(?:[^\w\0]|_)*".join(map(whole, words)))


def _plurals(word: str) -> list[str]:
    if word.endswith(("s", "x", "ch", "sh")):
        return [f"{word}es"]
    return [f"{word}'?s", *([f"{word[:-1]}ies"] if word.endswith("y") else [])]
