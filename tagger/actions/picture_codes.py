"""A picture's embedding in a fifth of its size, from which a search draws its shortlist.

Each number is kept as low, middling or high, five to a byte. A subspace of the same size would be
more exact for common subjects, but blind to the rare ones that people search for. The last byte is
the pooled logit of all rivals. No byte is zero, so SQLite can join codes as if they were text.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from tagger.actions import phrases
from tagger.base.paths import MODELS
from tagger.scene import EMBEDDING_SIZE
from tagger.vision.embeddings import Floats

SPREAD_FILE = MODELS / "words" / "spread.safetensors"
_PLACES = 3 ** np.arange(5)
_BYTES = -(-EMBEDDING_SIZE // len(_PLACES))
_PADDING = _BYTES * len(_PLACES) - EMBEDDING_SIZE
CODE_SIZE = _BYTES + 1
_EDGE, _LEVEL = 0.612, 1.511
"""In deviations: the best edge for three levels of a normal variable (Max 1960), and the outer
level that makes a dot product unbiased."""
_LOGIT_STEP, _LOGIT_ZERO = 0.5, 128


def picture_codes(pictures: Floats) -> list[bytes]:
    """pictures: unit vectors."""
    standard = (pictures - _spread()["mean"]) / _spread()["deviation"]
    digits = np.pad(np.digitize(standard, [-_EDGE, _EDGE]), [(0, 0), (0, _PADDING)])
    packed = digits.reshape(len(pictures), _BYTES, len(_PLACES)) @ _PLACES + 1
    rivals = phrases.rival_vectors()
    pooled = phrases.pooled(phrases.logits(pictures, rivals), np.ones(len(rivals), np.float32))
    last = np.rint(pooled / _LOGIT_STEP + _LOGIT_ZERO).clip(1, 255)
    return [code.tobytes() for code in np.column_stack([packed, last]).astype(np.uint8)]


def odds_estimator(phrase: Floats) -> Callable[[NDArray[np.uint8]], Floats]:
    """Roughly `match_odds`, from (pictures, CODE_SIZE) codes."""
    weights = np.pad(phrase * _spread()["deviation"] * _LEVEL * phrases.LOGIT_SCALE, (0, _PADDING))
    levels = (np.arange(256)[:, None] - 1) // _PLACES % 3 - 1
    added = (weights.reshape(_BYTES, -1) @ levels.T).astype(np.float32)  # by place and value
    typical = phrases.logits(_spread()["mean"], phrase)

    def estimate(codes: NDArray[np.uint8]) -> Floats:
        own = np.full(len(codes), typical, np.float32)
        for table, values in zip(added, codes.T, strict=False):
            own += table.take(values, mode="wrap")  # the mode that checks least
        rivals = (codes[:, -1].astype(np.float32) - _LOGIT_ZERO) * _LOGIT_STEP
        return phrases.odds_against(phrase, own, rivals)

    return estimate


@cache
def _spread() -> dict[str, Floats]:
    """The `mean` and `deviation` of each number, over many pictures."""
    return load_file(SPREAD_FILE)
