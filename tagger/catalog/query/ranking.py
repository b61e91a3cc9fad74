"""The order that a ranking gives. It lies apart from the others because it needs NumPy."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import func

from tagger.catalog.query.codes import split_ids
from tagger.catalog.query.orders import FILE, Hit, Key
from tagger.catalog.query.plan import Plan
from tagger.catalog.query.predicates import among
from tagger.catalog.storage.tables import files

FIRST_BATCH = 256
_PICTURE_ID = 0xFFFFFFFF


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
