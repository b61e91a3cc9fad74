"""Fits a classifier to a phrase, a few labelled pictures, and the unlabelled library around them.

It is kernel ridge regression. Unlabelled pictures start as negatives. Each is scored as if it had
been left out, which ridge regression gives in closed form, and those that score like the examples
count as positives in the next round. The positives' left-out score is the unit of all scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagger.actions.features import Floats
from tagger.actions.similarity import mean_embedding
from tagger.base.logistic import sigmoid
from tagger.teaching.classifier import TEMPERATURE, Classifier, Prior, kernel, match_odds
from tagger.vision.embeddings import unit, vectors

LOGIT_SCALE, SCORE_SLOPE = 117.33, 1.0
RIDGE = 0.015
ROUNDS = 5
THRESHOLD, ONE_EXAMPLE_THRESHOLD = 0.5, 0.41
EMPTY_LIBRARY_MARGIN, FEW_PICTURES = 0.3, 30
"""Added to the threshold where no pictures show what else there is. So many halve it."""
PROMOTION_MARGIN, PROMOTION_WIDTH = 0.1, 0.12
FIRST_THRESHOLD, FIRST_WORD_WEIGHT = 1.1, 3.0
"""For the first round, which has only the prior to go by."""
GAP_WIDTH, GAP_REACH = 0.08, 0.17
"""The threshold moves about this far to a gap of this width among the library's scores."""
TAG_MARGIN = 1.0
"""A tag lasts, so from words alone it needs these log odds more than a search does."""
WORD_WEIGHT = 0.06
"""With one example. It falls with the root of their number."""
DOUBTED_ODDS = -4.0
"""Where the examples match the phrase no better, it has half its weight: it may be a pet name."""
USUAL_COHERENCE, USUAL_SCORE = 0.5, 0.45
"""What examples are taken to reach while there are too few to tell."""
LEAST_COHERENCE, LEAST_SCORE = 0.1, 0.4
"""A lone example, or several with little in common, would otherwise let anything pass."""
SAME_BURST = 0.9
STAND_INS, LIKE_A_REJECTED = 5, 0.45
EXAMPLE_ACTOR_WEIGHT = 30.0
"""Beside the phrase's logit."""


@dataclass(frozen=True, slots=True)
class Labels:
    """Embeddings of what the user has said something of."""

    positives: Sequence[bytes]
    negatives: Sequence[bytes] = ()
    actors: Sequence[Sequence[bytes]] = ()
    """For each positive with people, those of whom one does it."""
    bystanders: Sequence[bytes] = ()
    """People who do not."""


def coherence(pictures: Floats) -> float:
    """The mean cosine between two of these centred pictures."""
    count, total = len(pictures), pictures.sum(axis=0)
    return float(total @ total - count) / max(count * (count - 1), 1)


def fit_prior(phrase: Floats, positives: Sequence[bytes]) -> Prior:
    centre = mean_embedding()
    if not positives:
        return Prior(phrase, TAG_MARGIN, TEMPERATURE * SCORE_SLOPE, centre, np.zeros_like(centre))
    pictures = vectors(positives)
    pictures = pictures[_first_of_each_burst(unit(pictures - centre))]
    count, centred = len(pictures), unit(pictures - centre)
    odds = float(match_odds(phrase, pictures).mean())
    # A picture that matches the phrase less well than the examples do is often a lookalike.
    shift = max(odds, 0.0) * count / (count + 1)
    typical = (coherence(centred) * (count - 1) + 2 * USUAL_COHERENCE) / (count + 1)
    prototype = centred.mean(axis=0) / max(typical, LEAST_COHERENCE)
    return Prior(phrase, shift, WORD_WEIGHT * _trust(odds) / count**0.5, centre, prototype)


def stand_ins(prior: Prior, matches: Sequence[bytes], rejected: Sequence[bytes]) -> list[bytes]:
    """Examples for an action that has none: its best matches that are unlike the rejected ones."""
    pictures = vectors(matches)
    likeness = (prior.centred(pictures) @ prior.centred(vectors(rejected)).T).max(axis=1)
    order = np.argsort(-match_odds(prior.phrase, pictures))
    unlike = [row for row in order if likeness[row] < LIKE_A_REJECTED]
    return [matches[row] for row in (unlike or order)[:STAND_INS]]


