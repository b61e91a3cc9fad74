"""Scenes as the vectors that teaching compares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagger.actions.describe import PERSON, PICTURE, describe, describe_pictures
from tagger.actions.features import GIST, TOKEN
from tagger.scene import Scene

Floats = NDArray[np.floating]

PERSON_WEIGHT = 0.6
# In mean variances. Without it, whitening would blow up the directions that hold only noise.
WHITENING_FLOOR = 2.5
# A small library says little of how pictures vary, so it is pooled with this many of no pattern.
PRIOR_PICTURES = 300
GIST_WEIGHT = 1.5
GIST_RIDGE = 0.5
# With fewer, gists weigh less in proportion.
ENOUGH_GISTS = 1000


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


def whitening_for(appearances: Sequence[bytes]) -> Floats:
    """Maps tokens to where distance tells activities apart, given a sample of the library.

    Gists tell them apart best, but only some pictures have one. So those pictures show which
    directions among the tokens, which all have, predict a gist, and these count for more.
    """
    pictures = picture_vectors(appearances)
    plain = _whitening(pictures)
    with_gist = [row for row, it in enumerate(appearances) if len(it) > PICTURE.stop]
    if not with_gist:
        return plain
    joined = b"".join(appearances[row][PICTURE.stop :] for row in with_gist)
    gists = unit(np.frombuffer(joined, np.int8).reshape(-1, GIST).astype(np.float32))
    gists = unit(gists - gists.mean(axis=0))
    tokens = pictures[with_gist]
    spread = tokens.T @ tokens + GIST_RIDGE * np.eye(TOKEN)
    to_gist = np.linalg.solve(spread, tokens.T @ unit(gists @ _whitening(gists)))
    weight = GIST_WEIGHT * min(1, len(with_gist) / ENOUGH_GISTS)
    to_gist *= weight * np.linalg.norm(tokens @ plain) / (np.linalg.norm(tokens @ to_gist) + 1e-9)
    return np.asarray(np.linalg.cholesky(plain @ plain.T + to_gist @ to_gist.T), np.float32)


def _whitening(rows: Floats) -> Floats:
    """Plays down what they vary in most, such as indoors against outdoors."""
    size = rows.shape[1]
    spread = rows.T @ rows + np.eye(size) * PRIOR_PICTURES / size
    variances, axes = np.linalg.eigh(spread * size / spread.trace())
    return np.asarray(axes / np.sqrt(variances + WHITENING_FLOOR), np.float32)


def scene_vectors(scenes: Sequence[Viewed], whitening: Floats) -> Floats:
    """Unit vectors of the picture and its people together."""
    pictures = np.stack([scene.picture for scene in scenes]) @ whitening
    people = np.stack([scene.people.mean(axis=0) for scene in scenes]) @ whitening
    return unit(np.concatenate([unit(pictures), PERSON_WEIGHT * unit(people)], axis=1))


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + np.float32(1e-9))
    return scaled
