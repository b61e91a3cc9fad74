"""DINOv2 and our pose head on one person's crop: their joints, small objects and features."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from tagger.scene import CropFeatures, Object
from tagger.vision.embeddings import quantised
from tagger.vision.predictions import Predictions
from tagger.vision.views import CROP_GRIDS, Floats, Grid, Pixels, View, centres

WRISTS, ELBOWS, FACE = slice(9, 11), slice(7, 9), slice(0, 3)
STEPS = 28


@dataclass(frozen=True, slots=True)
class Crop:
    predictions: Predictions
    subject: Object
    joints: Floats
    features: CropFeatures


def analyse_crop(session: InferenceSession, pixels: Pixels, view: View) -> Crop:
    inputs = dinov2_inputs(pixels, view) | {"cues": view.cues()}
    [tokens], [channels] = session.run(["tokens", "pose"], inputs)
    predictions = Predictions(view, channels)
    subject, joints = predictions.subject(), predictions.joints()
    points = view.inward(joints[:, :2])
    hands = points[WRISTS] + 0.35 * (points[WRISTS] - points[ELBOWS])
    regions = (
        view.coverage(subject.box),
        _around(view, hands, joints[WRISTS, 2]),
        _around(view, points[FACE], joints[FACE, 2]),
    )
    pooled = tokens[0], *(weights @ tokens[1:] for weights in regions)
    return Crop(predictions, subject, joints, CropFeatures(*(quantised(x, STEPS) for x in pooled)))


def dinov2_inputs(
    pixels: Pixels, view: View, grids: tuple[Grid, ...] = CROP_GRIDS
) -> dict[str, NDArray[np.generic]]:
    """The graph holds one table of positions, grid after grid."""
    start = sum(rows * columns for rows, columns in grids[: grids.index(view.grid)])
    positions = np.arange(start, start + view.grid[0] * view.grid[1], dtype=np.int64)
    return {"pixels": view.cut(pixels)[None], "positions": positions}


def _around(view: View, points: Floats, scores: Floats) -> Floats:
    distances = ((centres(view.grid)[:, None] - points) ** 2).sum(axis=2)
    weights: Floats = np.exp(-distances / 1.6) @ scores
    return weights
