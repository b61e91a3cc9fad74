"""Whether a picture shows a phrase: the one matcher behind searches, tags and teaching.

No fixed cosine tells a match from the nearest miss: it differs from phrase to phrase, and a photo
of a child on a sledge in the snow is close to none of the three. So the matcher turns a phrase's
embedding into the weights and bias of a logistic regression on pictures' embeddings, and a search
stays one dot product a picture. `tools.rebuild.matcher` fits it to captioned photos.

In the shapes, D is the size of an embedding, and A the number of axes that the learnt part uses.
"""

from dataclasses import dataclass, fields
from functools import cache, cached_property

import numpy as np

from tagger.actions.fitted import fitted_for
from tagger.vision.embeddings import Floats, unit

POWERS = (2, 4, 8)
"""A higher power's mean says more of the few reference pictures that fit a phrase best."""
TOPS = (3, 10, 30, 100)
"""A phrase's profile holds the mean log odds of each of these numbers of best pictures."""


@dataclass(frozen=True)
class Learnt:
    """The part that captions teach. Training runs this code on PyTorch's tensors, so it calls
    only what those share with NumPy's arrays."""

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
    """(A, 2): from a phrase to its log scale and its bias. Another hidden layer adds to those,
    from how the direction scores the reference pictures."""
    cut_hidden: Floats
    cut_output: Floats
    cut_biases: Floats

    def regressions(self, phrases: Floats, reference: Floats) -> tuple[Floats, Floats]:
        """(phrases, D) weights for pictures less their centre, and (phrases,) biases."""
        along = (phrases - self.phrase_centre) @ self.phrase_axes
        along = along / (along * along).sum(1)[:, None] ** 0.5
        directions = along @ self.linear + (along @ self.hidden).clip(min=0) @ self.output
        directions = directions @ self.picture_axes
        scores = reference @ directions.T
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
        return directions * np.e ** cut[:, :1], cut[:, 1]


@dataclass(frozen=True)
class Matcher:
    learnt: Learnt
    centre: Floats
    """(D,): the mean of pictures."""
    compression: Floats
    """(D,): the unit direction in which hard compression moves a picture."""
    pictures: Floats
    """(pictures, D): typical ones, for reference."""
    phrases: Floats
    """(phrases, D): likewise."""
    plain: Floats
    """What the plain cosine adds, which knows the rare things that no caption taught: its weight,
    the sharpness and the weight of the pictures' offsets, and an intercept."""
    profile_weights: Floats
    """From a phrase's profile to the log odds at which its matches end."""

    def odds(self, phrases: Floats, pictures: Floats) -> Floats:
        """(pictures, phrases) log odds, from unit vectors. Above 0 is a match."""
        weights, biases = self.regressions(phrases)
        return pictures @ weights.T + biases - self.offsets(pictures)[:, None]

    def regressions(self, phrases: Floats) -> tuple[Floats, Floats]:
        """(phrases, D) weights and (phrases,) biases. Each picture's offset comes off their sum."""
        weights, biases = self._uncut(phrases)
        return weights, biases - self._profiles(weights, biases) @ self.profile_weights

    def offsets(self, pictures: Floats) -> Floats:
        """A picture that the reference phrases explain well needs more to match any other."""
        _, sharpness, weight, _ = self.plain
        pooled = np.exp(sharpness * (pictures @ self.phrases.T)).sum(axis=-1)
        return np.asarray(weight * np.log(pooled), np.float32)

    def profiles(self, phrases: Floats) -> Floats:
        """For each phrase, a summary of its log odds in the reference pictures."""
        return self._profiles(*self._uncut(phrases))

    def likeness(self, phrase: Floats, others: Floats) -> Floats:
        """The correlation of one phrase's scores of the reference pictures with each other's."""
        scores = self._uncut(np.vstack([phrase, others]))[0] @ self.pictures.T
        return np.asarray(np.corrcoef(scores)[0, 1:], np.float32)

    def centred(self, pictures: Floats) -> Floats:
        """Unit vectors whose cosines tell how alike two pictures are."""
        return unit(without(pictures - self.centre, self.compression))

    @cached_property
    def reference(self) -> Floats:
        return self.centred(self.pictures)

    @cached_property
    def reference_offsets(self) -> Floats:
        return self.offsets(self.pictures)

    def _uncut(self, phrases: Floats) -> tuple[Floats, Floats]:
        weights, biases = self.learnt.regressions(phrases, self.reference)
        return weights + self.plain[0] * phrases, biases - weights @ self.centre + self.plain[3]

    def _profiles(self, weights: Floats, biases: Floats) -> Floats:
        odds = np.sort(weights @ self.pictures.T - self.reference_offsets) + biases[:, None]
        tops = (odds[:, -it:].mean(axis=1) for it in TOPS)
        return np.stack([np.ones_like(biases), odds.mean(axis=1), odds.std(axis=1), *tops], axis=1)


def without(rows: Floats, direction: Floats) -> Floats:
    """With nothing left along a unit direction."""
    return rows - (rows @ direction)[..., None] * direction


@cache
def matcher() -> Matcher:
    numbers = fitted_for("matcher")
    learnt = Learnt(*(numbers[it.name] for it in fields(Learnt)))
    return Matcher(learnt, *(numbers[it.name] for it in fields(Matcher)[1:]))
