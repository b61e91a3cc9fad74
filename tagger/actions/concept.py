"""What a few pictures have in common, as a linear score that finds the others of their kind.

Ridge regression sets the examples against the counter-examples and against the library's closest
pictures. Those hold more of the kind, so each round's guesses about them are the next round's
targets. How far to trust the regression, plain likeness and the words differs from lesson to
lesson: a small network decides it, which `tools.rebuild.learner` trains on lessons with known
answers.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.actions.matcher import matcher
from tagger.base.logistic import sigmoid
from tagger.vision.embeddings import Floats, unit

LIBRARY_RANKS, REFERENCE_RANKS = 600, 150
WORD_ODDS = (-8, 4)
"""The phrase's log odds are clipped to this range."""
WORD_CLOSENESS = 0.02
"""In `closeness`, each unit of the phrase's log odds adds this to the cosine."""
STRAY_ODDS = 6.0
"""An example may be a stray if its log odds for the phrase are this far below a typical one's."""
_LEVELS = np.array([0.25, 0.4, 0.55, 0.7])
"""Shares of the examples' score, at each of which the network is told how many pictures lie."""

Numbers = Mapping[str, Floats]


class Pictures(NamedTuple):
    centred: Floats
    words: Floats
    """The log odds that each matches the phrase."""


@dataclass(frozen=True, slots=True)
class Concept:
    direction: Floats
    word_weight: float
    offset: float
    trust: float
    """From 0 to 1: how well the words fit the examples. A pet name has 0."""

    def odds(self, pictures: Floats, words: Floats) -> Floats:
        """Log odds, from centred pictures and the log odds that they match the words."""
        odds = pictures @ self.direction + self.word_weight * words.clip(*WORD_ODDS) + self.offset
        return np.asarray(odds, np.float32)


class Lesson:
    def __init__(
        self, examples: Pictures, counters: Floats, near: Pictures, numbers: Numbers
    ) -> None:
        """near: the library's pictures at the `sampled_ranks` of their `closeness`."""
        self._numbers = numbers
        examples = _without_strays(examples, numbers)
        # In a small library, typical pictures show what else there is. Their words are not known.
        typical = matcher().reference
        typical = typical[
            sampled_ranks(typical @ toward(examples.centred, numbers), REFERENCE_RANKS)
        ]
        groups = [examples.centred, counters, near.centred, typical]
        pictures = np.vstack(groups)
        known = np.repeat([1, 0, np.nan, np.nan], [len(it) for it in groups])
        none = np.full(len(pictures), WORD_ODDS[0], np.float32)
        words = np.r_[examples.words, none[: len(counters)], near.words, none[: len(typical)]]
        kept = first_of_each_burst(pictures, numbers) | (known == 0)
        self._rows = unit(_shrunk(pictures[kept], numbers))
        self._pictures, self._words = pictures[kept], words[kept].clip(*WORD_ODDS)
        self._is_example, self._is_counter = known[kept] == 1, known[kept] == 0
        self._is_open = np.isnan(known[kept])
        ridge = numbers["ridge"] * np.eye(len(self._rows), dtype=np.float32)
        self._inverse = np.linalg.inv(self._rows @ self._rows.T + ridge)
        self._targets = self._is_example.astype(np.float32)
        self._word_level = float(self._words[self._is_example].mean())
        self.trust = trust(examples)
        # What the words alone would tag stands in for more examples, as far as they are trusted.
        self._matches = sigmoid(self._words - 1) * self._is_open * self.trust
        self._first: Floats | None = None

    def learn(self) -> Concept:
        for hidden, output in zip(self._numbers["hidden"], self._numbers["output"], strict=True):
            directions, facts = self.study()
            concept = self.conclude(directions, np.r_[facts, np.tanh(facts @ hidden)] @ output)
        return concept

    def study(self) -> tuple[Floats, Floats]:
        """(5, D) directions that each speak for or against a picture, and facts of the lesson."""
        targets, examples, counters = self._targets, self._is_example, self._is_counter
        # Each picture's score as if it had been left out, so that no guess vouches for itself.
        left_out = targets - self._inverse @ targets / self._inverse.diagonal()
        regression = self._inverse @ np.where(self._is_open, left_out, targets) @ self._rows
        guesses, count = targets * self._is_open, examples.sum()
        typical = max(_mean(left_out, examples + guesses / 2, usual=0.4), 0.1)
        regression = regression / typical
        if self._first is None:
            self._first = regression
        likeness, contrast = (
            self._rows[it].sum(axis=0) / max(it.sum(), 1) for it in (examples, counters)
        )
        matched = self._matches @ self._rows / (self._matches.sum() + 1)
        scores, first, alike = (self._rows @ it for it in (regression, self._first, likeness))
        agreement = (count**2 * likeness @ likeness - count + 1) / (count * (count - 1) + 2)
        crowds = np.exp(-(((scores[self._is_open] - _LEVELS[:, None]) / 0.08) ** 2) / 2)
        facts = [
            1,
            *(count**-0.5, (1 + counters.sum()) ** -0.5, (1 + guesses.sum()) ** -0.5),
            *(agreement, typical, _mean(left_out / typical, counters, usual=0)),
            *(_mean(first, guesses, usual=0.5), _mean(alike, guesses, usual=0.3)),
            _mean(1 - guesses, guesses, usual=0.2),
            *(self.trust, self.trust * self._word_level / 4),
            self.trust * _mean(self._words / 4, guesses, usual=0),
            *(likeness @ matched, matched @ matched, _mean(guesses, self._matches, usual=0)),
            (1 + self._matches.sum()) ** -0.5,
            *np.log(crowds.sum(axis=1) + 0.5) / 3,
        ]
        directions = np.stack([regression, self._first, likeness, contrast, matched])
        return _shrunk(directions, self._numbers), np.array(facts, np.float32)

    def conclude(self, directions: Floats, weights: Floats) -> Concept:
        """weights: of the directions, the words and 1. Its guesses are the next round's targets."""
        word_weight, offset = self.trust * float(weights[-2]), float(weights[-1])
        concept = Concept(weights[:-2] @ directions, word_weight, offset, self.trust)
        guesses = sigmoid(concept.odds(self._pictures, self._words))
        self._targets = np.where(self._is_open, guesses, self._targets).astype(np.float32)
        return concept


