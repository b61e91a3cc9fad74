"""The default model's network: features are projected, run through a DBN, and actions compete."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tagger.actions.dbn import DBN
from tagger.actions.features import BLOCKS, HAS_CROP
from tagger.actions.rbm import Array
from tagger.base.logistic import sigmoid
from tagger.vision.embeddings import unit

SHARPNESS = 60.0
"""Turns differences of cosines into log odds."""


@dataclass(frozen=True)
class Encoder:
    """From a person's features to the DBN's visible units."""

    mean: Array
    scale: Array
    axes: Mapping[str, Array]
    """For each block of features in use: (features, units)."""

    def encode(self, features: Array) -> Array:
        rows = standardised(features, self.mean, self.scale)
        return np.hstack([rows[:, BLOCKS[name]] @ self.axes[name] for name in sorted(self.axes)])


def standardised(features: Array, mean: Array, scale: Array) -> Array:
    rows: Array = (features - mean) / scale
    rows[:, BLOCKS["layout"]] = 4 * sigmoid(rows[:, BLOCKS["layout"]]) - 2
    rows[:, BLOCKS["crop"]] *= features[:, HAS_CROP, None]
    return rows


@dataclass(frozen=True)
class Network:
    encoder: Encoder
    dbn: DBN
    rivals: Array
    """(actions, actions): 1 where nobody does both at once."""

    def log_odds(self, features: Array) -> Array:
        return compete(self.dbn.logits(self.encoder.encode(features)), self.rivals)[0]

    def tensors(self) -> dict[str, Array]:
        encoder = self.encoder
        return {
            "mean": encoder.mean,
            "scale": encoder.scale,
            "rivals": self.rivals,
            **{f"axes.{name}": axes for name, axes in encoder.axes.items()},
            **self.dbn.tensors(),
        }

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Array]) -> "Network":
        axes = {name: tensors[f"axes.{name}"] for name in BLOCKS if f"axes.{name}" in tensors}
        encoder = Encoder(tensors["mean"], tensors["scale"], axes)
        return cls(encoder, DBN.from_tensors(tensors), tensors["rivals"])


@dataclass(frozen=True)
class PicturePath:
    """A linear path from the picture's embedding to the actions, beside the DBN."""

    mean: Array
    weights: Array
    biases: Array
    doubt: Array
    """(1,): how far its log odds may count below the DBN's. An embedding tells of the main thing in
    a picture, and must not hide what another person plainly does."""

    def beside(self, own: Array, network: Array) -> Array:
        """(..., 2): the DBN's log odds, and this path's, at most `doubt` below them."""
        return np.stack([network, np.maximum(own, network - self.doubt)], axis=-1)

    def centred(self, embeddings: Array) -> Array:
        rows: Array = (embeddings - self.mean) * SHARPNESS
        return rows

    def log_odds(self, embeddings: Array, rivals: Array) -> Array:
        return compete(self.centred(embeddings) @ self.weights + self.biases, rivals)[0]


@dataclass(frozen=True)
class Familiarity:
    """A ceiling on each action's log odds, for pictures that are unlike all its training photos."""

    centre: Array
    weights: Array
    biases: Array

    def log_odds(self, embeddings: Array) -> Array:
        odds: Array = unit(embeddings - self.centre) @ self.weights + self.biases
        return odds


def compete(logits: Array, rivals: Array) -> tuple[Array, Array, Array]:
    """Each action's log odds in a softmax over itself, its rivals and "none".

    So skiing takes from snowboarding, while walking leaves phoning alone. Also gives each action's
    strength and its rivals', which the gradient needs.
    """
    strength = np.exp(logits.clip(-40, 40))
    against = 1 + strength @ rivals
    return logits - np.log(against), strength, against
