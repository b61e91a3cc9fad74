"""People as vectors that are close where they are posed and occupied alike."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from tagger.actions.features import BLOCKS, SEEN_CLOSELY, TOKEN, Floats, person_features
from tagger.scene import Scene
from tagger.shipped import MODELS

PICTURE = slice(0, 2 * TOKEN)
PERSON = slice(PICTURE.stop, PICTURE.stop + 2 * TOKEN)
POSE = slice(PERSON.stop, PERSON.stop + BLOCKS["layout"].stop - BLOCKS["layout"].start)
SHARES = ((PICTURE, 0.4), (PERSON, 0.52), (POSE, 0.08))
"""What each adds to a dot product."""
CODE_SIZE = 64
BASIS_FILE = "basis.safetensors"


@cache
def _basis() -> dict[str, Floats]:
    """The mean of `uncentred` over many people, and the main axes of their descriptions."""
    tensors = load_file(MODELS / "vision" / BASIS_FILE)
    return {name: each.astype(np.float32) for name, each in tensors.items()}


def describe(scene: Scene) -> Floats:
    """(people, D) unit vectors."""
    return centred(uncentred(person_features(scene)), _basis()["mean"])


def describe_pictures(appearances: Sequence[bytes]) -> Floats:
    """Unit vectors along the `PICTURE` part of a description, from each `Scene.appearance`."""
    joined = b"".join(each[PICTURE] for each in appearances)
    rows = np.frombuffer(joined, np.int8).reshape(len(appearances), PICTURE.stop)
    return _unit(rows - _basis()["mean"][PICTURE])


def like_codes(scene: Scene) -> list[bytes]:
    """For each person, int8 numbers whose dot product with another's tells how alike they are."""
    codes = _unit(describe(scene) @ _basis()["axes"]) * 127
    return [code.tobytes() for code in np.rint(codes).astype(np.int8)]


def uncentred(features: Floats) -> Floats:
    close = features[:, BLOCKS["close"]][:, : 2 * TOKEN]
    # Without a crop, the picture's class token and its tokens on the person stand in.
    distant = np.concatenate([features[:, :TOKEN], features[:, BLOCKS["distant"]]], axis=1)
    person = np.where(features[:, SEEN_CLOSELY, None] > 0, close, distant)
    pose = np.tanh(features[:, BLOCKS["layout"]] * np.tile([1, *[0.01] * 4, 0.5], 15))
    return np.concatenate([features[:, BLOCKS["picture"]], person, pose], axis=1, dtype=np.float32)


def centred(rows: Floats, mean: Floats) -> Floats:
    rows = rows - mean
    return np.concatenate([_unit(rows[:, part]) * share**0.5 for part, share in SHARES], axis=1)


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
    return unit
