"""The patterns that the user keeps out of the library. They outlast the folders' own rows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from tagger.catalog.storage.tables import excludes
from tagger.catalog.storage.user_data import delete_user_rows


@dataclass(frozen=True, slots=True, order=True)
class Exclude:
    place: str
    """The folder that it was given for, or the settings file that named it."""
    pattern: str
    in_settings: bool = False
    """Such a pattern applies in every folder."""


def load_excludes(connection: Connection) -> list[Exclude]:
    return sorted(Exclude(*row) for row in connection.execute(select(excludes)))


def add_excludes(connection: Connection, added: Iterable[Exclude]) -> None:
    if rows := list(map(asdict, added)):
        connection.execute(insert(excludes).on_conflict_do_nothing(), rows)


def remove_excludes(connection: Connection, removed: Iterable[Exclude]) -> None:
    for exclude in removed:
        same = (excludes.c[name] == value for name, value in asdict(exclude).items())
        delete_user_rows(connection, excludes, *same)
