"""SigLIP reads, so it takes a chat about a dog for a dog. This tells a mention from a picture.

`tools.rebuild.writing` fits the two logistic regressions.
"""

import numpy as np

from tagger.actions.fitted import fitted
from tagger.vision.embeddings import Floats


def asks_for_writing(phrase: Floats) -> bool:
    """True of the embeddings of `receipt` and `ticket for the zoo`, but not of `zoo`."""
    return bool(_odds("phrase", phrase) > 0)


def without_mentions(odds: Floats, pictures: Floats) -> Floats:
    """A phrase's log odds, but below 0 in pictures that are only writing.

    Those keep their order and stay among the near misses, in case they were meant.
    """
    return np.where(_odds("picture", pictures) > 0, _just_short(odds), odds)


def _just_short(odds: Floats) -> Floats:
    """Far below 0 it changes nothing. The best reach a score of 0.45."""
    return np.asarray(-np.logaddexp(-odds, 0.2), np.float32)


def _odds(name: str, rows: Floats) -> Floats:
    weights, [bias] = (fitted()[f"writing.{name}_{it}"] for it in ("weights", "bias"))
    return np.asarray(rows @ weights + bias, np.float32)
