"""Features as they are stored, in int8, and as they are compared, as unit vectors."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tagger.scene import EMBEDDING_SIZE

Floats = NDArray[np.float32]  # Not that of `views`, since a search should not wait for OpenCV.


def quantised(vector: Floats, steps: int = 9) -> bytes:
    """steps: how many of int8's make up its root mean square. SigLIP has a few large numbers."""
    scaled = vector * steps / (np.sqrt((vector**2).mean()) + 1e-12)
    return bytes(np.rint(scaled).clip(-127, 127).astype(np.int8))


def vectors(embeddings: Iterable[bytes | None]) -> Floats:
    """(embeddings, EMBEDDING_SIZE) unit vectors. A missing embedding gives zeros."""
    joined = b"".join(each or bytes(EMBEDDING_SIZE) for each in embeddings)
    return unit(np.frombuffer(joined, np.int8).reshape(-1, EMBEDDING_SIZE).astype(np.float32))


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9), np.float32)
