"""From labelled scenes and the library around them to a classifier."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tagger.actions.describe import person_tokens, picture_tokens, unit
from tagger.actions.features import Floats
from tagger.scene import Scene
from tagger.teaching.classifier import Classifier, handicaps
from tagger.teaching.kernel import LEAST_COHERENCE, coherence, fit
from tagger.teaching.vectors import Space, space_for

SIEVE_SHARE = 0.2
"""Of the examples' likeness to each other."""
CHANCE_COHERENCE = 0.07
"""Photos drawn at random have about 0.01, and those of one activity 0.15 to 0.6."""
SAME_BURST = 0.85
FEWEST_BURSTS = 3
"""With fewer, an example that is left out has nothing to be measured by."""


@dataclass(frozen=True, slots=True)
class Labelled:
    scene: Scene
    positive: bool
    person: int | None = None
    """Who is meant, where the user has said."""

    @property
    def names_one(self) -> bool:
        return self.person is not None and self.person < len(person_tokens(self.scene))

    @property
    def speaks_of_the_picture(self) -> bool:
        """To reject one person of several does not."""
        alone = self.names_one and len(person_tokens(self.scene)) == 1
        return self.positive or self.person is None or alone

    @property
    def meant(self) -> Floats:
        people = person_tokens(self.scene)
        return people[self.person :][:1] if self.names_one else people


@dataclass(frozen=True, slots=True)
class Unlabelled:
    scene: Scene
    tags: Set[str]
    sampled: bool
    """Whether it belongs to a fair draw from the library."""


def are_unrelated(examples: Sequence[Scene]) -> bool:
    return coherence(space_for([]).vectors(examples)) < CHANCE_COHERENCE


def sieve_for(labelled: Sequence[Labelled], whitening: Floats) -> Floats:
    """A direction among picture vectors on which the examples lie far beyond 1."""
    pictures = picture_tokens([it.scene.appearance for it in labelled if it.positive]) @ whitening
    pictures = pictures[_distinct(unit(pictures))]
    typical = max(coherence(unit(pictures)), LEAST_COHERENCE) * np.square(pictures).sum(1).mean()
    return np.asarray(whitening @ pictures.mean(axis=0) / (SIEVE_SHARE * typical))


def learn(
    labelled: Sequence[Labelled],
    unlabelled: Sequence[Unlabelled],
    usual: Set[str],
    space: Space,
) -> Classifier:
    whole = [it for it in labelled if it.speaks_of_the_picture]
    vectors = space.vectors([it.scene for it in whole] + [it.scene for it in unlabelled])
    labels = np.array([it.positive for it in whole])
    kept, known = _distinct(vectors), len(whole)
    kept[:known] |= ~labels
    if kept[:known][labels].sum() < FEWEST_BURSTS:
        kept[:known] = True
    others = list(compress(unlabelled, kept[known:]))
    fitted = fit(
        vectors[kept],
        labels[kept[:known]],
        np.array([it.sampled for it in others], bool),
        handicaps((it.tags for it in others), usual),
    )
    return Classifier(
        space,
        sieve_for(labelled, space.whitening),
        vectors[kept],
        fitted.weights,
        fitted.own_pull,
        fitted.threshold,
        space.whitening @ (_actor(labelled) @ space.whitening),
        sorted(usual),
    )


def _distinct(vectors: Floats) -> NDArray[np.bool_]:
    """The first of each burst, whose pictures would otherwise vouch for each other's label."""
    alike = vectors @ vectors.T > SAME_BURST
    kept = np.ones(len(vectors), bool)
    for row in range(len(vectors)):
        kept[row] = not (alike[row, :row] & kept[:row]).any()
    return kept


def _actor(labelled: Sequence[Labelled]) -> Floats:
    """The mean of those who do it: in each example, the person most like the other examples'."""
    groups = [it.meant for it in labelled if it.positive]
    actors = np.stack([people.mean(axis=0) for people in groups])
    for _ in range(2):
        others = actors.sum(axis=0) - actors
        actors = np.stack(
            [it[(it @ rest).argmax()] for it, rest in zip(groups, others, strict=True)]
        )
    bystanders = [it.meant[0] for it in labelled if not it.positive and it.names_one]
    actor: Floats = actors.mean(axis=0) - sum(bystanders) / (2 * len(bystanders) + 2)
    return actor
