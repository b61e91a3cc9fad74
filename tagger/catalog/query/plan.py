"""A query made ready for one snapshot of the catalog.

SQLite cannot know whether a filter is rare, so the plan finds out. The few matches of a rare filter
are gathered and sorted. Otherwise files are walked in the wanted order, and matches come soon.
"""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    func,
    select,
)

from tagger.catalog.query.criteria import Context, Criterion, Ranking, among, ranked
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
    """With its actions' names resolved, and its order and limit filled in."""
    rules: TagRules
    criteria: tuple[Criterion, ...]
    ranking: Ranking | None
    """That of a filter, if it gives the order."""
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
        statement = select(*columns).select_from(files).where(self._passes(files))
        if start and start.candidates is not None:
            statement = statement.where(files.c[start.column].in_(start.candidates))
        kept = (it.keep(value, self._passes) for _, it, value in self.query.given() if it.keep)
        return statement.where(*kept)

    def _passes(self, file: FromClause) -> ColumnElement[bool]:
        is_listed = unindexed(file.c.picture_id).is_not(None) & ~file.c.missing
        return and_(is_listed, *(criterion.test(file) for criterion in self.criteria))


def make_plan(connection: Connection, query: Query, settings: Settings) -> Plan:
    rules = load_rules(connection, settings)
    actions, without = (
        tuple(tuple(map(rules.resolve, group)) for group in groups)
        for groups in (query.actions, query.without)
    )
    if query.min_score is not None:
        if not (actions or without or query.text):
            actions = (tuple(rules.known),)
        named = {source for name in sum(actions + without, ()) for source in rules.sources(name)}
        rules = replace(rules, min_scores=dict.fromkeys(named, query.min_score))
    query = replace(query, actions=actions, without=without, sort=query.order, limit=query.most)
    if query.best:  # It folds shots too, and the two might each drop the other's choice.
        query = replace(query, unique=False)

    context = Context(connection, rules, query)
    criteria: list[Criterion] = []
    rankings: list[Ranking] = []
    for _, filter, value in query.given():
        criteria += filter.where(value, context) if filter.where else ()
        rankings += [filter.rank(value, context)] if filter.rank else ()
    ranking = rankings.pop(0) if rankings and query.sort == "score" else None
    criteria += (among("picture_id", it.picture_ids.tolist()) for it in rankings)
    if ranking and query.best:  # or a frame that is not ranked could displace one that is
        criteria.append(ranked(ranking))
    return Plan(connection, query, rules, tuple(sorted(criteria, key=lambda it: it.cost)), ranking)
