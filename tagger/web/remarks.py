"""How a search was read, and what it leaves out, as the page's scripts take them."""

from typing import Any

from tagger.catalog.database import Catalog
from tagger.catalog.query import omissions
from tagger.catalog.query.filters import NEAR_MISS, Query, Reading


def reading(read: Reading) -> dict[str, Any]:
    return {"parts": [it._asdict() for it in read.parts], "phrase": read.phrase}


def left_out(catalog: Catalog, query: Query, found: int) -> dict[str, Any]:
    return {
        "undated": omissions.count_undated(catalog, query),
        "unplaced": omissions.count_unplaced(catalog, query),
        "undecided": omissions.count_undecided(catalog, query),
        "close": omissions.count_near_misses(catalog, query, found),
        "closeScore": NEAR_MISS,
        "meant": omissions.spelling(catalog, query, found),
        "unknown": query.reading.unknown if query.reading else (),
        "namesakes": omissions.other_people(catalog, query),
    }
