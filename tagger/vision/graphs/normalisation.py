"""Lets a network take raw pixels, by moving their normalisation into its first layer."""

import numpy as np

from tagger.vision.graphs.builder import Affine

Normalisation = tuple[tuple[float, float, float], tuple[float, float, float]]
"""The mean and deviation of each colour, on a scale of 0 to 1."""

IMAGENET: Normalisation = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CENTRED: Normalisation = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))


def fold_normalisation(layer: Affine, normalisation: Normalisation, offset: int = 0) -> Affine:
    """The convolution that gives the same result for pixels of 0 to 255, less the offset."""
    mean, deviation = (np.float32(255) * np.array(x, np.float32) for x in normalisation)
    kernel = layer[0] / deviation[:, None, None]
    return kernel, layer[1] + (kernel * (offset - mean)[:, None, None]).sum(axis=(1, 2, 3))
