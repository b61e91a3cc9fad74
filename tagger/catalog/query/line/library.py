"""What the catalog knows that bears on a line: its people, places, actions and writings."""

from collections.abc import Collection, Sequence
from functools import cached_property

from sqlalchemy import Connection, exists, func, select

from tagger.actions.vocabulary import vocabulary
from tagger.base.spelling import bare, bare_words
from tagger.catalog.files.names import known_names
from tagger.catalog.pictures.load import taught_names
from tagger.catalog.query.filter_sql import is_in_any
from tagger.catalog.query.filters import Query
from tagger.catalog.query.line.written import Writings
from tagger.catalog.query.named_action import shown_or_tagged
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import IS_LISTED, files
from tagger.faces.face import meant_names
from tagger.places.gazetteer import Place


class Library:
    """Each part is read when a line first needs it."""

    def __init__(self, connection: Connection, tokens: Collection[Sequence[str]]) -> None:
        self._connection = connection
        self.writings = Writings(connection, tokens)

    @cached_property
    def names(self) -> dict[str, str]:
        """By their bare spelling."""
        return {bare(name): name for name in known_names(self._connection)}

    def people_called(self, text: str) -> list[str]:
        return [self.names[it] for it in meant_names(bare(text), self.names)]

    @cached_property
    def has_positions(self) -> bool:
        return bool(self._connection.scalar(select(exists().where(files.c.latitude.is_not(None)))))

    def was_at(self, places: Sequence[Place]) -> bool:
        there = is_in_any(places, files) & unindexed(IS_LISTED)
        return bool(places and self._connection.scalar(select(exists().where(there))))

    @cached_property
    def lives_south(self) -> bool:
        share = select(func.avg(files.c.latitude < 0)).where(files.c.latitude.is_not(None))
        return (self._connection.scalar(share) or 0) > 0.5

    @cached_property
    def action_wordings(self) -> list[list[str]]:
        """The words of each action's name, and of its phrase."""
        phrases = [it.phrase for it in vocabulary().values()]
        return [*map(bare_words, [*vocabulary(), *taught_names(self._connection), *phrases])]

    def shown_or_tagged(self, text: str) -> tuple[Query, ...]:
        return shown_or_tagged(self._connection, text)

    def is_action(self, text: str) -> bool:
        return bool(self.shown_or_tagged(text))
