"""Fits the encoder: each block of features is standardised and cut down to its main axes."""

import numpy as np
from sklearn.decomposition import PCA

from tagger.actions.features import BLOCKS, HAS_CROP
from tagger.actions.matcher import matcher, without
from tagger.actions.network import Encoder, standardised
from tagger.actions.rbm import Array
from tagger.training.fitting.recipe import Recipe

MOST_PEOPLE = 12_000
"""More do not move the axes."""


def fit_encoder(features: Array, recipe: Recipe, random: np.random.Generator) -> Encoder:
    features = features[random.permutation(len(features))[:MOST_PEOPLE]]
    cropped = features[features[:, HAS_CROP] > 0]
    cropped = (
        cropped if len(cropped) else features
    )  # Verdicts may all be on people in the background.
    mean, scale = cropped.mean(axis=0), cropped.std(axis=0) + 0.05
    scale[: BLOCKS["person"].stop] = 0.03  # Embeddings are unit vectors.
    # Scaling each kind of object alike keeps a rare one from being shouted.
    scale[BLOCKS["objects"]] = 1
    rows = standardised(features, mean, scale)
    axes = {}
    for name, share in recipe.shares.items():
        block = rows[:, BLOCKS[name]]
        if name in ("picture", "person"):  # Some sources compress harder, which must be no clue.
            block = without(block, matcher().compression)
        with np.errstate(invalid="ignore"):  # In a small set, a whole block may never vary.
            pca = PCA(min(share.units, *block.shape), svd_solver="covariance_eigh").fit(block)
        variance = pca.explained_variance_ + 1e-6
        gain = (variance + 0.01 * variance[0]) ** (-recipe.whitening / 2)
        gain *= share.length / np.sqrt(variance @ gain**2 + 0.1 * gain[0] ** 2)
        axes[name] = (pca.components_.T * gain).astype(np.float32)
    return Encoder(mean, scale, axes)
