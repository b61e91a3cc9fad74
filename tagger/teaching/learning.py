"""From labelled scenes and the library around them to a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagger.actions.features import TOKEN
from tagger.scene import Scene
from tagger.teaching.classifier import Classifier
from tagger.teaching.kernel import LEAST_COHERENCE, coherence, fit
from tagger.teaching.vectors import Floats, Viewed, scene_vectors, unit, view

SIEVE_SHARE = 0.35
"""Of the examples' likeness to each other."""
CHANCE_COHERENCE = 0.07
"""Photos drawn at random have about 0.01, and those of one activity 0.15 to 0.6."""
SAME_BURST = 0.85
FEWEST_BURSTS = 3
"""With fewer, an example that is left out has nothing to be measured by."""


@dataclass(frozen=True, slots=True)
class Labelled:
    scene: Viewed
    positive: bool
    person: int | None = None
    """Who is meant, where the user has said."""

    @property
    def names_one(self) -> bool:
        return self.person is not None and self.person < len(self.scene.people)

    @property
    def speaks_of_the_picture(self) -> bool:
        """To reject one person of several does not."""
        alone = self.names_one and len(self.scene.people) == 1
        return self.positive or self.person is None or alone

    @property
    def meant(self) -> Floats:
        return self.scene.people[self.person :][:1] if self.names_one else self.scene.people


def are_unrelated(examples: Sequence[Scene]) -> bool:
    vectors = scene_vectors([view(it) for it in examples], np.eye(TOKEN, dtype=np.float32))
    return coherence(vectors) < CHANCE_COHERENCE


def sieve_for(labelled: Sequence[Labelled], whitening: Floats) -> Floats:
    """A direction among picture vectors on which the examples lie far beyond 1."""
    pictures = np.stack([it.scene.picture for it in labelled if it.positive]) @ whitening
    pictures = pictures[_distinct(unit(pictures))]
    typical = max(coherence(unit(pictures)), LEAST_COHERENCE) * np.square(pictures).sum(1).mean()
    return np.asarray(whitening @ pictures.mean(axis=0) / (SIEVE_SHARE * typical))


def learn(
    labelled: Sequence[Labelled],
    unlabelled: Sequence[Scene],
    sampled: Sequence[bool],
    whitening: Floats,
) -> Classifier:
    """`sampled` says which of `unlabelled` belong to a fair draw from the library."""
    whole = [it for it in labelled if it.speaks_of_the_picture]
    vectors = scene_vectors([*(it.scene for it in whole), *map(view, unlabelled)], whitening)
    labels = np.array([it.positive for it in whole])
    kept, known = _distinct(vectors), len(whole)
    kept[:known] |= ~labels
    if kept[:known][labels].sum() < FEWEST_BURSTS:
        kept[:known] = True
    fitted = fit(vectors[kept], labels[kept[:known]], np.array(sampled, bool)[kept[known:]])
    return Classifier(
        sieve_for(labelled, whitening),
        whitening,
        vectors[kept],
        fitted.weights,
        fitted.own_pull,
        np.array([fitted.threshold], np.float32),
        whitening @ (_actor(labelled) @ whitening),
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
