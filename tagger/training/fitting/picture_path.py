"""Fits what reads the whole picture: the picture path, and the ceiling on unfamiliar pictures."""

from collections.abc import Sequence

import numpy as np

from tagger.actions.matcher import Matcher, without
from tagger.actions.network import SHARPNESS, Familiarity, PicturePath, compete
from tagger.actions.phrases import embed_actions
from tagger.actions.rbm import Array
from tagger.actions.vocabulary import vocabulary
from tagger.base.logistic import sigmoid
from tagger.training.fitting.bags import Bags
from tagger.training.fitting.fine_tuning import Adam, through_rivalry
from tagger.vision.embeddings import unit

STEPS = 120
RATE = 0.003
PULL = 0.15
"""Back towards the matcher."""
COMPLETE_WEIGHT = 5.0
DOUBT = np.full(1, 3, np.float32)
CEILING_SLOPE, CEILING_AT_EDGE = 40.0, 3.0
"""The ceiling's log odds: how they grow with the cosine, and what they are at the least familiar
picture that is still let through."""


def fit_picture_path(
    bags: Bags, actions: Sequence[str], rivals: Array, matcher: Matcher
) -> PicturePath:
    """A built-in action starts from the matcher's regression for its phrase."""
    usable = bags.as_scanned
    pictures, shown, denied = bags.pictures[usable], bags.shown[usable], bags.denied[usable]
    mean = pictures.sum(axis=0) / max(len(pictures), 1)
    start = np.zeros((len(mean), len(actions)), np.float32)
    biases = np.full(len(actions), -4, np.float32)
    if built_in := [place for place, name in enumerate(actions) if name in vocabulary()]:
        weights, own = matcher.regressions(embed_actions([actions[it] for it in built_in]))
        own = own - matcher.reference_offsets.mean()
        start[:, built_in], biases[built_in] = weights.T / SHARPNESS, own + weights @ mean
    rows = PicturePath(mean, start, biases, DOUBT).centred(pictures)
    rows, change = without(rows, matcher.compression), np.zeros_like(start)
    weight = np.where(bags.complete[usable], COMPLETE_WEIGHT, 1)[:, None] / max(len(pictures), 1)
    weight = weight.astype(np.float32)
    optimiser = Adam([change], decay=0.5)
    for step in range(STEPS):
        odds, strength, against = compete(rows @ (start + change) + biases, rivals)
        probability = sigmoid(odds)
        error = (shown * (probability - 1) + denied * probability) * weight
        error = through_rivalry(error, strength, against, rivals)
        optimiser.step([rows.T @ error + PULL * change], RATE * (1 - step / STEPS))
        biases = biases - min(5, len(rivals) / 4) * error.sum(axis=0)
    return PicturePath(mean, start + without(change.T, matcher.compression).T, biases, DOUBT)


def fit_familiarity(bags: Bags, matcher: Matcher) -> Familiarity:
    """A model that has seen only riders knows one kind from another, and would take a wedding for
    the likeliest kind. So a picture must also be somewhat like the photos of its action."""
    pictures = unit(bags.pictures - matcher.centre)
    directions, edges = [], []
    for shown in bags.shown.T:
        shown = shown if shown.any() else np.ones_like(shown)
        own, groups = pictures[shown], bags.groups[shown]
        # Each photo's cosine with the others, leaving out its own mirrored and squashed copies.
        sums = np.zeros((groups.max() + 1, own.shape[1]), np.float32)
        np.add.at(sums, groups, own)
        cosines = (own * unit(own.sum(axis=0) - sums[groups])).sum(axis=1)
        directions.append(unit(own.sum(axis=0)))
        edges.append(min(np.median(cosines) * 0.6, np.percentile(cosines, 2)))
    biases = CEILING_AT_EDGE - CEILING_SLOPE * np.array(edges)
    return Familiarity(matcher.centre, CEILING_SLOPE * np.array(directions).T, biases)
