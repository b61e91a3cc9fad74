"""From log odds to probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sigmoid(x: NDArray[Any]) -> NDArray[Any]:
    """Through tanh, which cannot overflow."""
    probabilities: NDArray[Any] = 0.5 + 0.5 * np.tanh(0.5 * x)
    return probabilities


def softmax(logits: NDArray[Any]) -> NDArray[Any]:
    """Along the last axis."""
    strength = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: NDArray[Any] = strength / strength.sum(axis=-1, keepdims=True)
    return shares
