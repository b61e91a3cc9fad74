"""SigLIP and our detector on a picture, or on one tile of a panorama."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from tagger.geometry import Box
from tagger.vision.embeddings import unit
from tagger.vision.predictions import Predictions
from tagger.vision.views import Floats, Pixels, View, picture_view

_CUES = picture_view().cues()


@dataclass(frozen=True, slots=True)
class Tile:
    predictions: Predictions
    tokens: Floats
    hosts: NDArray[np.int64]
    """For each patch, the merged token that holds it."""

    @property
    def region(self) -> Box:
        return self.predictions.view.region


def analyse_tile(session: InferenceSession, pixels: Pixels, view: View) -> Tile:
    inputs = {"pixels": view.cut(pixels)[None], "cues": _CUES}
    [channels], tokens, hosts = session.run(["predictions", "tokens", "hosts"], inputs)
    return Tile(Predictions(view, channels), tokens, hosts)


def embed(pooling: InferenceSession, tile: Tile, boxes: Sequence[Box]) -> Floats:
    """(boxes, EMBEDDING_SIZE) unit vectors, each from the tokens in its box alone."""
    view = tile.predictions.view
    sizes = [np.bincount(tile.hosts, view.coverage(box), tile.tokens.shape[1]) for box in boxes]
    inputs = {"tokens": tile.tokens, "sizes": np.array(sizes, np.float32)[:, None] + 1e-12}
    return unit(pooling.run(None, inputs)[0])