def first_scores(prior: Prior, pictures: Floats) -> Floats:
    return prior.likeness(pictures) + FIRST_WORD_WEIGHT * prior.word_scores(pictures)


def fit(prior: Prior, labels: Labels, unlabelled: Sequence[bytes]) -> Classifier:
    actor = _actor(prior, labels)
    if not labels.positives:
        return Classifier(prior, vectors([]), np.zeros(0, np.float32), 0.0, actor)
    pictures = vectors([*labels.positives, *labels.negatives, *unlabelled])
    said = np.repeat(
        [1, 0, np.nan], [len(labels.positives), len(labels.negatives), len(unlabelled)]
    )
    kept = _first_of_each_burst(prior.centred(pictures)) | (said == 0)
    pictures, said = pictures[kept], said[kept]
    support, words, is_open = prior.centred(pictures), prior.word_scores(pictures), np.isnan(said)
    count = np.count_nonzero(said == 1)
    threshold = THRESHOLD + (ONE_EXAMPLE_THRESHOLD - THRESHOLD) / count
    threshold += EMPTY_LIBRARY_MARGIN * FEW_PICTURES / (FEW_PICTURES + len(said) - count)
    inverse = np.linalg.inv(kernel(support @ support.T) + RIDGE * np.eye(len(said), dtype="f4"))

    margins = first_scores(prior, pictures) - FIRST_THRESHOLD
    # The prior knows no counter-examples, and their lookalikes would vouch for each other.
    nearest = said[~is_open][(support @ support[~is_open].T).argmax(axis=1)]
    margins[nearest == 0] = -1
    for _ in range(ROUNDS):
        guesses = sigmoid((margins - PROMOTION_MARGIN) / PROMOTION_WIDTH)
        targets = np.where(is_open, guesses, said).astype(np.float32)
        left_out = targets - inverse @ targets / inverse.diagonal()
        votes = np.where(is_open, targets * (targets > 0.5) / 2, targets)
        typical = max(float(votes @ left_out + USUAL_SCORE / 2) / (votes.sum() + 0.5), LEAST_SCORE)
        margins = left_out / typical + words - threshold
    # Fitted to their left-out scores, the library's pictures are not judged by our own guesses.
    weights = inverse @ np.where(is_open, left_out, said).astype(np.float32) / typical
    return Classifier(prior, support, weights, threshold + _nearest_gap(margins[is_open]), actor)


def _trust(odds: float) -> float:
    """How much the phrase counts, given the examples' mean log odds of matching it."""
    return float(sigmoid(np.array((odds - DOUBTED_ODDS) / 1.5)))


def _first_of_each_burst(pictures: Floats) -> NDArray[np.bool_]:
    """The pictures of a burst would vouch for each other's label."""
    alike = pictures @ pictures.T > SAME_BURST
    kept = np.ones(len(pictures), bool)
    for row in range(len(pictures)):
        kept[row] = not (alike[row, :row] & kept[:row]).any()
    return kept


def _nearest_gap(margins: Floats) -> float:
    """How far to move the threshold, so that it parts the action from its neighbours."""
    shifts = np.linspace(-0.2, 0.2, 21)
    crowding = np.exp(-(((margins - shifts[:, None]) / GAP_WIDTH) ** 2) / 2).sum(axis=1)
    return float(shifts[((shifts / GAP_REACH) ** 2 / 2 + np.log(crowding + 0.5)).argmin()])


def _actor(prior: Prior, labels: Labels) -> Floats:
    """The phrase, and in each example the person who is most like it and the other examples."""
    direction = LOGIT_SCALE * prior.phrase
    if not labels.actors:
        return direction
    direction *= _trust(float(match_odds(prior.phrase, vectors(labels.positives)).mean()))
    groups = [prior.centred(vectors(it)) for it in labels.actors]
    actors = np.stack([people.mean(axis=0) for people in groups])
    for _ in range(2):
        others = direction + EXAMPLE_ACTOR_WEIGHT * unit(actors.sum(axis=0) - actors)
        actors = np.stack(
            [it[(it @ rest).argmax()] for it, rest in zip(groups, others, strict=True)]
        )
    bystanders = prior.centred(vectors(labels.bystanders))
    actor = actors.mean(axis=0) - bystanders.sum(axis=0) / (2 * len(bystanders) + 2)
    return direction + EXAMPLE_ACTOR_WEIGHT * unit(actor)
