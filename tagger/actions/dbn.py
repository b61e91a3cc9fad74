"""The deep belief net: stacked RBMs, then fine-tuned as a sigmoid network with a logistic top."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagger.actions.rbm import RBM, Array, BinaryRBM, GaussianRBM
from tagger.base.logistic import sigmoid


@dataclass
class DBN:
    weights: list[Array]
    """(inputs, outputs) for each hidden layer, and last for the top."""
    biases: list[Array]
    direct: Array | None = None
    """(inputs, outputs): a path from the input straight to the top, beside the stack."""

    @classmethod
    def random(cls, sizes: Sequence[int], random: np.random.Generator) -> "DBN":
        """sizes: the input's, each hidden layer's and the top's, such as 90, 200, 50, 7."""
        shapes = list(zip(sizes, sizes[1:], strict=False))  # noqa: RUF007
        return cls(
            [random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes],
            [np.zeros(size, np.float32) for size in sizes[1:]],
        )

    def pretrain(
        self,
        v: Array,
        rate: float,
        epochs: int,
        batch: int,
        random: np.random.Generator,
        sigma: float = 1.0,
    ) -> None:
        """Sets each hidden layer from an RBM trained on the layer below. The first is Gaussian."""
        for layer, weight in enumerate(self.weights[:-1]):
            visible, hidden = weight.shape
            rbm: RBM
            if layer == 0:
                rbm = GaussianRBM(visible, hidden, random, sigma)
                rbm.c += v.mean(axis=0)
            else:
                rbm = BinaryRBM(visible, hidden, random)
            rbm.train(v, rate, epochs, batch, random)
            self.weights[layer], self.biases[layer] = rbm.W / rbm.sigma, rbm.b
            v = rbm.hidden_mean(v)

    def forward(self, v: Array) -> list[Array]:
        """The input, each hidden layer's activity, and last the logits."""
        layers = [v]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            layers.append(sigmoid(layers[-1] @ weight + bias))
        logits = layers[-1] @ self.weights[-1] + self.biases[-1]
        return [*layers, logits if self.direct is None else logits + v @ self.direct]

    def logits(self, v: Array) -> Array:
        return self.forward(v)[-1]

    def parameters(self) -> list[Array]:
        return [*self.weights, *self.biases, *([] if self.direct is None else [self.direct])]

    def gradients(self, layers: Sequence[Array], error: Array) -> list[Array]:
        """Back-propagation, in the order of `parameters`. error: d loss / d logits."""
        direct = [] if self.direct is None else [layers[0].T @ error]
        weights: list[Array] = []
        biases: list[Array] = []
        for layer in reversed(range(len(self.weights))):
            below = layers[layer]
            weights.insert(0, below.T @ error)
            biases.insert(0, error.sum(axis=0))
            if layer:
                error = error @ self.weights[layer].T * below * (1 - below)
        return [*weights, *biases, *direct]

    def tensors(self) -> dict[str, Array]:
        named = {f"weights.{layer}": each for layer, each in enumerate(self.weights)}
        named |= {f"biases.{layer}": each for layer, each in enumerate(self.biases)}
        return named if self.direct is None else named | {"direct": self.direct}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Array]) -> "DBN":
        layers = range(sum(name.startswith("weights.") for name in tensors))
        return cls(
            [tensors[f"weights.{layer}"] for layer in layers],
            [tensors[f"biases.{layer}"] for layer in layers],
            tensors.get("direct"),
        )
