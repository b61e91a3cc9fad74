"""People as short codes that are close where they are posed and occupied alike."""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from tagger.actions.features import BLOCKS, Floats, person_features
from tagger.base.paths import MODELS
from tagger.scene import Scene
from tagger.vision.embeddings import unit

SHARES = {"picture": 0.35, "person": 0.57, "layout": 0.08}
"""What each block of features adds to a dot product."""
CODE_SIZE = 64
BASIS_FILE = MODELS / "vision" / "basis.safetensors"


def like_codes(scene: Scene) -> list[bytes]:
    """For each person, int8 numbers whose dot product with another's tells how alike they are."""
    basis = _basis()
    codes = unit(weighted(squashed(person_features(scene)) - basis["mean"]) @ basis["axes"]) * 127
    return [code.tobytes() for code in np.rint(codes).astype(np.int8)]


def squashed(features: Floats) -> Floats:
    """With the layout bounded, since a wrongly placed head scales it without limit."""
    rows = features.copy()
    rows[:, BLOCKS["layout"]] = np.tanh(rows[:, BLOCKS["layout"]] * ([1, *[0.01] * 4, 0.5] * 15))
    return rows


def weighted(centred: Floats) -> Floats:
    return np.hstack([unit(centred[:, BLOCKS[name]]) * it**0.5 for name, it in SHARES.items()])


@cache
def _basis() -> dict[str, Floats]:
    """The `mean` of many people's features, and the main `axes` of their weighted ones."""
    return {name: each.astype(np.float32) for name, each in load_file(BASIS_FILE).items()}
