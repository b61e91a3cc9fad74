"""Scenes as the vectors that teaching compares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagger.actions.describe import PERSON, PICTURE, describe, describe_pictures
from tagger.actions.features import TOKEN
from tagger.scene import Scene

Floats = NDArray[np.floating]

PERSON_WEIGHT = 0.6
# In mean variances. Without it, whitening would blow up the directions that hold only noise.
WHITENING_FLOOR = 2.5
# A small library says little of how pictures vary, so it is pooled with this many of no pattern.
PRIOR_PICTURES = 300


@dataclass(frozen=True, slots=True)
class Viewed:
    """Class tokens only: the pooled patch tokens were found to add nothing."""

    picture: Floats
    people: Floats
    """The prominent ones. The others are too small to tell what they do."""
    headcount: int


def view(scene: Scene) -> Viewed:
    described = describe(scene)
    prominent = max(1, sum(len(person.appearance) > TOKEN for person in scene.people))
    picture, people = described[0, PICTURE][:TOKEN], described[:prominent, PERSON][:, :TOKEN]
    return Viewed(unit(picture), unit(people), len(scene.people))


def picture_vectors(appearances: Sequence[bytes]) -> Floats:
    return unit(describe_pictures(appearances)[:, :TOKEN])


def whitening_for(pictures: Floats) -> Floats:
    """Plays down what the library's pictures vary in most, such as indoors against outdoors."""
    spread = pictures.T @ pictures + np.eye(TOKEN) * PRIOR_PICTURES / TOKEN
    variances, axes = np.linalg.eigh(spread * TOKEN / spread.trace())
    return np.asarray(axes / np.sqrt(variances + WHITENING_FLOOR), np.float32)


def scene_vectors(scenes: Sequence[Viewed], whitening: Floats) -> Floats:
    """Unit vectors of the picture and its people together."""
    pictures = np.stack([scene.picture for scene in scenes]) @ whitening
    people = np.stack([scene.people.mean(axis=0) for scene in scenes]) @ whitening
    return unit(np.concatenate([unit(pictures), PERSON_WEIGHT * unit(people)], axis=1))


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + np.float32(1e-9))
    return scaled
