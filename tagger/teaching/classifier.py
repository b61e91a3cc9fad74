"""What is learnt of one action, and how it scores a scene."""

import io
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import asdict, dataclass, fields
from typing import Self

import numpy as np

from tagger.actions.describe import person_tokens
from tagger.actions.features import Floats
from tagger.base.logistic import sigmoid
from tagger.scene import Scene
from tagger.teaching.kernel import SOFTNESS, similarity
from tagger.teaching.vectors import Space

# Another person does the same if they are this like the actors, as a share of the likest person.
FELLOW_ACTOR = 0.7
# From this cosine up, a picture passes more and more for a copy of one that was learnt from.
NEAR_COPY = 0.6
HANDICAP = 0.3


@dataclass(frozen=True, slots=True)
class Classifier:
    """Scores are in units of the examples' own, and `threshold` is a probability of one half."""

    space: Space
    sieve: Floats
    """A picture whose vector reaches less than 1 along this cannot show the action."""
    support: Floats
    """(pictures, D): the examples, and the library's pictures that were learnt against."""
    weights: Floats
    own_pull: Floats
    """What each of `support` adds to its own score, and must not be judged by."""
    threshold: float
    actor: Floats
    usual: Collection[str]
    """The built-in actions that go with this one."""

    def score(
        self, scenes: Sequence[Scene], tags: Iterable[Set[str]]
    ) -> list[tuple[float, Floats]]:
        """For each scene and its built-in tags: that it shows the action, and that each of its
        people then does it."""
        cosines = self.space.vectors(scenes) @ self.support.T
        copied = ((cosines.max(axis=1) - NEAR_COPY) / (1 - NEAR_COPY)).clip(0, 1)
        scores = similarity(cosines) @ self.weights - copied * self.own_pull[cosines.argmax(axis=1)]
        scores -= handicaps(tags, self.usual)
        shown = sigmoid((scores - self.threshold) / SOFTNESS).tolist()
        return list(zip(shown, map(self._actors, scenes), strict=True))

    def _actors(self, scene: Scene) -> Floats:
        likeness = person_tokens(scene) @ self.actor
        shares = np.zeros(len(scene.people), np.float32)
        shares[: len(likeness)] = sigmoid(
            (likeness / max(likeness.max(), 1e-6) - FELLOW_ACTOR) * 12
        )
        shares[likeness.argmax()] = 1
        return shares

    def to_bytes(self) -> bytes:
        parts = asdict(self)
        space, packed = parts.pop("space"), io.BytesIO()
        np.savez(packed, **parts, **space)
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        parts = {name: it[()] for name, it in np.load(io.BytesIO(packed)).items()}
        return cls(Space(*(parts.pop(it.name) for it in fields(Space))), **parts)


def handicaps(tags: Iterable[Set[str]], usual: Iterable[str]) -> Floats:
    """A picture that shows a built-in action which no example shows needs more to be tagged."""
    allowed = frozenset(usual)
    return np.array([HANDICAP * (not it <= allowed) for it in tags], np.float32)
