"""The 15 thresholds that decide isExist, by cross-validation within the training photos."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from tagger.actions.layout import SLOTS, Layout
from tagger.actions.paper import Inputs, existing
from tagger.actions.rbm import Array

CANDIDATES = (0.5, 0.7, 0.85)
"""Beside 0, which keeps all that vision reports."""
FOLDS = 3


def fit_inputs(layouts: Layout, scores: Array, floors: Array) -> Inputs:
    kept = existing(layouts, scores, floors)
    # A head that was found too small makes every number huge. A few must not set the scale.
    usual = kept.clip(*np.percentile(kept, [0.5, 99.5], axis=0).astype(np.float32))
    deviation = usual.std(axis=0)
    return Inputs(floors, usual.mean(axis=0), np.where(deviation > 1e-3, deviation, 1))


def choose_floors(layouts: Layout, scores: Array, labels: Array, start: Array) -> Array:
    """One slot after another. Logistic regression stands in for the DBN, being far quicker."""
    if np.unique(labels, return_counts=True)[1].min() < FOLDS or len(set(labels)) < 2:
        return start
    folds = np.argsort(np.argsort(labels, kind="stable")) % FOLDS
    columns = np.unique(labels, return_inverse=True)[1]

    def loss(floors: Array) -> float:
        visible, total = fit_inputs(layouts, scores, floors).visible(layouts, scores) - 0.5, 0.0
        for held in (folds == fold for fold in range(FOLDS)):
            fitted = LogisticRegression(max_iter=1000).fit(visible[~held], labels[~held])
            total -= fitted.predict_log_proba(visible[held])[range(held.sum()), columns[held]].sum()
        return total

    best, least = start, loss(start)
    for slot in range(len(SLOTS)):
        for candidate in (it for it in CANDIDATES if it > start[slot]):
            floors = best.copy()
            floors[slot] = candidate
            if (tried := loss(floors)) < least:
                best, least = floors, tried
    return best
