"""A picture's embedding in a fifth of its size, from which a search draws its shortlist.

Each number is kept as low, middling or high, five to a byte. A subspace of the same size would be
more exact for common subjects, but blind to the rare ones that people search for. No byte is zero,
so SQLite can join codes as if they were text.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tagger.actions.fitted import fitted
from tagger.scene import EMBEDDING_SIZE
from tagger.vision.embeddings import Floats

_PLACES = 3 ** np.arange(5)
CODE_SIZE = -(-EMBEDDING_SIZE // len(_PLACES))
_PADDING = CODE_SIZE * len(_PLACES) - EMBEDDING_SIZE
_EDGE, _LEVEL, _ERROR = 0.612, 1.511, 0.485
"""In deviations: the best edge for three levels of a normal variable (Max 1960), the outer level
that makes a dot product unbiased, and the typical error that remains."""
SLACK = 4
"""A code's estimate falls short of the true log odds by at most this many times its error."""


def picture_codes(pictures: Floats) -> list[bytes]:
    """pictures: unit vectors."""
    standard = (pictures - fitted()["codes.mean"]) / fitted()["codes.deviation"]
    digits = np.pad(np.digitize(standard, [-_EDGE, _EDGE]), [(0, 0), (0, _PADDING)])
    packed = digits.reshape(len(pictures), CODE_SIZE, len(_PLACES)) @ _PLACES + 1
    return [code.tobytes() for code in packed.astype(np.uint8)]


def highest_odds(weights: Floats, bias: float) -> Callable[[NDArray[np.uint8]], Floats]:
    """The most that a phrase's regression can give, from (pictures, CODE_SIZE) codes."""
    scaled = np.pad(weights * fitted()["codes.deviation"], (0, _PADDING))
    levels = ((np.arange(256)[:, None] - 1) // _PLACES % 3 - 1) * _LEVEL
    added = (scaled.reshape(CODE_SIZE, -1) @ levels.T).astype(np.float32)  # by place and value
    start = weights @ fitted()["codes.mean"] + bias + SLACK * _ERROR * np.linalg.norm(scaled)

    def estimate(codes: NDArray[np.uint8]) -> Floats:
        odds = np.full(len(codes), start, np.float32)
        for table, values in zip(added, codes.T, strict=True):
            odds += table.take(values, mode="wrap")  # the mode that checks least
        return odds

    return estimate
