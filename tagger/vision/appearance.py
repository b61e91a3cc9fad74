"""Appearance: DINOv2's tokens, pooled where they matter and rounded to int8."""

import numpy as np

from tagger.geometry import Box
from tagger.vision.look import Look
from tagger.vision.views import Floats, centres

WRISTS, ELBOWS, FACE = slice(9, 11), slice(7, 9), slice(0, 3)


def picture_appearance(look: Look) -> bytes:
    """The class token, and the mean of the others."""
    return _packed(look.summary, look.tokens.mean(axis=0))


def distant_appearance(picture: Look, person: Box) -> bytes:
    """The whole picture's tokens that lie on the person."""
    return _packed(_inside(picture, person))


def close_appearance(look: Look, person: Box, joints: Floats) -> bytes:
    """From the person's crop: its class token, the body, the hands and the face."""
    points = look.view.inward(joints[:, :2])
    hands = points[WRISTS] + 0.35 * (points[WRISTS] - points[ELBOWS])
    return _packed(
        look.summary,
        _inside(look, person),
        _around(look, hands, joints[WRISTS, 2]),
        _around(look, points[FACE], joints[FACE, 2]),
    )


def gist_appearance(embedding: Floats) -> bytes:
    """SigLIP's embedding. A few of its numbers are large, so its steps are coarser."""
    return _packed(embedding, steps=9)


def _inside(look: Look, box: Box) -> Floats:
    corners = look.view.inward(np.array(box, np.float32))
    middles = centres(look.view.grid)
    covered = np.minimum(corners[2:], middles + 0.5) - np.maximum(corners[:2], middles - 0.5)
    return np.maximum(covered, 0).prod(axis=1) @ look.tokens  # type: ignore[no-any-return]


def _around(look: Look, points: Floats, scores: Floats) -> Floats:
    distances = ((centres(look.view.grid)[:, None] - points) ** 2).sum(axis=2)
    return np.exp(-distances / 1.6) @ scores @ look.tokens  # type: ignore[no-any-return]


def _packed(*vectors: Floats, steps: int = 28) -> bytes:
    """steps: how many of int8's make up a vector's root mean square."""
    rows = np.stack(vectors)
    rows = rows * steps / (np.sqrt((rows**2).mean(axis=1, keepdims=True)) + 1e-12)
    return bytes(np.rint(rows).clip(-127, 127).astype(np.int8))
