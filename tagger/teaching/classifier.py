"""What is learnt of one action, and how it scores pictures and their people."""

import io
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tagger.actions.features import Floats
from tagger.actions.matcher import matcher
from tagger.base.logistic import sigmoid
from tagger.vision.embeddings import unit, vectors

SHARPNESS = 0.7
"""Of the kernel."""
TEMPERATURE = 0.07
"""Scores are in units of the examples' own. So much of one is a unit of log odds."""
WORD_ODDS = (-10, 6)
"""Beyond these, the words say no more."""
LEAST_LIKENESS, LEAST_WORD_ODDS = 0.2, -4.0
"""A picture that reaches neither cannot show the action, and is spared the kernel."""
FELLOW_ACTOR = 3.0
"""Someone who is this much less like the actors than the likest person has half their score."""


def match_odds(phrase: Floats, pictures: Floats) -> Floats:
    return matcher().odds(phrase[None], pictures)[:, 0]


def kernel(cosines: Floats) -> Floats:
    """Zero for unrelated pictures, so that an empty library is no reason to tag them."""
    return np.asarray(np.expm1(SHARPNESS * cosines) / math.expm1(SHARPNESS))


@dataclass(frozen=True, slots=True)
class Prior:
    """What the phrase and the examples say of a picture, before the library is consulted."""

    phrase: Floats
    word_shift: float
    word_weight: float
    centre: Floats
    """The mean embedding of photos in general."""
    prototype: Floats
    """The examples' mean, scaled so that a typical one has a likeness of 1."""

    def centred(self, pictures: Floats) -> Floats:
        return unit(pictures - self.centre)

    def likeness(self, pictures: Floats) -> Floats:
        return self.centred(pictures) @ self.prototype

    def word_scores(self, pictures: Floats) -> Floats:
        odds = match_odds(self.phrase, pictures) - self.word_shift
        return np.asarray(self.word_weight * odds.clip(*WORD_ODDS), np.float32)

    def is_plausible(self, pictures: Floats) -> NDArray[np.bool_]:
        by_words = match_odds(self.phrase, pictures) > LEAST_WORD_ODDS
        return np.asarray(by_words | (self.likeness(pictures) > LEAST_LIKENESS))


@dataclass(frozen=True, slots=True)
class Classifier:
    """A picture's score is its word score plus a kernel regression's. Without examples there is
    no regression."""

    prior: Prior
    support: Floats
    """(pictures, D), centred: the examples, and the library's pictures that were learnt against."""
    weights: Floats
    threshold: float
    actor: Floats
    """The direction, among people's embeddings, of those who do it."""

    def probabilities(self, pictures: Floats) -> Floats:
        """pictures: (pictures, D) unit vectors."""
        plausible = self.prior.is_plausible(pictures)
        found, pictures = np.zeros(len(pictures), np.float32), pictures[plausible]
        scores = kernel(self.prior.centred(pictures) @ self.support.T) @ self.weights
        scores += self.prior.word_scores(pictures)
        found[plausible] = sigmoid((scores - self.threshold) / TEMPERATURE)
        return found

    def shares(self, people: Sequence[bytes | None]) -> Floats:
        """How much of their picture's probability each person gets. The likest gets it all."""
        likeness = vectors(people) @ self.actor
        shares = sigmoid(FELLOW_ACTOR + likeness - likeness.max())
        shares[likeness.argmax()] = 1
        return shares

    def to_bytes(self) -> bytes:
        parts, packed = asdict(self), io.BytesIO()
        prior = parts.pop("prior")
        np.savez(packed, **prior, **parts)
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        parts = {name: it[()] for name, it in np.load(io.BytesIO(packed)).items()}
        return cls(Prior(**{name: parts.pop(name) for name in Prior.__slots__}), **parts)
