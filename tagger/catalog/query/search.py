"""Running a query."""

import json
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from sqlalchemy import func

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Match
from tagger.catalog.query.filters import LIKE_LIMIT, Query
from tagger.catalog.query.orders import Hit, Key, by_doubt, by_path, by_score, by_taken
from tagger.catalog.query.plan import Plan, make_plan

_ORDERS = {"path": by_path, "taken": by_taken, "score": by_score, "doubt": by_doubt}
_KEY_TYPES = {
    "path": [str],
    "taken": [str, int],
    "score": [float, int, int],
    "doubt": [int, str, int, int, int],
    "like": [int, int],
}


def matches(
    catalog: Catalog, query: Query, cursor: str | None = None
) -> Generator[Match, None, None]:
    """Streams the matching files. With an earlier match's cursor, those after it."""
    with planned(catalog, query) as plan:
        yield from run(plan, cursor)


def count(catalog: Catalog, query: Query) -> int:
    with planned(catalog, query) as plan:
        if query.like or query.sort == "doubt" or query.limit is not None:
            return sum(1 for _ in run(plan))
        return count_matches(plan)


def count_matches(plan: Plan) -> int:
    indexed = [it for it in plan.criteria if it.candidates is not None and it.column != "id"]
    start = indexed[0] if len(indexed) == 1 and len(plan.criteria) == 2 else plan.rare
    return int(plan.connection.scalars(plan.select(func.count(), start=start)).one())


@contextmanager
def planned(catalog: Catalog, query: Query) -> Iterator[Plan]:
    settings = catalog.settings
    with catalog.read() as connection:
        if query.like and query.limit is None:
            query = replace(query, limit=LIKE_LIMIT)
        if query.like and query.sort not in (None, "score"):
            nearest = run(make_plan(connection, replace(query, sort="score"), settings))
            query = replace(query, like=None, file_ids=tuple(it.file_id for it in nearest))
        plan = make_plan(connection, query, settings)
        with plan.cursors:
            yield plan


def run(plan: Plan, cursor: str | None = None) -> Iterator[Match]:
    name = "like" if plan.query.like else str(plan.query.sort)
    after = _key(cursor, name) if cursor else None
    hits: Iterator[Hit]
    if plan.query.like:
        from tagger.catalog.query.similar import (
            by_likeness,  # NumPy, which other queries do without
        )

        hits = by_likeness(plan, after)
    else:
        hits = _ORDERS[name](plan, after)
    for key, file_id, picture_id, path, doubted in islice(hits, plan.query.limit):
        yield Match(file_id, picture_id, path, key, doubted)


def _key(cursor: str, order: str) -> Key:
    try:
        key = tuple(json.loads(cursor))
        os.fsencode("".join(map(str, key)))
    except (ValueError, TypeError, RecursionError):
        key = ()
    fits = all(abs(value) < 2**63 for value in key if isinstance(value, int | float))
    if not fits or [type(value) for value in key] != _KEY_TYPES[order]:
        raise UsageError("This cursor does not belong to this query.")
    return key
