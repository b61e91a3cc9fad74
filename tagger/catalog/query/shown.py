"""Which pictures show what a query's phrases say, from the log odds of each phrase."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from tagger.actions.phrases import is_about_people
from tagger.catalog.query.predicates import Context, Ranking
from tagger.catalog.query.text import least_odds, phrase_matches, phrase_odds
from tagger.catalog.records import Record
from tagger.catalog.storage.sql import batches


def rank_by_phrases(context: Context) -> Ranking:
    """A picture matches as well as it matches its worst phrase."""
    return reduce(_both, (_odds(context, text) for text in context.query.phrases))


def with_matches(context: Context, records: Sequence[Record]) -> Iterator[Record]:
    least = least_odds(context.query.min_score)
    ids = [record.picture_id for record in records]
    each = [phrase_matches(context, text, least, ids) for text in context.query.phrases]
    for record, *matches in zip(records, *each, strict=True):
        yield replace(record, match=min(matches, key=lambda it: it.score))


def best_people(context: Context, among: set[int]) -> Iterator[dict[int, int | None]]:
    """For each phrase that is about people: who matches it best, in those pictures that match."""
    least = least_odds(context.query.min_score)

    def find(text: str) -> dict[int, int | None]:
        ids = among.intersection(_odds(context, text).picture_ids.tolist())
        return {
            id_: match.person
            for batch in batches(ids)
            for id_, match in zip(batch, phrase_matches(context, text, least, batch), strict=True)
        }

    for text in context.query.phrases:
        if _odds(context, text).picture_ids.size and is_about_people(text):
            yield context.query.memo.once((text, least, context.query.who), partial(find, text))


def _odds(context: Context, text: str) -> Ranking:
    least = least_odds(context.query.min_score)
    return context.query.memo.once((text, least), lambda: phrase_odds(context, text, least))


def _both(one: Ranking, other: Ranking) -> Ranking:
    ids, own, others = np.intersect1d(one.picture_ids, other.picture_ids, True, True)
    return Ranking(ids, np.minimum(one.scores[own], other.scores[others]))
