"""Scoring pictures in memory, as `--like` and `--text` do, and the order that this gives."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, LargeBinary, Table, bindparam, cast, func, select

from tagger.catalog.query.criteria import Ranking, among
from tagger.catalog.query.orders import FILE, Hit, Key
from tagger.catalog.query.plan import Plan
from tagger.catalog.storage.tables import files, pictures

FIRST_BATCH = 256
PICTURES_A_READ = 4096
_PICTURE_ID = 0xFFFFFFFF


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


def by_ranking(plan: Plan, after: Key | None) -> Iterator[Hit]:
    """Takes the best pictures in growing batches, and asks SQL which pass the other filters."""
    assert plan.ranking
    # The bits of a float sort as an integer does, once those of negative numbers are flipped.
    bits = plan.ranking.scores.astype(np.float32).view(np.int32).astype(np.int64)
    ranks = (~np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32) + plan.ranking.picture_ids
    if after:
        ranks = ranks[ranks >= int(after[0])]
    size, narrowed = FIRST_BATCH, False
    while ranks.size:
        ranks.partition(min(size, ranks.size) - 1)
        batch = {int(rank) & _PICTURE_ID: int(rank) for rank in ranks[:size]}
        rows = plan.connection.execute(plan.select(*FILE, start=among("picture_id", batch)))
        hits = sorted(Hit((batch[it], id_), id_, it, path) for id_, it, path in rows)
        yield from (hit for hit in hits if not after or hit.key > after)
        ranks, size = ranks[size:], min(size * 8, 65536)
        if len(hits) < len(batch) // 50 and not narrowed:
            # So few pass the other filters that it is quicker to ask which do.
            passing = plan.select(func.group_concat(files.c.picture_id), start=plan.rare)
            allowed = split_ids(plan.connection.scalar(passing))
            ranks, narrowed = ranks[np.isin(ranks & _PICTURE_ID, allowed)], True


def split_ids(joined: str | None) -> NDArray[np.int64]:
    """What `group_concat` made of them."""
    return np.fromstring(joined or "", np.int64, sep=",")
