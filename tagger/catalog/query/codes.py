"""Scoring the stored codes of all pictures in memory, as `--like` and `--text` do."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, LargeBinary, Table, bindparam, cast, func, select

from tagger.catalog.query.predicates import Ranking
from tagger.catalog.storage.tables import pictures

PICTURES_A_READ = 4096


def rank_codes(
    connection: Connection,
    table: Table,
    size: int,
    score: Callable[[NDArray[np.uint8]], NDArray[Any]],
) -> Ranking:
    """Each picture by the best of its codes in the table. `score` takes (codes, size)."""
    # SQLite joins thousands of rows into one value far quicker than Python can fetch them.
    joined = select(
        func.group_concat(table.c.picture_id),
        cast(func.group_concat(table.c.code, ""), LargeBinary),
    ).where(
        table.c.picture_id.between(bindparam("first"), bindparam("last")),
        func.length(table.c.code) == size,
    )
    last = connection.scalar(select(func.max(pictures.c.id))) or 0
    reads = (
        connection.execute(joined, {"first": first + 1, "last": first + PICTURES_A_READ}).one()
        for first in range(0, last, PICTURES_A_READ)
    )
    return best_of_each(
        (split_ids(owners), score(np.frombuffer(codes, np.uint8).reshape(-1, size)))
        for owners, codes in reads
        if owners
    )


def best_of_each(batches: Iterable[tuple[NDArray[np.int64], NDArray[Any]]]) -> Ranking:
    """From batches of pictures' ids, which ascend and may repeat, and their scores."""
    empty = np.empty(0, np.int64), np.empty(0, np.float32)
    ids, scores = map(np.concatenate, zip(empty, *batches, strict=True))
    starts = np.flatnonzero(np.diff(ids, prepend=0))
    return Ranking(ids[starts], np.maximum.reduceat(scores, starts))


def split_ids(joined: str | None) -> NDArray[np.int64]:
    """What `group_concat` made of them."""
    return np.fromstring(joined or "", np.int64, sep=",")
