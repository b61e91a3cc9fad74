"""Settles what the DBN is unsure of, from the gist of the whole picture.

The gist costs more than everything else together, so it is taken only where it can change a tag.
"""

from dataclasses import dataclass

import numpy as np

from tagger.actions.network import compete
from tagger.actions.rbm import Array

UNLIKELY, SURE = -2.0, 3.0
"""Log odds: probabilities of 0.12 and 0.95."""
SHARPNESS = 60.0
"""Turns differences of cosines into log odds."""


def is_unsure(log_odds: Array, proven: Array) -> Array:
    """log_odds: (..., actions), of each picture's likeliest person.

    proven: (actions,), 1 where a sure DBN is known to be right. The others are always checked.
    """
    settled = (log_odds <= UNLIKELY) | ((log_odds >= SURE) & (proven > 0))
    return np.asarray(~settled.all(axis=-1))


@dataclass(frozen=True)
class Probe:
    """A linear classifier of gists."""

    mean: Array
    weights: Array
    biases: Array

    def centred(self, gists: Array) -> Array:
        rows: Array = (gists - self.mean) * SHARPNESS
        return rows

    def log_odds(self, gists: Array, rivals: Array) -> Array:
        return compete(self.centred(gists) @ self.weights + self.biases, rivals)[0]


def blended(first: Array, second: Array, blend: Array) -> Array:
    """blend: the weights of the two opinions' log odds, and an intercept."""
    odds: Array = blend[0] * first + blend[1] * second + blend[2]
    return odds.astype(np.float32)


def shared_out(shift: Array, odds: Array) -> Array:
    """Each person's part in what the gist adds to each action. odds: (people, actions).

    The gist tells what is done, not by whom. So it speaks for an action's likeliest person, and
    never lifts a neighbour's action above what the others seem to be doing themselves.
    """
    likeliest = np.exp((odds - odds.max(axis=0)) / 2)
    for_others = np.minimum(shift, np.minimum(shift[odds.argmax(axis=1), None], 0))
    shares: Array = likeliest * shift + (1 - likeliest) * for_others
    return shares
