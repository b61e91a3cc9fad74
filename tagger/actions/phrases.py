"""Phrases as embeddings in the pictures' space."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tagger.actions.fitted import fitted
from tagger.actions.matcher import matcher
from tagger.actions.vocabulary import vocabulary
from tagger.actions.wording import wording, words_of
from tagger.base.atomic import replacing
from tagger.base.errors import UsageError
from tagger.base.paths import cache_folder
from tagger.scene import EMBEDDING_SIZE
from tagger.vision.embeddings import Floats
from tagger.vision.prepare import prepare_text_network
from tagger.vision.version import EMBEDDING_VERSION

if TYPE_CHECKING:
    from tagger.vision.networks import TextNetwork
    from tagger.vision.text import TextEncoder

CAPTION = "a photo with {}"
"""SigLIP learnt from captions. Of those tried, this suits nouns, scenes and verbs best."""
SAME_PHOTOS = 0.75
"""Two phrases mean the same if their scores of typical pictures correlate this well."""


def embed_phrase(
    text: str, weights: Path | None = None, report: Callable[[str], None] = lambda message: None
) -> Floats:
    """A unit vector. Only a phrase that was never seen before needs the text network."""
    if not (plain := plain_phrase(text)):
        raise UsageError(f"{text!r} has no words to search for.")
    if (shipped := fitted().get(f"phrase.{plain}")) is not None:
        return shipped
    name = hashlib.sha256(CAPTION.format(plain).encode()).hexdigest()[:32]
    path = cache_folder() / f"phrases-siglip{EMBEDDING_VERSION}" / name
    with suppress(OSError, ValueError):
        return np.frombuffer(path.read_bytes(), np.float32).reshape(EMBEDDING_SIZE)
    vector = encode_phrase(plain, prepare_text_network(weights, report))
    with suppress(OSError):  # A search works on a full disk too.
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(vector.tobytes())
    return vector


def plain_phrase(text: str) -> str:
    return " ".join(words_of(text))


def encode_phrase(text: str, network: "TextNetwork") -> Floats:
    return _encoder(network).embed(CAPTION.format(wording(text)))


def embed_actions(names: Collection[str]) -> Floats:
    """(actions, EMBEDDING_SIZE). These are shipped, so a scan needs no text network."""
    return np.stack([embed_phrase(action_phrase(name)) for name in names])


def action_phrase(name: str) -> str:
    """With its subject, since `running` alone is true of a dog too."""
    return f"person {vocabulary()[name].phrase}"


def is_about_people(text: str) -> bool:
    """Whether the phrase names a person, or something that a person does."""
    return bool(embed_phrase(text) @ fitted()["people.weights"] + fitted()["people.bias"][0] > 0)


def nearest_action(text: str, known: Collection[str]) -> str | None:
    """The built-in action that means about the same: it would find the same photos."""
    names = [name for name in vocabulary() if name in known]
    likeness = matcher().likeness(embed_phrase(text), embed_actions(names))
    return names[int(likeness.argmax())] if likeness.max() > SAME_PHOTOS else None


@lru_cache(1)
def _encoder(network: "TextNetwork") -> "TextEncoder":
    from tagger.vision.text import TextEncoder  # ONNX Runtime, which a known phrase can do without

    return TextEncoder(network)
