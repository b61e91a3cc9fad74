"""Captions as embeddings in the pictures' space, by SigLIP's text half."""

import string
from functools import cache

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from tagger.base.errors import UsageError
from tagger.vision.embeddings import Floats, unit
from tagger.vision.networks import TOKENIZER_FILE, TextNetwork

LENGTH = 64
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class TextEncoder:
    def __init__(self, network: TextNetwork) -> None:
        from tagger.vision.session import open_session  # ONNX Runtime, which tokens do not need

        self._session = open_session(network.graph, brief=True)

    def embed(self, caption: str) -> Floats:
        """A unit vector."""
        return unit(self._session.run(None, {"tokens": tokens(caption)})[0].ravel())


def tokens(caption: str) -> NDArray[np.int64]:
    """(1, LENGTH), as SigLIP was trained: lower case, no punctuation, and padded with end marks."""
    tokenizer = _tokenizer()
    ids = tokenizer.encode(caption.lower().translate(_NO_PUNCTUATION))
    if len(ids) >= LENGTH:
        raise UsageError("That phrase is too long. Say it in 40 words or fewer.")
    return np.array([ids + [tokenizer.eos_id()] * (LENGTH - len(ids))], np.int64)


def count_pieces(word: str) -> int:
    return len(_tokenizer().encode(word))


@cache
def _tokenizer() -> SentencePieceProcessor:
    return SentencePieceProcessor(model_proto=TOKENIZER_FILE.read_bytes())
