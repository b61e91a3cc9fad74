"""Kernel ridge regression from a few positives and many unlabelled pictures.

Unlabelled pictures start as negatives. Each is scored as if it had been left out, which ridge
regression gives in closed form, and those that score like the examples become positives for the
next round. The examples are scored in the same way, and their mean is the unit of all scores.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagger.actions.features import Floats
from tagger.base.logistic import sigmoid

SHARPNESS = 1.3
RIDGE = 0.1
ROUNDS = 6
SOFTNESS = 0.07
# The threshold of an action that is rare among the pictures learnt against. It falls as a larger
# share of them, padded with a few, reach a clear score.
RARE_THRESHOLD = 0.6
COMMON_THRESHOLD = 0.2
THRESHOLD_FALL = 0.33
RARE_SHARE = 0.025
FEW_PICTURES = 80
CLEAR_SCORE = 0.6
PROMOTION_MARGIN = 0.17
GAP_WIDTH = 0.08
GAP_DOUBT = 0.14
"""How far a gap between the library's scores can move the threshold."""
# So many hidden positives may start as negatives. More would drown the examples.
HIDDEN_POSITIVES = 30
VERDICT_DOUBT = 0.04
"""How far one verdict can move the threshold."""
# Examples with nothing in common would set so low a bar that anything passed.
LEAST_COHERENCE = 0.1
LEAST_TYPICAL = 0.1
# The mean of a few examples is noisy, so it is drawn this far towards the usual one.
USUAL_TYPICAL, SHRINKAGE = 0.6, 0.25


@dataclass(frozen=True, slots=True)
class Fit:
    weights: Floats
    own_pull: Floats
    threshold: float


def similarity(cosines: Floats) -> Floats:
    """Nothing for unrelated pictures, so an empty library is no reason to tag them."""
    return np.asarray(np.expm1(SHARPNESS * cosines) / math.expm1(SHARPNESS))


def fit(
    vectors: Floats, labels: NDArray[np.bool_], sampled: NDArray[np.bool_], handicaps: Floats
) -> Fit:
    """`labels` are those of the first rows. Of the others, `sampled` marks a fair draw from the
    library, and `handicaps` are taken off their scores."""
    known, positives = len(labels), np.flatnonzero(labels)
    gram = similarity(vectors @ vectors.T)
    inverse = np.linalg.inv(gram + RIDGE * np.eye(len(gram), dtype=np.float32))

    examples = vectors[positives]
    likeness = vectors[known:] @ examples.mean(axis=0) / max(coherence(examples), LEAST_COHERENCE)
    guesses = sigmoid((likeness - 1) / 0.1)
    guesses *= max(0, 1 - HIDDEN_POSITIVES / max(guesses.sum(), 1))
    for _ in range(ROUNDS):
        targets = np.concatenate([labels, guesses], dtype=np.float32)
        weights = inverse @ targets
        left_out = targets - weights / inverse.diagonal()
        typical = max(float(left_out[positives].mean()), LEAST_TYPICAL)
        typical *= (USUAL_TYPICAL / typical) ** SHRINKAGE
        scores = left_out / typical
        scores[known:] -= handicaps
        found = np.count_nonzero(scores[known:][sampled] > CLEAR_SCORE)
        share = found / (sampled.sum() + FEW_PICTURES)
        threshold = RARE_THRESHOLD * (1 + share / RARE_SHARE) ** -THRESHOLD_FALL
        threshold = _heeding(threshold, scores[:known], labels)
        guesses = sigmoid((scores[known:] - threshold - PROMOTION_MARGIN) / SOFTNESS)
    threshold = _heeding(_in_a_gap(threshold, scores), scores[:known], labels)
    own_pull = np.asarray((gram @ weights - left_out) / typical, np.float32)
    own_pull[:known] = 0  # What the user said of a picture holds for its near copies too.
    return Fit(np.asarray(weights / typical, np.float32), own_pull, threshold)


def coherence(examples: Floats) -> float:
    """The mean cosine between two of them."""
    count, total = len(examples), examples.sum(axis=0)
    return float(total @ total - count) / (count * (count - 1)) if count > 1 else 1.0


def _in_a_gap(threshold: float, scores: Floats) -> float:
    """Moves the threshold to where few pictures score, between the action and its neighbours."""
    choices = threshold + np.linspace(-0.2, 0.2, 41, dtype=np.float32)
    crowding = np.exp(-(((scores - choices[:, None]) / GAP_WIDTH) ** 2) / 2).sum(axis=1)
    cost = ((choices - threshold) / GAP_DOUBT) ** 2 / 2 + np.log(crowding + 0.5)
    return float(choices[cost.argmin()])


def _heeding(threshold: float, scores: Floats, labels: NDArray[np.bool_]) -> float:
    """Moves the threshold towards one that agrees with what the user has said."""
    choices = np.linspace(COMMON_THRESHOLD, 1, 161, dtype=np.float32)
    agreement = sigmoid(np.where(labels, 1, -1) * (scores - choices[:, None]) / SOFTNESS)
    # No one odd picture counts for much.
    cost = ((choices - threshold) / VERDICT_DOUBT) ** 2 / 2 - np.log(agreement + 0.2).sum(axis=1)
    return float(choices[cost.argmin()])
