"""For scripts: analyse files, or query a catalog. Both give the same records."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from sqlalchemy import delete, insert

from tagger.actions.manifest import Manifest, read_manifest
from tagger.base.errors import TaggerError, UsageError
from tagger.base.paths import expanded
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.files.metadata import store_metadata
from tagger.catalog.files.shots import shot_columns
from tagger.catalog.pictures.store import store_picture
from tagger.catalog.query.filters import parse_query
from tagger.catalog.query.results import record_of, records
from tagger.catalog.query.search import understood, unknown_names
from tagger.catalog.records import Record
from tagger.catalog.storage import tables
from tagger.settings import load_settings

# Analysis and NumPy are imported when they are used: a script that only queries needs neither.
if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

    from tagger.analysis.results import Analysis

    Picture = str | os.PathLike[str] | Image | NDArray[Any]


def query(
    catalog: Catalog, search: str | None = None, *, embeddings: bool = False, **filters: Any
) -> Iterator[Record]:
    """Filters are named as the options of `tagger query`, with `folder` for `--in`."""
    parsed = understood(catalog, parse_query(search=search, **filters))
    for sentence in unknown_names(catalog, parsed):
        warnings.warn(sentence, stacklevel=2)
    return (it.unpacked() for it in records(catalog, parsed, embeddings=embeddings))


def analyse(file: Picture, model: str | Path = "default") -> Record:
    """Who does what in one photo or video. No catalog of yours is read or changed."""
    from tagger.analysis.files import analyse as analyse_file

    path, data = _source(file)
    analysis = analyse_file(data or path, model)
    with _scratch_catalog(model) as to_record:
        return to_record(path, analysis)


def analyse_many(
    files: Iterable[Picture], model: str | Path = "default", workers: int | None = None
) -> Iterator[Record | TaggerError]:
    """As `analyse`, on a scan's worker processes. A file that fails yields its error."""
    if isinstance(files, str | os.PathLike):
        raise UsageError(f"{files}: give a list of files, such as Path(folder).glob('*.jpg')")
    if workers is not None and workers < 1:
        raise UsageError(f"workers must be a whole number from 1, not {workers}")
    return _analyse_many(files, model, workers)


def _analyse_many(
    files: Iterable[Picture], model: str | Path, workers: int | None
) -> Iterator[Record | TaggerError]:
    from tagger.library.batch import Source, analyse_all
    from tagger.library.options import ScanOptions

    def source_or_error(file: Picture) -> Source:
        try:
            return _source(file)
        except TaggerError as error:
            return error

    results = analyse_all(map(source_or_error, files), ScanOptions(workers, model=str(model)))
    with _scratch_catalog(model) as to_record, closing(results):
        for result in results:
            yield result if isinstance(result, TaggerError) else to_record(*result)


def _source(file: Picture) -> tuple[Path, bytes | None]:
    if isinstance(file, str | os.PathLike):
        return expanded(os.fspath(file)).absolute(), None
    from tagger.media.in_memory import NAME, as_file

    return Path(NAME), as_file(file)


@contextmanager
def _scratch_catalog(model: str | Path) -> Iterator[Callable[[Path, Analysis], Record]]:
    """Records pass through a catalog, so that one piece of code turns scores into tags."""
    settings, manifest = load_settings(), read_manifest(model)
    with (
        TemporaryDirectory() as scratch,
        open_catalog(Path(scratch, "c.sqlite"), settings) as catalog,
    ):
        yield partial(_to_record, catalog, manifest)


def _to_record(catalog: Catalog, manifest: Manifest, path: Path, analysis: Analysis) -> Record:
    with catalog.write() as connection:
        for table in (tables.folders, tables.pictures):  # those of the last record
            connection.execute(delete(table))
        picture_id = store_picture(connection, analysis, manifest)
        connection.execute(insert(tables.folders), {"id": 1, "path": path.parent})
        row = {"id": 1, "folder_id": 1, "size": 0, "mtime_ns": 0} | shot_columns(path)
        connection.execute(insert(tables.files), row)
        store_metadata(connection, 1, picture_id, analysis.metadata)
    return replace(record_of(catalog, 1, embeddings=True), picture_id=1).unpacked()
