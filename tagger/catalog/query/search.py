"""Running a query."""

import json
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from sqlalchemy import func

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Match
from tagger.catalog.query.filters import LIKE_LIMIT, Query
from tagger.catalog.query.named_action import shown_or_tagged
from tagger.catalog.query.names import UNKNOWN
from tagger.catalog.query.orders import Hit, Key, by_doubt, by_path, by_quality, by_score, by_taken
from tagger.catalog.query.plan import Plan, make_plan
from tagger.catalog.query.predicates import Predicate, among


def _by_ranking(plan: Plan, after: Key | None) -> Iterator[Hit]:
    # Imported here, since other queries start sooner without NumPy.
    from tagger.catalog.query.ranking import by_ranking

    return by_ranking(plan, after)


# Each order, and the types in its keys.
_ORDERS: dict[str, tuple[Callable[[Plan, Key | None], Iterator[Hit]], list[type]]] = {
    "path": (by_path, [str]),
    "taken": (by_taken, [str, int]),
    "score": (by_score, [float, int, int]),
    "quality": (by_quality, [int, int, int]),
    "doubt": (by_doubt, [int, str, int, int, int]),
    "ranking": (_by_ranking, [int, int]),
}


def matches(
    catalog: Catalog, query: Query, cursor: str | None = None
) -> Generator[Match, None, None]:
    """Streams the matching files. With an earlier match's cursor, those after it."""
    with planned(catalog, query) as plan:
        yield from run(plan, cursor)


def count(catalog: Catalog, query: Query) -> int:
    with planned(catalog, query) as plan:
        if plan.query.depends_on_order:
            return sum(1 for _ in run(plan))
        return _count_matches(plan)


def _count_matches(plan: Plan) -> int:
    indexed = [it for it in plan.predicates if it.candidates is not None and it.column != "id"]
    if plan.ranking:
        start: Predicate | None = among("picture_id", plan.ranking.picture_ids.tolist())
    else:
        start = indexed[0] if len(indexed) == 1 and len(plan.predicates) == 1 else plan.rare
    return int(plan.connection.scalars(plan.select(func.count(), start=start)).one())


def unknown_names(catalog: Catalog, query: Query) -> list[str]:
    """A sentence, with near misses, for each folder, keyword or the like that no file has."""
    with catalog.read() as connection:
        found = (UNKNOWN[it](value, connection) for it, value in query.given() if it in UNKNOWN)
        return [sentence for sentences in found for sentence in sentences if sentence]


def require_known_names(catalog: Catalog, query: Query) -> None:
    """For whatever writes or removes files by a query, where a slip would do harm."""
    if sentences := unknown_names(catalog, query):
        raise UsageError("\n".join(sentences))


def understood(catalog: Catalog, query: Query) -> Query:
    """With the filters that its line stands for, and a `reading` that says which those are."""
    if query.reading:
        return query
    query = _with_tags(catalog, query) if query.phrases else query
    if not query.line:
        return query
    from tagger.catalog.query.line.read import read_line  # which other queries need not load

    def read() -> Query:
        with catalog.read() as connection:
            return read_line(connection, " ".join(query.line))

    said = query.memo.once(("line", query.line), read)
    added = {name: getattr(query, name) + value for name, value in said.given()}
    return replace(query, **added, reading=said.reading)


def _with_tags(catalog: Catalog, query: Query) -> Query:
    with catalog.read() as connection:
        ways = {text: shown_or_tagged(connection, text) for text in query.phrases}
    phrases = tuple(text for text in query.phrases if not ways[text])
    return replace(query, phrases=phrases, either=(*query.either, *filter(None, ways.values())))


def highlights(catalog: Catalog, query: Query, most: int) -> list[int]:
    """The ids of the files that tell the matches best, the best first."""
    from tagger.catalog.query.highlights import choose_highlights  # NumPy, as above

    limit = None if query.like is None else max(LIKE_LIMIT, most)
    every = replace(query, highlights=None, best=False, unique=False, sort="taken", limit=limit)

    def choose() -> list[int]:
        with planned(catalog, every) as plan:
            return choose_highlights(plan, most)

    return query.memo.once(("highlights", most, repr(every)), choose)


@contextmanager
def planned(catalog: Catalog, query: Query) -> Iterator[Plan]:
    settings, query = catalog.settings, understood(catalog, query)
    if query.highlights is not None:
        chosen = highlights(catalog, query, query.highlights)
        query = replace(query, file_ids=tuple(chosen), highlights=None)
    with catalog.read() as connection:
        if query.like is not None and query.order != "score":
            # Likeness chooses the files, and the order only arranges them.
            best = run(make_plan(connection, replace(query, sort="score"), settings))
            query = replace(query, file_ids=tuple(it.file_id for it in best), like=None)
        plan = make_plan(connection, query, settings)
        with plan.cursors:
            yield plan


def run(plan: Plan, cursor: str | None = None) -> Iterator[Match]:
    order, key_types = _ORDERS["ranking" if plan.ranking else plan.query.order]
    hits = order(plan, _key(cursor, key_types) if cursor else None)
    for key, file_id, picture_id, path, doubted in islice(hits, plan.query.limit):
        yield Match(file_id, picture_id, path, key, doubted)


def _key(cursor: str, types: list[type]) -> Key:
    try:
        key = tuple(json.loads(cursor))
        os.fsencode("".join(map(str, key)))
    except (ValueError, TypeError, RecursionError):
        key = ()
    fits = all(abs(value) < 2**63 for value in key if isinstance(value, int | float))
    if not fits or [type(value) for value in key] != types:
        raise UsageError("This cursor does not belong to this query.")
    return key
