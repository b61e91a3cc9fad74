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
    func,
    select,
)

from tagger.catalog.query.filter_sql import KEEP
from tagger.catalog.query.filters import Query
from tagger.catalog.query.predicates import Context, Predicate, Ranking, among, ranked
from tagger.catalog.query.selection import passes_all, selected
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import files
from tagger.catalog.tags.thresholds import load_rules
from tagger.settings import Settings

FEW = 8000


@dataclass(frozen=True)
class Plan(Context):
    """Its query has its actions' names resolved, and its order and limit filled in."""

    predicates: tuple[Predicate, ...]
    ranking: Ranking | None
    """That of a filter, if it gives the order."""
    cursors: ExitStack = field(default_factory=ExitStack)
    """Results that were not read to their end would keep the snapshot open."""

    @cached_property
    def rare(self) -> Predicate | None:
        return self.rarest(FEW)

    def rarest(self, fewest: int) -> Predicate | None:
        """The predicate with the fewest candidates, if those are fewer than this."""
        rarest = None
        for predicate in self.predicates:
            if predicate.candidates is not None:
                some = predicate.candidates.limit(fewest).subquery()
                found = self.connection.scalars(select(func.count()).select_from(some)).one()
                if found < fewest:
                    rarest, fewest = predicate, found
        return rarest

    def select(self, *columns: Any, start: Predicate | None = None) -> Select[*tuple[Any, ...]]:
        """Of the files that match, found from the candidates of `start` if that is given."""
        statement = select(*columns).select_from(files).where(self._passes(files))
        if start:
            statement = statement.where(start.starts(files))
        kept = (KEEP[name](self._passes) for name, _ in self.query.given() if name in KEEP)
        return statement.where(*kept)

    def _passes(self, file: FromClause) -> ColumnElement[bool]:
        is_listed = unindexed(file.c.picture_id).is_not(None) & ~file.c.missing
        return is_listed & passes_all(self.predicates, file)


def make_plan(connection: Connection, query: Query, settings: Settings) -> Plan:
    rules = load_rules(connection, settings)
    actions, without = (
        tuple(tuple(map(rules.resolve, group)) for group in groups)
        for groups in (query.actions, query.without)
    )
    if query.min_score is not None:
        if not (actions or without or query.has_phrases):
            actions = (tuple(rules.known),)
        groups = actions + without + query.actions_of_alternatives
        named = {source for name in sum(groups, ()) for source in rules.sources(name)}
        rules = replace(rules, min_scores=dict.fromkeys(named, query.min_score))
    query = replace(query, actions=actions, without=without, sort=query.order, limit=query.most)
    if query.best:  # It folds shots too, and the two might each drop the other's choice.
        query = replace(query, unique=False)

    context = Context(connection, rules, query)
    chosen = selected(context)
    rankings = list(filter(None, [_by_likeness(context), chosen.ranking]))
    ranking = rankings.pop(0) if rankings and query.sort == "score" else None
    predicates = chosen.predicates + [
        among("picture_id", it.picture_ids.tolist()) for it in rankings
    ]
    if ranking and query.best:  # or a frame that is not ranked could displace one that is
        predicates.append(ranked(ranking))
    return Plan(connection, rules, query, tuple(predicates), ranking)


def _by_likeness(context: Context) -> Ranking | None:
    if (example := context.query.like) is None:
        return None
    # Imported here, since other queries start sooner without NumPy.
    from tagger.catalog.query.similar import rank_by_similarity

    key = "like", example, context.query.person
    return context.query.memo.once(key, lambda: rank_by_similarity(example, context))
