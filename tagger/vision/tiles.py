"""SigLIP, our detector and our finder on a picture, or on one tile of a panorama."""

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
    """The detector's."""
    finder: Predictions
    tokens: Floats
    hosts: NDArray[np.int64]
    """For each patch, the merged token that holds it."""
    moments: Floats
    """An early layer's mean and gradients. Unlike an embedding, they tell which way is up."""

    @property
    def region(self) -> Box:
        return self.predictions.view.region


def analyse_tile(session: InferenceSession, pixels: Pixels, view: View) -> Tile:
    inputs = {"pixels": view.cut(pixels)[None], "cues": _CUES}
    [detected], [found], tokens, hosts, [moments] = session.run(
        ["detector", "finder", "tokens", "hosts", "moments"], inputs
    )
    return Tile(Predictions(view, detected), Predictions(view, found), tokens, hosts, moments)


def embed(pooling: InferenceSession, tile: Tile, box: Box) -> Floats:
    """A unit vector, from the tokens in the box alone."""
    sizes = np.bincount(tile.hosts, tile.predictions.view.coverage(box), tile.tokens.shape[1])
    inputs = {"tokens": tile.tokens, "sizes": sizes.astype(np.float32)[None, None] + 1e-12}
    return unit(pooling.run(None, inputs)[0][0])
