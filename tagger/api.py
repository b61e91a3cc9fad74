"""For scripts: analyse a file, or query a catalog. Both give the same records."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import insert

from tagger.actions.manifest import read_manifest
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.files.metadata import store_metadata
from tagger.catalog.files.shots import shot_columns
from tagger.catalog.pictures.store import store_picture
from tagger.catalog.query.filters import parse_query
from tagger.catalog.query.results import record_of, records
from tagger.catalog.query.search import unknown_names
from tagger.catalog.records import Record
from tagger.catalog.storage import tables


def query(catalog: Catalog, *, embeddings: bool = False, **filters: Any) -> Iterator[Record]:
    """Filters are named as the options of `tagger query`, with `folder` for `--in`."""
    parsed = parse_query(**filters)
    for sentence in unknown_names(catalog, parsed):
        warnings.warn(sentence, stacklevel=2)
    return records(catalog, parsed, embeddings=embeddings)


def analyse(file: Path | str, model: str | Path = "default") -> Record:
    """Who does what in one photo or video. No catalog of yours is read or changed."""
    from tagger.analysis.files import analyse as analyse_file

    path = Path(file).absolute()
    analysis = analyse_file(path, model)
    # A scratch catalog, so that one piece of code turns scores into tags.
    with TemporaryDirectory() as scratch, open_catalog(Path(scratch, "catalog.sqlite")) as catalog:
        with catalog.write() as connection:
            picture_id = store_picture(connection, analysis, read_manifest(model))
            connection.execute(insert(tables.folders), {"id": 1, "path": path.parent})
            row = {"id": 1, "folder_id": 1, "size": 0, "mtime_ns": 0} | shot_columns(path)
            connection.execute(insert(tables.files), row)
            store_metadata(connection, 1, picture_id, analysis.metadata)
        return record_of(catalog, 1, embeddings=True)
