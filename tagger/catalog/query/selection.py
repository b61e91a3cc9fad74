"""A whole query as predicates, with its alternatives and exceptions, and the ranking it gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import ColumnElement, FromClause, and_, case, or_, select, true, union_all

from tagger.catalog.query.filter_sql import WHERE
from tagger.catalog.query.filters import Query
from tagger.catalog.query.predicates import Context, Predicate, Ranking, among
from tagger.catalog.query.who import who_predicates
from tagger.catalog.storage.tables import files


@dataclass(frozen=True)
class Selected:
    """A file matches if it passes the predicates, and its picture is in the ranking."""

    predicates: list[Predicate]
    ranking: Ranking | None
    """Only where there are phrases."""

    def as_predicates(self) -> list[Predicate]:
        if self.ranking is None:
            return self.predicates
        return [among("picture_id", self.ranking.picture_ids.tolist()), *self.predicates]


def selected(context: Context) -> Selected:
    sure = _selected(context, surely=True)
    if not context.query.undecided:
        return sure
    possible = _selected(context, surely=False)
    return replace(possible, predicates=[*possible.predicates, _none([sure.as_predicates()])])


def passes_all(predicates: Iterable[Predicate], file: FromClause) -> ColumnElement[bool]:
    return and_(true(), *(it.test(file) for it in sorted(predicates, key=lambda it: it.cost)))


def _selected(context: Context, surely: bool) -> Selected:
    """Without `surely`, it need not be decided whether a named person is the one who acts."""
    query = context.query
    predicates: list[Predicate] = []
    for name, value in query.given():
        predicates += WHERE[name](value, context) if name in WHERE else ()
    predicates += who_predicates(context, surely) if query.who else ()
    groups = []
    for group in query.either:
        # An order's index can serve a test that all matches pass, but no alternative.
        sort = query.order if len(group) == 1 else "score"
        shared = partial(replace, sort=sort, min_score=query.min_score, nearest=query.nearest)
        groups.append(each := [_selected(_inner(context, shared(it)), surely) for it in group])
        alternatives = [it.as_predicates() for it in each]
        predicates += alternatives[0] if len(each) == 1 else [_any(alternatives)]
    if query.unless:
        unwanted = (_inner(context, replace(it, sort="score")) for it in query.unless)
        predicates.append(_none([_selected(it, not surely).as_predicates() for it in unwanted]))
    return Selected(predicates, _ranking(context, groups) if query.has_phrases else None)


def _inner(context: Context, query: Query) -> Context:
    """Whoever the outer query names must be the one who does what the inner one asks."""
    acts = query.has_phrases or query.actions
    who = context.query.who + query.who if acts else query.who
    return Context(
        context.connection, context.rules, replace(query, who=who, memo=context.query.memo)
    )


def _ranking(context: Context, groups: Sequence[Sequence[Selected]]) -> Ranking:
    from tagger.catalog.query import shown  # NumPy, without which other queries start sooner

    def of(one: Selected) -> Ranking:
        if one.ranking:
            return one.ranking
        passing = select(files.c.picture_id).distinct().where(files.c.picture_id.is_not(None))
        if start := _with_candidates(one.predicates):
            passing = passing.where(start.starts(files))
        return shown.unscored(
            context.connection.scalars(passing.where(passes_all(one.predicates, files)))
        )

    rankings = [shown.matching(context, text) for text in context.query.phrases]
    rankings += (shown.either(map(of, it)) for it in groups if any(one.ranking for one in it))
    return shown.both(rankings)


def _with_candidates(predicates: Sequence[Predicate]) -> Predicate | None:
    return next((it for it in predicates if it.candidates is not None), None)


def _any(alternatives: Sequence[Sequence[Predicate]]) -> Predicate:
    def test(file: FromClause) -> ColumnElement[bool]:
        return or_(*(passes_all(it, file) for it in alternatives))

    cost = max((it.cost for one in alternatives for it in one), default=0)
    starts = list(filter(None, map(_with_candidates, alternatives)))
    if len(starts) < len(alternatives):
        return Predicate(test, cost=cost)
    other = files.alias()
    each = (select(other.c.id).where(it.starts(other)) for it in starts)
    return Predicate(test, select(union_all(*each).subquery()), "id", cost)


def _none(alternatives: Sequence[Sequence[Predicate]]) -> Predicate:
    """A test of something unknown is null, and a file with no position is not in Italy."""
    some = _any(alternatives)
    return Predicate(lambda file: case((some.test(file), 1), else_=0) == 0, cost=some.cost)
