"""Scenes as the vectors that teaching compares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagger.actions.describe import PICTURE, person_tokens, picture_tokens, unit
from tagger.actions.features import GIST, TOKEN, Floats, gist_of
from tagger.scene import Scene

PERSON_WEIGHT = 0.6
# In mean variances. Without it, whitening would blow up the directions that hold only noise.
WHITENING_FLOOR = 2.5
# A small library says little of how pictures vary, so it is pooled with this many of no pattern.
PRIOR_PICTURES = 300
GIST_AXES = 128
GIST_RIDGE = 0.5
# With fewer, gists weigh less in proportion.
ENOUGH_GISTS = 400


@dataclass(frozen=True, slots=True)
class Space:
    """Where distance tells a library's activities apart.

    Gists tell them apart best, but only some pictures have one. So those pictures show how to
    predict a gist from the tokens, which all have.
    """

    whitening: Floats
    to_gist: Floats
    gist_mean: Floats
    gist_axes: Floats
    gist_weight: float

    def vectors(self, scenes: Sequence[Scene]) -> Floats:
        """Unit vectors of the picture, its people and its gist together. Of the tokens, only the
        class tokens count: the pooled ones were found to add nothing."""
        pictures = unit(picture_tokens([it.appearance for it in scenes]) @ self.whitening)
        people = unit(np.stack([person_tokens(it).mean(axis=0) for it in scenes]) @ self.whitening)
        people *= PERSON_WEIGHT
        taken = np.stack([self.gist_mean if it is None else it for it in map(gist_of, scenes)])
        gists = unit((pictures + people) @ self.to_gist)
        gists += unit((taken - self.gist_mean) @ self.gist_axes)
        return unit(
            np.hstack([unit(np.hstack([pictures, people])), self.gist_weight * unit(gists)])
        )


def space_for(appearances: Sequence[bytes]) -> Space:
    """From a sample of the library, however small."""
    pictures = picture_tokens(appearances)
    whitening = _whitening(pictures)
    joined = b"".join(it[PICTURE.stop :] for it in appearances)
    gists = unit(np.frombuffer(joined, np.int8).reshape(-1, GIST).astype(np.float32))
    mean = gists.sum(axis=0) / max(len(gists), 1)
    axes = _whitening(unit(gists - mean))[:, -GIST_AXES:]
    tokens = unit(pictures[[len(it) > PICTURE.stop for it in appearances]] @ whitening)
    spread = tokens.T @ tokens + GIST_RIDGE * np.eye(TOKEN, dtype=np.float32)
    to_gist = np.linalg.solve(spread, tokens.T @ unit((gists - mean) @ axes))
    return Space(whitening, to_gist, mean, axes, min(1, len(gists) / ENOUGH_GISTS))


def _whitening(rows: Floats) -> Floats:
    """Plays down what they vary in most, such as indoors against outdoors. Those axes come last."""
    size = rows.shape[1]
    spread = rows.T @ rows + np.eye(size, dtype=np.float32) * PRIOR_PICTURES / size
    variances, axes = np.linalg.eigh(spread * size / spread.trace())
    return np.asarray(axes / np.sqrt(variances + WHITENING_FLOOR), np.float32)
