"""Where a line's words are written: in folders, keywords, descriptions and files' names."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, LargeBinary, Text, cast, exists, func, or_, select

from tagger.base.spelling import UNSPACED, bare, bare_words
from tagger.catalog.files.roots import load_roots
from tagger.catalog.query.filters import Written
from tagger.catalog.query.line.english import singulars
from tagger.catalog.query.predicates import IS_LISTED
from tagger.catalog.storage.tables import file_keywords, files, folders, keywords

Texts = list[tuple[int, str]]
"""Each bare text, after the id of what has it."""

_LETTER = rf"[^\W\d_{UNSPACED}]"


class Writings:
    """SQL passes over the texts that cannot hold any of the words, so few are read."""

    def __init__(self, connection: Connection, words: Collection[str]) -> None:
        self._connection = connection
        self._stems = {os.path.commonprefix(singulars(it)) for it in words}  # noqa: RUF071

    def holding(self, words: Sequence[str], headings_only: bool = False) -> Written | None:
        """What has these whole words in a row, in singular or plural.

        Headings are folders and keywords. The others take a look at every file.
        """
        holds = _pattern(words).search
        stem = max((os.path.commonprefix(singulars(it)) for it in words), key=len)  # noqa: RUF071
        kinds = self._folders, self._keywords, [] if headings_only else self._files
        ids = [tuple(id_ for id_, text in it if stem in text and holds(text)) for it in kinds]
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
        name = func.substr(files.c.path, folder.scalar_subquery() + 1)
        named = self._may_hold(files.c.path) & self._may_hold(name)
        described = files.c.description.is_not(None) & self._may_hold(files.c.description)
        found = select(*files.c["id", "path", "description"]).where(named | described, IS_LISTED)
        return [
            (id_, bare(f"{path.rpartition(os.sep)[2]}\0{description or ''}"))
            for id_, path, description in self._connection.execute(found)
        ]

    @cached_property
    def _above_roots(self) -> list[str]:
        return [it.path.rpartition(os.sep)[0] + os.sep for it in load_roots(self._connection)]

    def _within_root(self, path: str) -> str:
        """`/home/emma/Pictures` does not make every file Emma's."""
        return path.removeprefix(next(filter(path.startswith, self._above_roots), ""))

    def _may_hold(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        """LIKE knows the cases of plain letters only, so any text with others passes."""
        text = cast(column, Text)
        likes = (text.like(f"%{it}%") for it in sorted(self._stems) if it.isascii())
        return or_(*likes, func.length(text) < func.length(cast(column, LargeBinary)))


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
