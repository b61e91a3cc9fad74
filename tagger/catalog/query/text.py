"""How well pictures match one phrase, and who matches and when."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, exists, select

from tagger.actions import phrases
from tagger.actions.picture_codes import CODE_SIZE, odds_estimator
from tagger.catalog.pictures.load import embeddings_of
from tagger.catalog.query.codes import best_of_each, rank_codes
from tagger.catalog.query.predicates import Context, Ranking, bound_ids
from tagger.catalog.records import TextMatch
from tagger.catalog.storage.tables import people, picture_codes, picture_embeddings
from tagger.vision.embeddings import Floats, vectors
from tagger.vision.version import EMBEDDING_VERSION

SLACK = 5.0
"""A picture whose code falls short of a match by more than this is not read."""
ALWAYS_READ = 2000
ROWS_A_READ = 2048


def phrase_odds(context: Context, text: str, least: float) -> Ranking:
    """The log odds of each picture that reaches `least`, and of the nearest. From 0, a match."""
    if not context.connection.scalar(select(exists().select_from(picture_codes))):
        return best_of_each([])  # Before the first scan, the text network would be a download.
    phrase = phrases.embed_phrase(text)
    rough = rank_codes(context.connection, picture_codes, CODE_SIZE, odds_estimator(phrase))
    close = int(np.count_nonzero(rough.scores >= least - SLACK))
    size = min(max(close, ALWAYS_READ), len(rough.scores))
    shortlist = rough.picture_ids[np.argpartition(-rough.scores, size - 1)[:size]]
    return best_of_each(_exact_odds(context.connection, text, shortlist))


def least_odds(min_score: float | None) -> float:
    """The log odds that have this score, or else those from which a picture matches."""
    if min_score is None:
        return 0.0
    if min_score in (0, 1):
        return math.inf if min_score else -math.inf
    return math.log(min_score / (1 - min_score)) / phrases.SCORE_SLOPE


def _matcher(text: str) -> Callable[[Iterable[bytes]], Floats]:
    phrase, is_thing = phrases.embed_phrase(text), phrases.names_thing(text)
    return lambda embeddings: phrases.match_odds(phrase, vectors(embeddings), is_thing)


def _exact_odds(
    connection: Connection, text: str, ids: NDArray[np.int64]
) -> Iterator[tuple[NDArray[np.int64], Floats]]:
    stored, odds_of = picture_embeddings.c, _matcher(text)
    wanted = select(stored.picture_id, stored.embedding).where(
        stored.picture_id.in_(bound_ids(np.sort(ids).tolist())), stored.version == EMBEDDING_VERSION
    )
    for rows in connection.execute(wanted.order_by(stored.picture_id)).partitions(ROWS_A_READ):
        owners, embeddings = zip(*rows, strict=True)
        yield np.array(owners), odds_of(embeddings)


def phrase_matches(
    context: Context, text: str, least: float, ids: Sequence[int]
) -> Iterator[TextMatch]:
    """One for each of the pictures, which are all among those of `phrase_odds`."""
    connection, odds_of = context.connection, _matcher(text)
    stored = embeddings_of(connection, ids)
    timed = select(*people.c["picture_id", "person", "time"])
    rows = connection.execute(timed.where(people.c.picture_id.in_(bound_ids(ids))))
    seen_at = {(picture_id, person): time for picture_id, person, time in rows}
    for id_ in ids:
        own = stored[id_]
        frames = dict(zip(own.frames, odds_of(own.frames.values()).tolist(), strict=True))
        best = max(frames, key=frames.__getitem__)
        matching = {time for time in frames if frames[time] >= least} | {best}
        present = {
            number: embedding
            for number, embedding in own.people.items()
            if seen_at.get((id_, number)) in matching
        }
        person = None
        if present and phrases.is_about_people(text):
            person = list(present)[odds_of(present.values()).argmax()]
        times = sorted(time for time in frames if time is not None)
        runs = [list(run) for passes, run in groupby(times, matching.__contains__) if passes]
        score = round(phrases.match_score(frames[best]), 4)
        yield TextMatch(score, person, best, tuple((run[0], run[-1]) for run in runs))
