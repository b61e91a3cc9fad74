"""From a path as the user typed it to the catalog's file."""

import json
import os
import sys
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, select

from tagger.base.errors import TaggerError
from tagger.base.paths import expanded
from tagger.catalog.database import Catalog
from tagger.catalog.files.shots import paired
from tagger.catalog.storage.tables import files, pictures


class NotCataloguedError(TaggerError):
    """No scan has tagged this file."""


@dataclass(frozen=True, slots=True)
class Match:
    file_id: int
    picture_id: int
    path: str
    key: tuple[object, ...] = ()
    """Its place in the query's order."""
    doubted: str | None = None
    """In a review queue, the action to review."""

    @property
    def cursor(self) -> str:
        """Makes the same query go on after this match."""
        return json.dumps(self.key)


def path_variants(path: Path | str) -> list[str]:
    """The ways that a scan may have written this path."""
    typed = Path(os.path.abspath(expanded(path)))  # noqa: PTH100
    places = [typed, Path(os.path.realpath(typed.parent), typed.name), os.path.realpath(typed)]
    exact = [str(place) for place in places]
    if os.path.lexists(typed) and sys.platform != "darwin":
        return list(dict.fromkeys(exact))
    # Names that came from a Mac have their accents apart, and keyboards type them composed.
    accented = [unicodedata.normalize(form, it) for it in exact for form in ("NFC", "NFD")]
    return list(dict.fromkeys(exact + accented))


def find_file(connection: Connection, file: Path | str | int | bytes) -> Match:
    """By path, by id, or by the identity of its picture, which a move does not change."""
    tests: list[ColumnElement[bool]]
    if isinstance(file, bytes):
        tests = [files.c.picture_id.in_(select(pictures.c.id).where(pictures.c.identity == file))]
    elif isinstance(file, int):
        tests = [files.c.id == file] if 0 < file < 2**63 else []
    else:
        tests = [files.c.path == path for path in path_variants(file)]
    for test in tests:
        row = connection.execute(select(files).where(test, ~files.c.missing)).first()
        if row and row.picture_id:
            return Match(row.id, row.picture_id, row.path)
        if row and row.problem:
            raise TaggerError(f"{file!s}: this file could not be read: {row.problem}")
    if isinstance(file, bytes):
        raise NotCataloguedError(
            "This shot is no longer in the library: it was deleted or replaced."
        )
    if isinstance(file, int) or not os.path.lexists(file):
        raise NotCataloguedError(f"{file}: there is no such file")
    if Path(file).is_dir():
        raise TaggerError(f"{file}: this is a folder, not a photo or a video")
    raise NotCataloguedError(f"{file}: this is not in the catalog. Run `tagger scan` on it first")


@dataclass(frozen=True, slots=True)
class Original:
    """A file as the last scan saw it."""

    id: int
    path: Path
    identity: bytes
    size: int
    mtime_ns: int
    placeholder: bool
    """It is only in the cloud, and opening it would download it."""


def original_of(catalog: Catalog, file_id: int) -> Original:
    with catalog.read() as connection:
        return _originals(connection, files.c.id == find_file(connection, file_id).file_id)[0]


def originals_with_raw(catalog: Catalog, file_id: int, clips: bool = False) -> list[Original]:
    """The file, and then the RAW files of its shot. With `clips`, a Live Photo's clip too."""
    chosen = files.alias("chosen")
    is_wanted = files.c.raw | (files.c.kind == "video") if clips else files.c.raw
    is_partner = is_wanted & (chosen.c.id == file_id) & paired(chosen, files)
    with catalog.read() as connection:
        partners = _originals(connection, is_partner)
    return [original_of(catalog, file_id), *partners]


def originals_showing(catalog: Catalog, identity: bytes) -> list[Original]:
    with catalog.read() as connection:
        return _originals(connection, pictures.c.identity == identity)


def _originals(connection: Connection, where: ColumnElement[bool]) -> list[Original]:
    file = files.c
    seen = select(
        file.id, file.path, pictures.c.identity, file.size, file.mtime_ns, file.placeholder
    )
    rows = connection.execute(seen.join_from(files, pictures).where(where, ~file.missing))
    return [Original(id, Path(path), *rest) for id, path, *rest in rows]
