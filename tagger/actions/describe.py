"""People as vectors that are close where they are posed and occupied alike."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from tagger.actions.features import BLOCKS, SEEN_CLOSELY, TOKEN, Floats, person_features
from tagger.base.paths import MODELS
from tagger.scene import Scene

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


def picture_tokens(appearances: Sequence[bytes]) -> Floats:
    """The class token of each `Scene.appearance`, as a centred unit vector."""
    return _tokens([each[:TOKEN] for each in appearances], PICTURE)


def person_tokens(scene: Scene) -> Floats:
    """The same for each prominent person's crop. The picture stands in where there is none."""
    crops = [it.appearance[TOKEN : 2 * TOKEN] for it in scene.people if len(it.appearance) > TOKEN]
    return _tokens(crops or [scene.appearance[:TOKEN]], PERSON)


def _tokens(packed: Sequence[bytes], part: slice) -> Floats:
    rows = np.frombuffer(b"".join(packed), np.int8).reshape(-1, TOKEN)
    return unit(rows - _basis()["mean"][part][:TOKEN])


def like_codes(scene: Scene) -> list[bytes]:
    """For each person, int8 numbers whose dot product with another's tells how alike they are."""
    codes = unit(describe(scene) @ _basis()["axes"]) * 127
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
    return np.concatenate([unit(rows[:, part]) * share**0.5 for part, share in SHARES], axis=1)


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9), np.float32)