def trust(examples: Pictures) -> float:
    """From 0 to 1: how well the words fit the examples."""
    return float(sigmoid(np.array(examples.words.clip(*WORD_ODDS).mean() / 2 + 1)))


def closeness(examples: Pictures, pictures: Pictures, numbers: Numbers) -> Floats:
    """A first guess, by looks and words, at which pictures are worth learning against."""
    words = WORD_CLOSENESS * trust(examples) * pictures.words.clip(*WORD_ODDS)
    return np.asarray(pictures.centred @ toward(examples.centred, numbers) + words, np.float32)


def toward(examples: Floats, numbers: Numbers) -> Floats:
    """The direction, among centred pictures, in which they are like these."""
    return _shrunk(_shrunk(examples.mean(axis=0), numbers), numbers)


def coherence(pictures: Floats) -> float:
    """The mean cosine between two of these centred pictures."""
    count, total = len(pictures), pictures.sum(axis=0)
    return float(total @ total - count) / max(count * (count - 1), 1)


def sampled_ranks(scores: Floats, count: int = LIBRARY_RANKS) -> NDArray[np.intp]:
    """The ranks to sample: all of the closest pictures, and ever fewer further down."""
    ranks = np.unique(np.geomspace(1, len(scores) + 1, count).astype(int) - 1)
    return np.argsort(-scores).take(ranks[ranks < len(scores)])


def first_of_each_burst(pictures: Floats, numbers: Numbers) -> NDArray[np.bool_]:
    """The frames of a burst would vouch for each other's label, and outvote other photos."""
    alike = np.tril(pictures @ pictures.T > numbers["burst"], -1)
    kept = np.ones(len(pictures), bool)
    for row in np.flatnonzero(alike.any(axis=1)):
        kept[row] = not (alike[row] & kept).any()
    return kept


def _without_strays(examples: Pictures, numbers: Numbers) -> Pictures:
    """An example that is unlike the others and fits the words far worse would teach its setting."""
    words = examples.words.clip(*WORD_ODDS)
    closest = (examples.centred @ examples.centred.T - np.eye(len(words))).max(axis=1)
    kept = (closest > numbers["same_outing"]) | (words > np.median(words) - STRAY_ODDS)
    return Pictures(examples.centred[kept], examples.words[kept])


def _shrunk(pictures: Floats, numbers: Numbers) -> Floats:
    """With less of the ways in which photos of one action differ, such as light and framing."""
    differing = (pictures @ numbers["axes"] * numbers["shrinkage"]) @ numbers["axes"].T
    return np.asarray(pictures - differing, np.float32)


def _mean(values: Floats, weights: NDArray[Any], usual: float) -> float:
    """A weighted mean, which stays near the usual value where the weights are small."""
    return float((values @ weights + usual / 2) / (weights.sum() + 0.5))
