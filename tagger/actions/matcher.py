"""Whether a picture shows a phrase: the one matcher behind searches, tags and teaching.

No fixed cosine tells a match from the nearest miss: it differs from phrase to phrase, and a photo
of a child on a sledge in the snow is close to none of the three. So the matcher turns a phrase's
embedding into the weights and bias of a logistic regression on pictures' embeddings, and a search
stays one dot product a picture. `tools.rebuild.matcher` fits it to captioned photos.
"""

from dataclasses import dataclass, fields
from functools import cache

import numpy as np

from tagger.actions.fitted import fitted_for
from tagger.vision.embeddings import Floats, unit

POWERS = (2, 4, 8)
"""A higher power's mean says more of the few reference pictures that fit a phrase best."""


@dataclass(frozen=True)
class Matcher:
    """D is the size of an embedding, and A the number of axes."""

    centre: Floats
    """(D,): the mean of pictures."""
    compression: Floats
    """(D,): the unit direction in which hard compression moves a picture. It is ignored."""
    reference: Floats
    """(pictures, D): typical pictures, centred."""
    phrase_centre: Floats
    phrase_axes: Floats
    """(D, A)"""
    picture_axes: Floats
    """(A, D)"""
    linear: Floats
    """(A, A): from a phrase to a direction among pictures. A hidden layer adds to it."""
    hidden: Floats
    output: Floats
    cut_linear: Floats
    """(A, 2): from a phrase to its log scale and its bias. The next two add to those, from how the
    direction scores the reference pictures."""
    cut_hidden: Floats
    cut_output: Floats
    cut_biases: Floats

    def odds(self, phrases: Floats, pictures: Floats) -> Floats:
        """(pictures, phrases) log odds, from unit vectors. Above 0 is a match."""
        weights, biases = self.regressions(phrases)
        return pictures @ weights.T + biases

    def regressions(self, phrases: Floats) -> tuple[Floats, Floats]:
        """(phrases, D) weights and (phrases,) biases.

        Training runs this same code on PyTorch's tensors, so it calls no function of NumPy's.
        """
        along = (phrases - self.phrase_centre) @ self.phrase_axes
        along = along / (along * along).sum(1)[:, None] ** 0.5
        directions = along @ self.linear + (along @ self.hidden).clip(min=0) @ self.output
        directions = directions @ self.picture_axes
        scores = self.reference @ directions.T
        mean = scores.mean(0)
        spread = ((scores - mean) ** 2).mean(0) ** 0.5
        facts, above = [mean * 10, spread * 10], ((scores - mean) / spread).clip(min=0)
        for power in POWERS:
            above = above * above
            facts.append(above.mean(0) ** (1 / power))
        layer = self.cut_hidden[0]
        for fact, weights in zip(facts, self.cut_hidden[1:], strict=True):
            layer = layer + fact[:, None] * weights
        cut = layer.clip(min=0) @ self.cut_output + along @ self.cut_linear + self.cut_biases
        weights = directions * np.e ** cut[:, :1]
        return weights, cut[:, 1] - weights @ self.centre

    def likeness(self, phrase: Floats, others: Floats) -> Floats:
        """The correlation of one phrase's scores of the reference pictures with each other's."""
        scores = self.regressions(np.vstack([phrase, others]))[0] @ self.reference.T
        return np.asarray(np.corrcoef(scores)[0, 1:], np.float32)

    def centred(self, pictures: Floats) -> Floats:
        """Unit vectors whose cosines tell how alike two pictures are."""
        return unit(without(pictures - self.centre, self.compression))


def without(rows: Floats, direction: Floats) -> Floats:
    """With nothing left along a unit direction."""
    return rows - (rows @ direction)[..., None] * direction


@cache
def matcher() -> Matcher:
    numbers = fitted_for("matcher")
    return Matcher(*(numbers[it.name] for it in fields(Matcher)))
