"""A query made ready for one snapshot of the catalog.

SQLite cannot know whether a filter is rare, so the plan finds out. The few matches of a rare filter
are gathered and sorted. Otherwise files are walked in the wanted order, and matches come soon.
"""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Select, exists, func, select, tuple_

from tagger.catalog.files.shots import paired
from tagger.catalog.query.criteria import Criterion, criteria
from tagger.catalog.query.filters import Query
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import files
from tagger.catalog.tags.thresholds import TagRules, load_rules
from tagger.settings import Settings

FEW = 8000


@dataclass(frozen=True)
class Plan:
    connection: Connection
    query: Query
    """With its names resolved and its order chosen."""
    rules: TagRules
    criteria: tuple[Criterion, ...]
    cursors: ExitStack = field(default_factory=ExitStack)
    """Results that were not read to their end would keep the snapshot open."""

    @cached_property
    def rare(self) -> Criterion | None:
        return self.rarest(FEW)

    def rarest(self, fewest: int) -> Criterion | None:
        """The criterion with the fewest candidates, if those are fewer than this."""
        rarest = None
        for criterion in self.criteria:
            if criterion.candidates is not None:
                some = criterion.candidates.limit(fewest).subquery()
                found = self.connection.scalars(select(func.count()).select_from(some)).one()
                if found < fewest:
                    rarest, fewest = criterion, found
        return rarest

    def select(self, *columns: Any, start: Criterion | None = None) -> Select[*tuple[Any, ...]]:
        """Of the files that match, found from the candidates of `start` if that is given."""
        statement = select(*columns).select_from(files).where(*self._tests(files))
        if start and start.candidates is not None:
            statement = statement.where(files.c[start.column].in_(start.candidates))
        if self.query.unique:
            statement = statement.where(*self._first_of_its_shot())
        return statement

    def _tests(self, file: FromClause) -> list[ColumnElement[bool]]:
        return [criterion.test(file) for criterion in self.criteria]

    def _first_of_its_shot(self) -> list[ColumnElement[bool]]:
        """Among those that match: a photo before a clip, a JPEG before a RAW, then by path."""
        other = files.alias("other")
        ranks = [tuple_(it.c.kind, it.c.raw, unindexed(it.c.path)) for it in (other, files)]
        return [
            ~exists().where(same_shot, ranks[0] < ranks[1], *self._tests(other))
            for same_shot in (other.c.picture_id == files.c.picture_id, paired(files, other))
        ]


def make_plan(connection: Connection, query: Query, settings: Settings) -> Plan:
    rules = load_rules(connection, settings)
    actions = tuple(tuple(map(rules.resolve, group)) for group in query.actions)
    without = tuple(map(rules.resolve, query.without))
    if query.min_score is not None:
        if not actions and not without:
            actions = (tuple(rules.known),)
        named = {source for name in sum(actions, without) for source in rules.sources(name)}
        rules = replace(rules, min_scores=dict.fromkeys(named, query.min_score))
    sort = query.sort or ("score" if actions or query.like else "taken")
    query = replace(query, actions=actions, without=without, sort=sort)
    # A review looks on both sides of the threshold, so its actions are no filter.
    filters = replace(query, actions=actions[1:]) if sort == "doubt" else query
    return Plan(connection, query, rules, tuple(criteria(connection, filters, rules, sort)))
