"""Which pictures show what a query's phrases say, from the log odds of each phrase."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from tagger.actions.phrases import is_about_people
from tagger.base.timecode import joined_spans
from tagger.catalog.query.filters import NEAR_MISS, Query
from tagger.catalog.query.predicates import Context, Ranking
from tagger.catalog.query.text import least_odds, phrase_matches, phrase_odds
from tagger.catalog.records import Record, TextMatch
from tagger.catalog.storage.sql import batches

UNSCORED = 0.9
"""What matches by its name or place ranks as a picture with this score does."""


def matching(context: Context, text: str) -> Ranking:
    """It is scored once, as far down as near misses and the nearest pictures need."""
    query = context.query
    least = least_odds(query.min_score)
    lowest = min(least, least_odds(NEAR_MISS))
    scored = query.memo.once((text, lowest), lambda: phrase_odds(context, text, lowest))
    passes = scored.scores >= (-math.inf if query.nearest else least)
    return Ranking(scored.picture_ids[passes], scored.scores[passes])


def unscored(picture_ids: Iterable[int]) -> Ranking:
    ids = np.fromiter(picture_ids, np.int64)
    return Ranking(ids, np.full(len(ids), least_odds(UNSCORED), np.float32))


def both(rankings: Iterable[Ranking]) -> Ranking:
    """A picture matches as well as it matches the worst."""

    def pair(one: Ranking, other: Ranking) -> Ranking:
        ids, own, others = np.intersect1d(one.picture_ids, other.picture_ids, True, True)
        return Ranking(ids, np.minimum(one.scores[own], other.scores[others]))

    return reduce(pair, rankings)


def either(rankings: Iterable[Ranking]) -> Ranking:
    """The odds add up, so a beach in a folder `Beach` comes before any other."""
    ids, odds = map(
        np.concatenate, zip(*((it.picture_ids, it.scores) for it in rankings), strict=True)
    )
    distinct, places = np.unique(ids, return_inverse=True)
    sums = np.full(len(distinct), -math.inf, np.float32)
    np.logaddexp.at(sums, places, odds)
    return Ranking(distinct, sums)


def with_matches(context: Context, records: Sequence[Record]) -> Iterator[Record]:
    """A record that matches only by its name has none."""
    found = _matches(context, context.query, {it.picture_id for it in records})
    return (replace(it, match=found.get(it.picture_id)) for it in records)


def _matches(context: Context, query: Query, among: set[int]) -> dict[int, TextMatch]:
    least = least_odds(context.query.min_score)
    needed = []
    for text in query.phrases:
        ranked = matching(context, text).picture_ids
        ids = ranked[np.isin(ranked, [*among])].tolist()
        needed.append(
            dict(zip(ids, phrase_matches(context, text, least, ids), strict=True) if ids else ())
        )
    for group in query.either:
        needed.append(_merged([_matches(context, it, among) for it in group], _of_either))
    return _merged(needed, _of_both)


def _merged(
    each: Iterable[dict[int, TextMatch]], merge: Callable[[TextMatch, TextMatch], TextMatch]
) -> dict[int, TextMatch]:
    merged: dict[int, TextMatch] = {}
    for matches in each:
        merged |= {
            id_: merge(merged[id_], it) if id_ in merged else it for id_, it in matches.items()
        }
    return merged


def _of_either(one: TextMatch, other: TextMatch) -> TextMatch:
    best = max(one, other, key=lambda it: it.score)
    return replace(best, spans=joined_spans(one.spans + other.spans))


def _of_both(one: TextMatch, other: TextMatch) -> TextMatch:
    """Where a video shows the two only apart, it matches at the times of each."""
    shared = ((max(a[0], b[0]), min(a[1], b[1])) for a in one.spans for b in other.spans)
    spans = joined_spans([it for it in shared if it[0] <= it[1]] or one.spans + other.spans)
    return replace(min(one, other, key=lambda it: it.score), spans=spans)


def best_people(context: Context, among: set[int]) -> Iterator[dict[int, int | None]]:
    """For each phrase that is about people: who matches it best, in those pictures that match."""
    least = least_odds(context.query.min_score)

    def find(text: str) -> dict[int, int | None]:
        ids = among.intersection(matching(context, text).picture_ids.tolist())
        return {
            id_: match.person
            for batch in batches(ids)
            for id_, match in zip(batch, phrase_matches(context, text, least, batch), strict=True)
        }

    for text in about_people(context):
        yield context.query.memo.once((text, least, context.query.who), partial(find, text))


def about_people(context: Context) -> list[str]:
    """Those of the query's phrases that say what someone does, and that match anything."""
    phrases = context.query.phrases
    return [it for it in phrases if matching(context, it).picture_ids.size and is_about_people(it)]
