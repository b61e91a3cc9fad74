"""Restricted Boltzmann machines: equations 2 and 3 of the paper, in its symbols.

v: (samples, visible). h: (samples, hidden). W: (visible, hidden).
c and b are the visible and hidden biases.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.base.logistic import sigmoid

Array = NDArray[Any]


class RBM(ABC):
    def __init__(self, visible: int, hidden: int, random: np.random.Generator) -> None:
        self.W: Array = random.normal(0, 0.01, (visible, hidden)).astype(np.float32)
        self.b: Array = np.zeros(hidden, np.float32)
        self.c: Array = np.zeros(visible, np.float32)
        self.sigma = 1.0

    @abstractmethod
    def visible_energy(self, v: Array) -> Array:
        """The terms of the energy that hold no hidden unit."""

    @abstractmethod
    def visible_mean(self, h: Array) -> Array:
        """The mean of v given h."""

    def energy(self, v: Array, h: Array) -> Array:
        energy: Array = self.visible_energy(v) - (self.hidden_input(v) * h).sum(axis=1)
        return energy

    def free_energy(self, v: Array) -> Array:
        """-log of the sum over h of exp(-E(v, h))."""
        energy: Array = self.visible_energy(v) - np.logaddexp(0, self.hidden_input(v)).sum(axis=1)
        return energy

    def hidden_input(self, v: Array) -> Array:
        total: Array = v @ self.W / self.sigma + self.b
        return total

    def hidden_mean(self, v: Array) -> Array:
        return sigmoid(self.hidden_input(v))

    def contrast(self, data: Array, model: Array) -> tuple[Array, Array, Array]:
        """The gradient of mean F(model) - mean F(data), for W, b and c."""
        return self._contrast(data, self.hidden_mean(data), model)

    def _contrast(self, data: Array, h_data: Array, model: Array) -> tuple[Array, Array, Array]:
        h_model = self.hidden_mean(model)
        both, h_both = np.concatenate([data, model]), np.concatenate([h_data, -h_model])
        return (
            both.T @ (h_both / (self.sigma * len(data))),
            h_both.sum(axis=0) / len(data),
            (data - model).mean(axis=0) / self.sigma**2,
        )

    def train(
        self, v: Array, rate: float, epochs: int, batch: int, random: np.random.Generator
    ) -> None:
        """One-step contrastive divergence (Hinton et al. 2006)."""
        for _ in range(epochs):
            order = random.permutation(len(v))
            for start in range(0, len(v), batch):
                data = v[order[start : start + batch]]
                h = self.hidden_mean(data)
                drawn = (random.random(h.shape, np.float32) < h).astype(h.dtype)
                weights, hidden, visible = self._contrast(data, h, self.visible_mean(drawn))
                self.W += rate * weights
                self.b += rate * hidden
                self.c += rate * self.sigma**2 * visible  # Else a small sigma makes c diverge.


class GaussianRBM(RBM):
    """Equation 2: real-valued visible units, with deviation sigma."""

    def __init__(
        self, visible: int, hidden: int, random: np.random.Generator, sigma: float = 1.0
    ) -> None:
        super().__init__(visible, hidden, random)
        self.sigma = sigma

    def visible_energy(self, v: Array) -> Array:
        energy: Array = ((v - self.c) ** 2).sum(axis=1) / (2 * self.sigma**2)
        return energy

    def visible_mean(self, h: Array) -> Array:
        mean: Array = self.c + self.sigma * (h @ self.W.T)
        return mean


class BinaryRBM(RBM):
    """Equation 3."""

    def visible_energy(self, v: Array) -> Array:
        energy: Array = -v @ self.c
        return energy

    def visible_mean(self, h: Array) -> Array:
        return sigmoid(h @ self.W.T + self.c)
