"""SQL expressions and limits that several parts of the catalog share."""

import json
import os
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Grouping,
    Select,
    UnaryExpression,
    bindparam,
    custom_op,
    exists,
    func,
    select,
)

Key = TypeVar("Key", int, str, bytes)

GIVEN_IDS = select(func.json_each(bindparam("ids")).table_valued("value").c.value)
"""Any number of ids as the one parameter that `given_ids` makes. A list is slow to bind."""


def given_ids(ids: Collection[int]) -> dict[str, str]:
    return {"ids": json.dumps(list(ids))}


def beneath(path: ColumnElement[Any], folder: str | os.PathLike[str]) -> ColumnElement[bool]:
    """Whether a path lies inside the folder, as a range that an index can serve."""
    prefix = os.fspath(folder).rstrip(os.sep)
    return (path >= prefix + os.sep) & (path < prefix + chr(ord(os.sep) + 1))


def at_or_beneath(path: ColumnElement[Any], folder: str) -> ColumnElement[bool]:
    return (path == folder) | beneath(path, folder)


def unindexed(value: ColumnElement[Any]) -> ColumnElement[Any]:
    """The same value, in a form for which SQLite's planner uses no index."""
    return UnaryExpression(
        Grouping(value), operator=custom_op("+", precedence=100), type_=value.type
    )


def batches(ids: Collection[Key], size: int = 2000) -> Iterator[list[Key]]:
    """SQLite limits the number of values in one statement."""
    remaining = iter(ids)
    while batch := list(islice(remaining, size)):
        yield batch


def values_among(
    connection: Connection, statement: Select[Any], column: ColumnElement[Any], ids: Collection[Key]
) -> list[Any]:
    """What the statement selects from the rows whose `column` is one of any number of ids."""
    parts = (statement.where(column.in_(batch)) for batch in batches(ids))
    return [value for part in parts for value in connection.scalars(part)]


def present(connection: Connection, column: ColumnElement[int], ids: Collection[int]) -> set[int]:
    """Those of the ids that the column holds."""
    return set(values_among(connection, select(column), column, ids))


def any_row(connection: Connection, *where: ColumnElement[bool]) -> bool:
    return bool(connection.scalar(select(exists().where(*where))))
