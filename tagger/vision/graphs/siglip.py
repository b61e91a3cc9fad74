"""SigLIP B/16's picture half (Zhai et al. 2023): pixels to tokens, and tokens to embeddings."""

import math

import numpy as np

from tagger.scene import EMBEDDING_SIZE
from tagger.vision.graphs.builder import Graph, Weights, affine
from tagger.vision.graphs.merging import merge_alike
from tagger.vision.graphs.transformer import (
    CENTRED,
    EPSILON,
    HEAD_WIDTH,
    Block,
    apply_attention,
    apply_mlp,
    embed_patches,
    plain_norm,
)
from tagger.vision.views import PICTURE_GRID, centres

PREFIX = "vision_model."
WIDTH = EMBEDDING_SIZE
HEADS = 12
TAPS = (6, 8, 12)
"""The layers that our detector reads: the earlier know where, the later what."""
EARLY_TAPS = (3, 6)
"""Those that our finder reads. No tokens have been merged yet, so two like faces are still two."""
MERGES = {6: 40, 8: 25, 10: 25}
"""The percentage of its tokens that a layer merges away."""


def siglip(graph: Graph, weights: Weights) -> tuple[str, str, str]:
    """Gives each patch's tapped tokens, (1, patches, 3 x WIDTH), their grid, and the early taps.

    The outputs are the last layer's merged `tokens`, the `hosts` (each patch's token), and the
    `moments` of the first tap: its mean, and how it changes across and down the picture.
    """
    patches, grid = embed_patches(graph, affine(weights, "embeddings.patch_embedding"), CENTRED)
    x = graph.op("Add", patches, weights["embeddings.position_embedding.weight"])
    hosts, sizes = graph.op("Identity", np.arange(math.prod(PICTURE_GRID))), None
    taps, early = [], []
    for layer in range(TAPS[-1]):
        name, block = f"siglip.{layer}", encoder_block(weights, f"encoder.layers.{layer}")
        x = apply_attention(graph, name, x, block, sizes)
        if layer in MERGES:
            keys = graph.op("Squeeze", graph.norm(x, block.mlp_norm, EPSILON), [0])
            x, sizes, moves = merge_alike(graph, x, keys, sizes, MERGES[layer])
            hosts = graph.op("Gather", moves, hosts)
        x = apply_mlp(graph, name, x, block)
        if layer + 1 in EARLY_TAPS:
            early.append(plain_norm(graph, x, WIDTH))
        if layer + 1 in TAPS:
            taps.append(graph.op("Gather", plain_norm(graph, x, WIDTH), hosts, axis=1))
    graph.output("tokens", graph.norm(x, affine(weights, "post_layernorm"), EPSILON))
    graph.output("hosts", hosts, np.int64)
    places = centres(PICTURE_GRID) / PICTURE_GRID * 2 - 1
    weighting = np.column_stack([np.ones(len(places)), places]).T / len(places)
    graph.output("moments", graph.op("MatMul", weighting, taps[0]))
    return graph.op("Concat", *taps, axis=2), grid, graph.op("Concat", *early, axis=2)


def siglip_pooling(graph: Graph, weights: Weights) -> None:
    """One embedding for each region, given as the number of its patches that each token holds.

    It is attention with one fixed query, so neither keys nor values need making.
    """
    x = graph.input("tokens", np.float32, [1, "tokens", WIDTH])
    sizes = graph.input("sizes", np.float32, ["regions", 1, "tokens"])
    (to_query, to_key, to_value), (query_bias, _, value_bias) = (
        np.split(weights[f"head.attention.in_proj_{kind}"], 3) for kind in ("weight", "bias")
    )
    query = (to_query @ weights["head.probe"].ravel() + query_bias) * HEAD_WIDTH**-0.5
    to_logits = (query[:, None] * to_key).reshape(HEADS, HEAD_WIDTH, -1).sum(axis=1)
    logits = graph.op("Transpose", graph.op("MatMul", x, to_logits.T), perm=[0, 2, 1])
    means = graph.attend(graph.op("Add", logits, graph.op("Log", sizes)), x)
    means = graph.op("Transpose", means, perm=[1, 0, 2])
    values = graph.op("MatMul", means, to_value.reshape(HEADS, HEAD_WIDTH, -1).transpose(0, 2, 1))
    values = graph.op("Reshape", graph.op("Transpose", values, perm=[1, 0, 2]), [-1, WIDTH])
    values = graph.op("Add", values, value_bias)
    x = graph.float_linear(values, affine(weights, "head.attention.out_proj"))
    hidden = graph.norm(x, affine(weights, "head.layernorm"), EPSILON)
    hidden = graph.op("Gelu", graph.linear(hidden, affine(weights, "head.mlp.fc1")))
    hidden = graph.linear(hidden, affine(weights, "head.mlp.fc2"))
    graph.output("embeddings", graph.op("Add", x, hidden))


def encoder_block(weights: Weights, name: str) -> Block:
    return Block(
        affine(weights, f"{name}.layer_norm1"),
        affine(weights, *(f"{name}.self_attn.{role}_proj" for role in "qkv")),
        affine(weights, f"{name}.self_attn.out_proj"),
        affine(weights, f"{name}.layer_norm2"),
        affine(weights, f"{name}.mlp.fc1"),
        affine(weights, f"{name}.mlp.fc2"),
    )
