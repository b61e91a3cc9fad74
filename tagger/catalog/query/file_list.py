"""`--files-from`: reading a list of files, and finding them in the catalog."""

import codecs
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, select

from tagger.base.paths import expanded
from tagger.catalog.files.lookup import path_variants
from tagger.catalog.query import values
from tagger.catalog.records import Record
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import files
from tagger.media.kinds import kind_of

MAX_BYTES = 200_000_000
_MOST_NAMED = 10


@dataclass(slots=True)
class Resolved:
    file_ids: set[int] = field(default_factory=set)
    unknown: list[str] = field(default_factory=list)
    """A sentence for each line that looks like a slip."""
    unscanned: list[str] = field(default_factory=list)
    """A sentence for each photo or video that exists, but that no scan has tagged."""


class FileList:
    def __init__(self, name: str, lines: Sequence[str], folder: Path | None = None) -> None:
        """A relative path starts from the current folder, or else from `folder`."""
        self._name, self._lines, self._folder = name, lines, folder
        self._resolved: Resolved | None = None

    def resolve(self, connection: Connection) -> Resolved:
        """Looks the files up once, however many queries an export runs."""
        if self._resolved is None:
            self._resolved = found = self._look_up(connection)
            found.unknown, found.unscanned = self._few(found.unknown), self._few(found.unscanned)
        return self._resolved

    def _look_up(self, connection: Connection) -> Resolved:
        exact = _ids_by_path(connection, self._lines)
        others = {
            line: [path_variants(place) for place in self._places(line)]
            for line in self._lines
            if line.strip() and line not in exact
        }
        paths = [path for places in others.values() for variants in places for path in variants]
        known = _ids_by_path(connection, paths)
        parents = {path.rpartition(os.sep)[0] for path in (*exact, *paths)}
        found = Resolved(set(exact.values()))
        for number, line in enumerate(self._lines, 1):
            if not (places := others.pop(line, None)):
                continue
            where = f"{self._name}, line {number}: {line.strip()[:500]}"
            ids = {next((known[it] for it in place if it in known), 0) for place in places} - {0}
            there = next((it[0] for it in places if os.path.lexists(it[0])), None)
            if len(ids) > 1:
                found.unknown.append(f"{where} could be either of two files. Give its full path.")
            elif ids:
                found.file_ids |= ids
            elif there is None:
                if not line.startswith("#"):
                    found.unknown.append(f"{where} does not exist.")
            elif kind_of(there):
                found.unscanned.append(f"{where} is left out, since no scan has tagged it.")
            # `find` and `ls` also print sidecars, and the folders of the files.
            elif Path(there).is_dir() and there not in parents:
                found.unscanned.append(f"{where} is left out, since it is a folder. Use --in.")
        return found

    def _places(self, line: str) -> Iterator[Path]:
        text = line if os.path.lexists(line) else _unquoted(line.strip())
        yield Path(text)
        if self._folder and not expanded(text).is_absolute():
            yield self._folder / text

    def _few(self, sentences: list[str]) -> list[str]:
        more = len(sentences) - _MOST_NAMED
        return sentences[:_MOST_NAMED] + [f"{self._name} has {more:,} more such lines."] * (
            more > 0
        )


def parse(value: object) -> FileList:
    """A list's path, `-` for standard input, or a script's own paths or records."""
    if not isinstance(value, str | bytes | os.PathLike):
        paths = (it.path if isinstance(it, Record) else it for it in values.each(value))
        return FileList("The list", [str(values.path(it)) for it in paths])
    if value == "-":
        return FileList("Standard input", _lines("-", sys.stdin.buffer.read(MAX_BYTES + 1)))
    path = expanded(values.path(value))
    if kind_of(path):
        raise ValueError(f"{path} is a photo or a video. It takes a text file with one path a line")
    try:
        with path.open("rb") as file:
            return FileList(str(path), _lines(path, file.read(MAX_BYTES + 1)), path.parent)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from error


def _lines(name: Path | str, data: bytes) -> list[str]:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{name} is past the limit of {MAX_BYTES // 10**6} MB")
    # PowerShell's `>` writes UTF-16, whose zero bytes are not those of `query -0`.
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16") if is_wide else os.fsdecode(data.removeprefix(codecs.BOM_UTF8))
    return text.split("\0") if "\0" in text else re.split("\r*\n|\r", text)


def _unquoted(text: str) -> str:
    """As file managers copy a path: in quotes, or as an address."""
    if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    if text.startswith("file:/") and "%00" not in text:
        from urllib.request import url2pathname  # It imports all of HTTP.

        with suppress(OSError):  # Python 3.14 refuses another machine's.
            return url2pathname(text.removeprefix("file:").removeprefix("//localhost"))
    return text


def _ids_by_path(connection: Connection, paths: Sequence[str]) -> dict[str, int]:
    listed = select(files.c.path, files.c.id).where(~files.c.missing, files.c.picture_id > 0)
    return {
        path: id_
        for batch in batches(paths)
        for path, id_ in connection.execute(listed.where(files.c.path.in_(batch)))
    }
