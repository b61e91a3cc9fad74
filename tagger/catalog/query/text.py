"""How well pictures match one phrase, and who matches and when."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, exists, select

from tagger.actions.matcher import matcher
from tagger.actions.phrases import embed_phrase, is_about_people
from tagger.actions.picture_codes import CODE_SIZE, highest_odds
from tagger.actions.writing import asks_for_writing, without_mentions
from tagger.base.logistic import sigmoid
from tagger.catalog.pictures.load import embeddings_of
from tagger.catalog.query.codes import best_of_each, rank_codes
from tagger.catalog.query.predicates import Context, Ranking, bound_ids
from tagger.catalog.records import TextMatch
from tagger.catalog.storage.tables import people, picture_codes, picture_embeddings
from tagger.vision.embeddings import Floats, vectors
from tagger.vision.version import EMBEDDING_VERSION

ALWAYS_READ = 2000
ROWS_A_READ = 2048


class _Phrase:
    def __init__(self, text: str) -> None:
        phrase = embed_phrase(text)
        [self.weights], [self.bias] = matcher().regressions(phrase[None])
        self.is_for_writing = asks_for_writing(phrase)

    def odds(self, embeddings: Iterable[bytes]) -> Floats:
        pictures = vectors(embeddings)
        odds = pictures @ self.weights + self.bias - matcher().offsets(pictures)
        return odds if self.is_for_writing else without_mentions(odds, pictures)


def phrase_odds(context: Context, text: str, least: float) -> Ranking:
    """The log odds of each picture that reaches `least`, and of the nearest. From 0, a match."""
    if not context.connection.scalar(select(exists().select_from(picture_codes))):
        return best_of_each([])  # Before the first scan, the text network would be a download.
    phrase = _Phrase(text)
    bound = highest_odds(phrase.weights, phrase.bias - matcher().reference_offsets.min())
    rough = rank_codes(context.connection, picture_codes, CODE_SIZE, bound)
    close = int(np.count_nonzero(rough.scores >= least))
    size = min(max(close, ALWAYS_READ), len(rough.scores))
    shortlist = rough.picture_ids[np.argpartition(-rough.scores, size - 1)[:size]]
    return best_of_each(_exact_odds(context.connection, phrase, np.sort(shortlist)))


def least_odds(min_score: float | None) -> float:
    """The log odds that have this score, or else those from which a picture matches."""
    if min_score is None:
        return 0.0
    if min_score in (0, 1):
        return math.inf if min_score else -math.inf
    return math.log(min_score / (1 - min_score))


def _exact_odds(
    connection: Connection, phrase: _Phrase, ids: NDArray[np.int64]
) -> Iterator[tuple[NDArray[np.int64], Floats]]:
    stored = picture_embeddings.c
    wanted = select(stored.picture_id, stored.embedding).where(
        stored.picture_id.in_(bound_ids(ids.tolist())), stored.version == EMBEDDING_VERSION
    )
    for rows in connection.execute(wanted.order_by(stored.picture_id)).partitions(ROWS_A_READ):
        owners, embeddings = zip(*rows, strict=True)
        yield np.array(owners), phrase.odds(embeddings)


def phrase_matches(
    context: Context, text: str, least: float, ids: Sequence[int]
) -> Iterator[TextMatch]:
    """One for each of the pictures, which are all among those of `phrase_odds`."""
    connection, phrase = context.connection, _Phrase(text)
    names_person = is_about_people(text)
    stored = embeddings_of(connection, ids)
    timed = select(*people.c["picture_id", "person", "time"])
    rows = connection.execute(timed.where(people.c.picture_id.in_(bound_ids(ids))))
    seen_at = {(picture_id, person): time for picture_id, person, time in rows}
    for id_ in ids:
        own = stored[id_]
        # Rounded, so that the first of equal frames is the best wherever it lies in the product.
        odds = phrase.odds(own.frames.values()).round(3)
        frames = dict(zip(own.frames, odds.tolist(), strict=True))
        best = max(frames, key=frames.__getitem__)
        matching = {time for time in frames if frames[time] >= least} | {best}
        present = {
            number: embedding
            for number, embedding in own.people.items()
            if seen_at.get((id_, number)) in matching
        }
        person = None
        if present and names_person:
            person = list(present)[phrase.odds(present.values()).argmax()]
        times = sorted(time for time in frames if time is not None)
        runs = [list(run) for passes, run in groupby(times, matching.__contains__) if passes]
        score = round(float(sigmoid(np.array(frames[best]))), 4)
        yield TextMatch(score, person, best, tuple((run[0], run[-1]) for run in runs))
