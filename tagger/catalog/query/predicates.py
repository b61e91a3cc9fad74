"""What filters hand to the planner, and the common ways to build it in SQL."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    exists,
    func,
    literal,
    select,
    true,
)

from tagger.catalog.query.filters import Query
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import files
from tagger.catalog.tags.thresholds import TagRules

if TYPE_CHECKING:
    from numpy.typing import NDArray

Passes = Callable[[FromClause], ColumnElement[bool]]
"""Tests one row of `files`, or of an alias of it."""


@dataclass(frozen=True)
class Context:
    """What a filter may consult besides its own value."""

    connection: Connection
    rules: TagRules
    query: Query


@dataclass(frozen=True, slots=True)
class Predicate:
    test: Passes
    candidates: Select[Any] | None = None
    """Finds all values of `column` that pass, through an index."""
    column: str = "picture_id"
    cost: int = 0
    """Cheaper tests run first: 0 reads the row, 1 computes, 2 looks up a row, 3 up look up tags."""

    def starts(self, file: FromClause) -> ColumnElement[bool]:
        """The test that makes SQLite go through the candidates, if there are any."""
        return true() if self.candidates is None else file.c[self.column].in_(self.candidates)


@dataclass(frozen=True, slots=True)
class Ranking:
    """Distinct pictures, in any order, each with a score. The highest is the best match."""

    picture_ids: NDArray[Any]
    scores: NDArray[Any]


def among(column: str, ids: Collection[int]) -> Predicate:
    values = bound_ids(ids)
    return Predicate(lambda file: unindexed(file.c[column]).in_(values), values, column, cost=1)


def ranked(ranking: Ranking) -> Predicate:
    """A byte for each picture's id, since a ranking may hold most of the library."""
    import numpy as np  # loaded already by whatever ranked them

    marks = literal(np.bincount(ranking.picture_ids)[1:].astype(bool).tobytes())
    return Predicate(lambda file: func.substr(marks, file.c.picture_id, 1) == literal(b"\1"))


def related(key: ColumnElement[Any] | Any, test: Passes, column: str = "picture_id") -> Predicate:
    """Has a row in the key's table that passes the test."""

    def has_row(file: FromClause) -> ColumnElement[bool]:
        row = key.table.alias()
        return exists().where(row.c[key.name] == file.c[column], unindexed(test(row)))

    return Predicate(has_row, select(key).where(test(key.table)), column, cost=2)


def ranged(
    column: str, context: Context, test: Callable[[ColumnElement[Any]], ColumnElement[bool]]
) -> Predicate:
    """A test of an indexed column of `files`, which uses the index only if that is the order."""
    if column == context.query.order:
        return Predicate(
            lambda file: test(file.c[column] if file is files else unindexed(file.c[column]))
        )
    other = files.alias()
    candidates = select(other.c.id).where(test(other.c[column]))
    return Predicate(lambda file: test(unindexed(file.c[column])), candidates, "id")


def bound_ids(ids: Collection[int]) -> Select[Any]:
    """Any number of ids as one bound value."""
    return select(func.json_each(json.dumps(list(ids))).table_valued("value").c.value)
