"""DINOv2-S (Oquab et al. 2023): pixels to tokens."""

import numpy as np

from tagger.scene import CROP_SIZE
from tagger.vision.graphs.builder import Graph, Weights, affine, scaled
from tagger.vision.graphs.transformer import (
    EPSILON,
    IMAGENET,
    Block,
    apply_block,
    embed_patches,
    plain_norm,
    resample_positions,
)
from tagger.vision.views import CROP_GRIDS, Grid

WIDTH = CROP_SIZE
TAPS = (6, 9, 12)
"""The layers that our pose head reads: the earlier know where, the later what."""


def dinov2(graph: Graph, weights: Weights, grids: tuple[Grid, ...] = CROP_GRIDS) -> tuple[str, str]:
    """Gives the tapped patch tokens, (1, tokens, 3 x WIDTH), and their grid.

    The output `tokens` is the last layer's, with the class token first.
    """
    embedding = affine(weights, "embeddings.patch_embeddings.projection")
    patches, grid = embed_patches(graph, embedding, IMAGENET)
    positions = weights["embeddings.position_embeddings"]
    table = np.concatenate([resample_positions(positions[0, 1:], each) for each in grids])
    placed = graph.op("Gather", table, graph.input("positions", np.int64, ["tokens"]))
    class_token = weights["embeddings.cls_token"] + positions[:, :1]
    x = graph.op("Concat", class_token, graph.op("Add", patches, placed), axis=1)
    taps = []
    for layer in range(TAPS[-1]):
        x = apply_block(graph, f"dinov2.{layer}", x, _block(weights, f"encoder.layer.{layer}"))
        if layer + 1 in TAPS:
            taps.append(plain_norm(graph, x, WIDTH))
    graph.output("tokens", graph.norm(x, affine(weights, "layernorm"), EPSILON))
    return graph.op("Slice", graph.op("Concat", *taps, axis=2), [1], [2**31], [1]), grid


def _block(weights: Weights, name: str) -> Block:
    roles = (f"{name}.attention.attention.{role}" for role in ("query", "key", "value"))
    attention_out = affine(weights, f"{name}.attention.output.dense")
    return Block(
        affine(weights, f"{name}.norm1"),
        affine(weights, *roles),
        scaled(attention_out, weights[f"{name}.layer_scale1.lambda1"]),
        affine(weights, f"{name}.norm2"),
        affine(weights, f"{name}.mlp.fc1"),
        scaled(affine(weights, f"{name}.mlp.fc2"), weights[f"{name}.layer_scale2.lambda1"]),
    )
