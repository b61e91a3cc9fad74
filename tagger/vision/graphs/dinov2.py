"""DINOv2-S (Oquab et al. 2023): pixels to tokens."""

import numpy as np

from tagger.vision.graphs.builder import Graph, Weights, affine, scaled
from tagger.vision.graphs.normalisation import IMAGENET
from tagger.vision.graphs.transformer import (
    EPSILON,
    Block,
    apply_block,
    embed_patches,
    resample_positions,
)
from tagger.vision.views import GRIDS

WIDTH = 384
TAPS = (6, 9, 12)
"""The layers that our head reads: the earlier know where, the later what."""


def dinov2(graph: Graph, weights: Weights) -> tuple[str, str]:
    """Gives the tapped patch tokens, (1, tokens, 3 x WIDTH), and their grid.

    The output `tokens` is the last layer's, with the class token first.
    """
    embedding = affine(weights, "embeddings.patch_embeddings.projection")
    patches, grid = embed_patches(graph, embedding, IMAGENET)
    positions = weights["embeddings.position_embeddings"]
    table = np.concatenate([resample_positions(positions[0, 1:], each) for each in GRIDS])
    placed = graph.op("Gather", table, graph.input("positions", np.int64, ["tokens"]))
    class_token = weights["embeddings.cls_token"] + positions[:, :1]
    x = graph.op("Concat", class_token, graph.op("Add", patches, placed), axis=1)
    plain = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    taps = []
    for layer in range(TAPS[-1]):
        x = apply_block(graph, f"dinov2.{layer}", x, _block(weights, f"encoder.layer.{layer}"))
        if layer + 1 in TAPS:
            taps.append(graph.norm(x, plain, EPSILON))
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
