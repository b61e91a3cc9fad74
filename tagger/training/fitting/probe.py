"""Fits the second opinion's classifier, starting from what SigLIP makes of each action's name."""

from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load_file

from tagger.actions.features import GIST
from tagger.actions.network import compete
from tagger.actions.rbm import Array
from tagger.actions.second_opinion import Probe
from tagger.base.logistic import sigmoid
from tagger.base.paths import MODELS
from tagger.training.fitting.bags import Bags
from tagger.training.fitting.tuning import Adam, through_rivalry

PHRASES_FILE = "phrases.safetensors"
STEPS = 120
RATE = 0.003
PULL = 0.02
"""Back towards the phrases."""
COMPLETE_WEIGHT = 3.0


def phrases(actions: Sequence[str]) -> Array:
    """(GIST, actions): the text embedding of each built-in action, and zero for others."""
    known = load_file(MODELS / "vision" / PHRASES_FILE)
    return np.stack([known.get(name, np.zeros(GIST)) for name in actions], 1, dtype=np.float32)


def fit_probe(bags: Bags, start: Array, rivals: Array) -> Probe:
    usable = bags.has_gist
    gists, shown, denied = bags.gists[usable], bags.shown[usable], bags.denied[usable]
    mean = gists.sum(axis=0) / max(len(gists), 1)
    probe = Probe(mean, start, np.full(len(rivals), -4, np.float32))
    rows, biases, change = probe.centred(gists), probe.biases, np.zeros_like(start)
    weight = np.where(bags.complete[usable], COMPLETE_WEIGHT, 1)[:, None] / max(len(gists), 1)
    optimiser = Adam([change], decay=0.5)
    for step in range(STEPS):
        odds, strength, against = compete(rows @ (start + change) + biases, rivals)
        probability = sigmoid(odds)
        error = (shown * (probability - 1) + denied * probability) * weight
        error = through_rivalry(error, strength, against, rivals)
        optimiser.step([rows.T @ error + PULL * change], RATE * (1 - step / STEPS))
        biases = biases - min(5, len(rivals) / 4) * error.sum(axis=0)
    return Probe(mean, start + change, biases)
