"""What is learnt of one action, and how it scores a scene."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from tagger.scene import Scene
from tagger.teaching.kernel import SOFTNESS, logistic, similarity
from tagger.teaching.vectors import Floats, Viewed, scene_vectors, view

# Another person does the same if they are this like the actors, as a share of the likest person.
FELLOW_ACTOR = 0.7
# From this cosine up, a picture passes more and more for a copy of one that was learnt from.
NEAR_COPY = 0.6


@dataclass(frozen=True, slots=True)
class Classifier:
    """Scores are in units of the examples' own, and `threshold` is a probability of one half."""

    sieve: Floats
    """A picture whose vector reaches less than 1 along this cannot show the action."""
    whitening: Floats
    support: Floats
    """(pictures, D): the examples, and the library's pictures that were learnt against."""
    weights: Floats
    own_pull: Floats
    """What each of `support` adds to its own score, and must not be judged by."""
    threshold: Floats
    actor: Floats

    def score(self, scenes: Sequence[Scene]) -> list[tuple[float, Floats]]:
        """For each scene, that it shows the action, and that each of its people then does it."""
        viewed = [view(scene) for scene in scenes]
        cosines = scene_vectors(viewed, self.whitening) @ self.support.T
        copied = ((cosines.max(axis=1) - NEAR_COPY) / (1 - NEAR_COPY)).clip(0, 1)
        scores = similarity(cosines) @ self.weights - copied * self.own_pull[cosines.argmax(axis=1)]
        shown = logistic((scores - self.threshold) / SOFTNESS).tolist()
        return list(zip(shown, map(self._actors, viewed), strict=True))

    def _actors(self, scene: Viewed) -> Floats:
        likeness = scene.people @ self.actor
        shares = np.zeros(scene.headcount, np.float32)
        shares[: len(likeness)] = logistic(
            (likeness / max(likeness.max(), 1e-6) - FELLOW_ACTOR) * 12
        )
        shares[likeness.argmax()] = 1
        return shares

    def to_bytes(self) -> bytes:
        return save({it.name: getattr(self, it.name).astype(np.float32) for it in fields(self)})

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        return cls(**load(packed))
