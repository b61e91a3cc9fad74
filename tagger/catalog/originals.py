"""Where a file's pixels are, for those who show them."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from tagger.catalog.database import Catalog
from tagger.catalog.lookup import find_file
from tagger.catalog.tables import files, pictures


@dataclass(frozen=True, slots=True)
class Original:
    path: Path
    identity: bytes
    placeholder: bool
    """It is only in the cloud, and opening it would download it."""


def original_of(catalog: Catalog, file_id: int) -> Original:
    with catalog.read() as connection:
        match = find_file(connection, file_id)
        about = select(pictures.c.identity, files.c.placeholder).join_from(files, pictures)
        return Original(
            Path(match.path), *connection.execute(about.where(files.c.id == file_id)).one()
        )
