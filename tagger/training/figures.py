"""Average precision and shares, with 95% intervals from resampling the photos."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
_AT_ONCE = 50

Floats = NDArray[np.float64]


class Figure(NamedTuple):
    """Not a number where there was nothing to count."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.value):
            return "-"
        return f"{100 * self.value:.1f} ({100 * self.low:.1f}-{100 * self.high:.1f})"


def share(hits: ArrayLike, chances: ArrayLike = 1) -> Figure:
    """All hits over all chances. Both are counts for each photo."""
    hits, chances = np.broadcast_arrays(np.asarray(hits, float), np.asarray(chances, float))
    return shares(hits[:, None], chances[:, None])[0]


def shares(hits: NDArray[np.number], chances: NDArray[np.number]) -> list[Figure]:
    """The same for each column of (photos, actions)."""
    return _bootstrap(len(hits), lambda weights: _ratio(weights @ hits, weights @ chances))


def average_precisions(
    scores: NDArray[np.floating], positive: NDArray[np.bool_], counted: NDArray[np.bool_]
) -> tuple[list[Figure], Figure]:
    """For each action, and their mean. All arguments are (photos, actions)."""
    rankings = [
        _Ranking(scores[:, column], positive[:, column], counted[:, column])
        for column in range(scores.shape[1])
    ]

    def measure(weights: Floats) -> Floats:
        each = np.empty((len(weights), len(rankings)))
        for column, ranking in enumerate(rankings):
            each[:, column] = ranking.average_precision(weights)
        return np.column_stack(
            [each, _ratio(np.nansum(each, axis=1), np.isfinite(each).sum(axis=1))]
        )

    *each, mean = _bootstrap(len(scores), measure)
    return each, mean


class _Ranking:
    """One action's photos, best first. As in scikit-learn, equal scores share a precision."""

    def __init__(
        self, scores: NDArray[np.floating], positive: NDArray[np.bool_], counted: NDArray[np.bool_]
    ) -> None:
        order = np.flatnonzero(counted)[np.argsort(-scores[counted], kind="stable")]
        self._positives = order[positive[order]]
        levels = -scores[self._positives]
        self._last_positive = np.searchsorted(levels, levels, side="right") - 1
        self._last_photo = np.searchsorted(-scores[order], levels, side="right") - 1
        self._order = order[: self._last_photo.max(initial=0) + 1]

    def average_precision(self, weights: Floats) -> Floats:
        """`weights` is (resamples, photos): how many times each photo was drawn."""
        positives = weights[:, self._positives]
        right = positives.cumsum(axis=1)[:, self._last_positive]
        ranked = weights[:, self._order].cumsum(axis=1)[:, self._last_photo]
        return _ratio(
            (positives * right / np.maximum(ranked, 1)).sum(axis=1), positives.sum(axis=1)
        )


def _ratio(above: NDArray[np.number], below: NDArray[np.number]) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))


def _bootstrap(photos: int, measure: Callable[[Floats], Floats]) -> list[Figure]:
    values = measure(np.ones((1, photos)))[0]
    if not photos:
        return [Figure(np.nan, np.nan, np.nan)] * len(values)
    random, evenly = np.random.default_rng(0), np.full(photos, 1 / photos)
    resampled = np.concatenate(
        [
            measure(random.multinomial(photos, evenly, _AT_ONCE).astype(float))
            for _ in range(RESAMPLES // _AT_ONCE)
        ]
    )
    return [
        Figure(value, value, value)
        if np.isnan(value)
        else Figure(value, *np.nanpercentile(column, [2.5, 97.5]).tolist())
        for value, column in zip(values.tolist(), resampled.T, strict=True)
    ]
