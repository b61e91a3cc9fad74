"""The one rule for who acts, once it is known what a picture shows."""

import numpy as np

from tagger.base.logistic import sigmoid
from tagger.vision.embeddings import Floats


def who_acts(shown: Floats, evidence: Floats) -> Floats:
    """(people, actions) probabilities.

    shown: (actions,), the log odds that somebody in the picture does each action.
    evidence: (people, actions), the log odds that each person does, judged by their own looks.

    The likeliest person gets the picture's probability. Another gets the share of it that their own
    probability is of that person's, so two who plainly dance both do, and an onlooker does not.
    """
    own = -np.logaddexp(0, -evidence)
    return np.asarray(sigmoid(shown) * np.exp(own - own.max(axis=0)), np.float32)
