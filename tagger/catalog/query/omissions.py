"""What a query leaves out that the user may have wanted, and what they may have meant."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import NEAR_MISS, Query
from tagger.catalog.query.meant import namesakes
from tagger.catalog.query.results import records
from tagger.catalog.query.search import count, highlights, understood
from tagger.catalog.records import Record

NEAREST = 5


def count_undated(catalog: Catalog, query: Query) -> int:
    """The files that only their lack of a date, or of an exact one, keeps out."""
    query = understood(catalog, query)
    if query.after or query.before:
        query = replace(query, after=None, before=None, undated=True)
    unknown = _unknown(query, lambda it: Query(unsure_of=it.dates) if it.dates else None)
    return _count_all(catalog, unknown) if unknown != query or query.undated else 0


def count_unplaced(catalog: Catalog, query: Query) -> int:
    """The files that only their lack of a position keeps out."""
    query = understood(catalog, query)
    if query.near:
        query = replace(query, near=None, within=None, unplaced=True)
    unknown = _unknown(query, lambda it: Query(unplaced=True) if it.near else None)
    return _count_all(catalog, unknown) if unknown != query or query.unplaced else 0


def count_undecided(catalog: Catalog, query: Query) -> int:
    """The files that are left out because it is unclear whether the named person acts."""
    query = understood(catalog, query)
    each = *query.alternatives(), *query.unless
    asks = any(it.who for it in each) and any(it.actions or it.without or it.phrases for it in each)
    return _count_all(catalog, query, undecided=True) if asks and not query.undecided else 0


def count_passed_over(catalog: Catalog, query: Query) -> int:
    """Where there are fewer highlights than were asked for, the matches that could not be one."""
    if (asked := query.highlights) is None:
        return 0
    chosen = len(highlights(catalog, understood(catalog, query), asked))
    return max(_count_all(catalog, query) - chosen, 0) if chosen < asked else 0


def count_near_misses(catalog: Catalog, query: Query, found: int) -> int:
    """How many more a `min_score` of NEAR_MISS finds. For actions alone, only if none matched."""
    query = understood(catalog, query)
    is_cut_short = query.highlights or (query.most is not None and found >= query.most)
    is_scored = query.has_phrases or (query.actions and not found)
    if not is_scored or is_cut_short or query.min_score is not None or query.sort == "doubt":
        return 0
    return max(_count_all(catalog, query, min_score=NEAR_MISS) - found, 0)


def nearest(catalog: Catalog, query: Query) -> list[Record]:
    """Of the files that pass the other filters, those that come closest to the phrases."""
    query = understood(catalog, query)
    if not query.has_phrases or query.limit == 0:
        return []
    closest = replace(query, nearest=True, sort="score", limit=NEAREST, highlights=None)
    return list(records(catalog, closest, people=False))


def may_be_foreign(catalog: Catalog, query: Query) -> bool:
    """Whether some words that went to the picture are not known to be English."""
    query = understood(catalog, query)
    return bool(query.reading.unknown) if query.reading else query.has_phrases


def other_people(catalog: Catalog, query: Query) -> list[str]:
    """A sentence for each name that could mean more than one person."""
    who = understood(catalog, query).who
    with catalog.read() as connection:
        return list(filter(None, [namesakes(connection, text) for text in who]))


def spelling(catalog: Catalog, query: Query, found: int) -> str | None:
    """The line that was probably meant."""
    if not (reading := understood(catalog, query).reading) or not reading.unknown:
        return None
    from tagger.catalog.query.line.respelling import respelt  # Only a line needs that package.

    with catalog.read() as connection:
        return respelt(connection, reading, found_nothing=not found)


def _unknown(query: Query, unknown_for: Callable[[Query], Query | None]) -> Query:
    """In place of a group that asks for a date or place, the files that fail for lack of one."""
    either, replaced = [], []
    for group in query.either:
        lacking = tuple(filter(None, map(unknown_for, group)))
        either.append(lacking or group)
        replaced += [group] * bool(lacking)
    unless = (Query(either=tuple(replaced)),) * bool(replaced)
    return replace(query, either=tuple(either), unless=query.unless + unless)


def _count_all(catalog: Catalog, query: Query, **changes: Any) -> int:
    # A limit that is never reached takes the place of that of `like`.
    limit = None if query.like is None else sys.maxsize
    return count(catalog, replace(query, limit=limit, highlights=None, **changes))
