"""Pre-trains the DBN, then fine-tunes it on bags of people."""

import math
from collections.abc import Sequence

import numpy as np

from tagger.actions.dbn import DBN
from tagger.actions.network import Encoder, Network, compete
from tagger.actions.rbm import Array
from tagger.base.logistic import sigmoid
from tagger.training.fitting.bags import Bags
from tagger.training.fitting.recipe import Recipe

BATCH = 128
FEWEST_STEPS = 300
"""A small set gets more epochs."""


def fit_network(
    bags: Bags, encoder: Encoder, rivals: Array, recipe: Recipe, random: np.random.Generator
) -> Network:
    visible = encoder.encode(bags.features)
    dbn = DBN.random([visible.shape[1], *recipe.hidden, len(rivals)], random)
    if recipe.pretraining_epochs:
        dbn.pretrain(visible, recipe.pretraining_rate, recipe.pretraining_epochs, BATCH, random)
    dbn.weights[-1] *= 0.1
    dbn.biases[-1] -= 3
    dbn.direct = np.zeros((visible.shape[1], len(rivals)), np.float32)
    surroundings = _columns(encoder, "picture")

    batches = math.ceil(len(bags.sizes) / BATCH)
    epochs = max(recipe.epochs, FEWEST_STEPS // batches)
    optimiser = Adam(dbn.parameters(), recipe.decay)
    for _ in range(epochs):
        for batch in np.array_split(random.permutation(len(bags.sizes)), batches):
            rows, sizes = bags.rows(batch), bags.sizes[batch]
            v = visible[rows]
            # What a person does must show on the person, whatever goes on around them.
            mixed = random.random(len(batch)) * (random.random(len(batch)) < recipe.mixing)
            others = visible[np.repeat(random.integers(len(visible), size=len(batch)), sizes)]
            v[:, surroundings] += np.repeat(mixed, sizes)[:, None] * (others - v)[:, surroundings]
            v *= (random.random(v.shape, np.float32) > recipe.dropout) / np.float32(
                1 - recipe.dropout
            )
            layers = dbn.forward(v)
            error = _error(layers[-1], rivals, bags, batch, recipe)
            rate = recipe.rate * min(1, 1.5 * (1 - optimiser.steps / (epochs * batches)))
            optimiser.step(dbn.gradients(layers, error), rate)
    return Network(encoder, dbn, rivals)


def _columns(encoder: Encoder, block: str) -> slice:
    start = sum(axes.shape[1] for name, axes in encoder.axes.items() if name < block)
    return slice(start, start + (encoder.axes[block].shape[1] if block in encoder.axes else 0))


def _error(logits: Array, rivals: Array, bags: Bags, batch: Array, recipe: Recipe) -> Array:
    """d loss / d logits. A label is credited to the likeliest of its suspects."""
    sizes = bags.sizes[batch]
    starts = np.cumsum(sizes) - sizes
    odds, strength, against = compete(logits, rivals)
    likelihood = np.exp(odds.clip(-30, 30)) * bags.suspects[bags.rows(batch)]
    credit = likelihood / np.repeat(np.add.reduceat(likelihood, starts) + 1e-30, sizes, axis=0)
    shown, denied = (np.repeat(each[batch], sizes, axis=0) for each in (bags.shown, bags.denied))
    weight = np.repeat(np.where(bags.complete[batch], recipe.complete_weight, 1), sizes)
    probability = sigmoid(odds)
    error = (
        credit * (probability - 1)
        + (denied + recipe.bystander * shown * (1 - credit)) * probability
    )
    error *= (weight[:, None] / len(batch)).astype(np.float32)
    return through_rivalry(error, strength, against, rivals)


def through_rivalry(error: Array, strength: Array, against: Array, rivals: Array) -> Array:
    """From the gradient at the output of `compete` to the gradient at its input."""
    return (error - strength * ((error / against) @ rivals.T)).astype(strength.dtype)


class Adam:
    """With decoupled weight decay (Loshchilov and Hutter 2019)."""

    def __init__(self, parameters: Sequence[Array], decay: float) -> None:
        self.steps = 0
        self._decay = decay
        self._state = [(each, np.zeros_like(each), np.zeros_like(each)) for each in parameters]

    def step(self, gradients: Sequence[Array], rate: float) -> None:
        self.steps += 1
        size = rate * math.sqrt(1 - 0.99**self.steps) / (1 - 0.9**self.steps)
        for (parameter, mean, square), gradient in zip(self._state, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient + 1e-16 - square)
            if parameter.ndim == 2:
                parameter *= 1 - rate * self._decay
            parameter -= size * mean / np.sqrt(square)
