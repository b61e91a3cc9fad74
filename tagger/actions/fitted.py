"""Every number that depends on the embedding network. `tools.rebuild` fits them all."""

from functools import cache

import numpy as np
from safetensors import safe_open

from tagger.actions.vocabulary import FITTED_FILE
from tagger.base.errors import TaggerError
from tagger.vision.embeddings import Floats
from tagger.vision.version import EMBEDDING_VERSION


@cache
def fitted() -> dict[str, Floats]:
    """By names such as `matcher.centre`, whose first part says what uses them."""
    with safe_open(FITTED_FILE, "np") as file:
        if file.metadata()["embedding"] != EMBEDDING_VERSION:
            raise TaggerError(f"{FITTED_FILE} was fitted to another network. Rebuild it.")
        return {name: file.get_tensor(name).astype(np.float32) for name in list(file.keys())}


def fitted_for(user: str) -> dict[str, Floats]:
    """Those whose names start with this part, without it."""
    prefix = f"{user}."
    return {it.removeprefix(prefix): each for it, each in fitted().items() if it.startswith(prefix)}
