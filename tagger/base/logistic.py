"""From log odds to probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sigmoid(x: NDArray[Any]) -> NDArray[Any]:
    """Through tanh, which cannot overflow."""
    probabilities: NDArray[Any] = 0.5 + 0.5 * np.tanh(0.5 * x)
    return probabilities
