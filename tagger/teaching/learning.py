"""From labelled scenes and the library around them to a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagger.scene import Scene
from tagger.teaching.classifier import Classifier
from tagger.teaching.kernel import fit
from tagger.teaching.vectors import Floats, Viewed, scene_vectors, unit, view

SIEVE_SHARE = 0.25
SAME_BURST = 0.85


@dataclass(frozen=True, slots=True)
class Labelled:
    scene: Viewed
    positive: bool
    person: int | None = None
    """Who is meant, where the user has said."""


def sieve_for(labelled: Sequence[Labelled], whitening: Floats) -> Floats:
    """A direction among picture vectors on which the examples lie far beyond 1."""
    pictures = np.stack([it.scene.picture for it in labelled if it.positive])
    pictures = pictures[_distinct(unit(pictures @ whitening), 0)] @ whitening
    total = pictures.sum(axis=0)
    others = max(len(pictures) - 1, 1)
    typical = (pictures @ total).mean() - (pictures**2).sum(axis=1).mean() * (len(pictures) > 1)
    sieve: Floats = whitening @ total * others / (SIEVE_SHARE * max(typical, 1e-3) * len(pictures))
    return sieve


def learn(
    labelled: Sequence[Labelled],
    unlabelled: Sequence[Scene],
    sampled: Sequence[bool],
    whitening: Floats,
) -> Classifier:
    """`sampled` says which of `unlabelled` belong to a fair draw from the library."""
    # To reject one person of several says nothing of the picture.
    whole = [it for it in labelled if it.positive or it.person is None or len(it.scene.people) == 1]
    vectors = scene_vectors([*(it.scene for it in whole), *map(view, unlabelled)], whitening)
    kept = _distinct(vectors, len(whole))
    labels = np.array([it.positive for it in whole])
    fitted = fit(vectors[kept], labels, np.array(sampled, bool)[kept[len(whole) :]])
    return Classifier(
        sieve_for(labelled, whitening),
        whitening,
        vectors[kept],
        fitted.weights,
        fitted.own_pull,
        np.array([fitted.threshold], np.float32),
        whitening @ (_actor(labelled) @ whitening),
    )


def _distinct(vectors: Floats, first: int) -> np.ndarray:
    """Keeps one of each burst, whose pictures would otherwise vouch for each other's label."""
    alike = vectors @ vectors.T > SAME_BURST
    kept = np.ones(len(vectors), bool)
    for row in range(first, len(vectors)):
        kept[row] = not (alike[row, :row] & kept[:row]).any()
    return kept


def _actor(labelled: Sequence[Labelled]) -> Floats:
    """The mean of those who do it: in each example, the person most like the other examples'."""

    def meant(it: Labelled) -> Floats:
        return it.scene.people if it.person is None else it.scene.people[it.person :][:1]

    groups = [people for it in labelled if it.positive and len(people := meant(it))]
    actors = np.stack([people.mean(axis=0) for people in groups])
    for _ in range(2):
        others = actors.sum(axis=0) - actors
        actors = np.stack(
            [it[(it @ rest).argmax()] for it, rest in zip(groups, others, strict=True)]
        )
    bystanders = [
        meant(it).sum(axis=0) for it in labelled if not it.positive and it.person is not None
    ]
    actor: Floats = actors.mean(axis=0) - sum(bystanders) / (2 * len(bystanders) + 2)
    return actor
