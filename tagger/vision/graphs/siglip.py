"""SigLIP B/16's picture half (Zhai et al. 2023): pixels to one embedding, the picture's gist."""

import numpy as np

from tagger.vision.graphs.builder import Graph, Weights, affine
from tagger.vision.graphs.merging import merge_alike
from tagger.vision.graphs.normalisation import CENTRED
from tagger.vision.graphs.transformer import (
    EPSILON,
    HEAD_WIDTH,
    Block,
    apply_attention,
    apply_mlp,
    embed_patches,
)

PREFIX = "vision_model."
LAYERS = 12
HEADS = 12
MERGES = {6: 35, 8: 35, 10: 30}
"""The percentage of its tokens that a layer merges away."""


def siglip(graph: Graph, weights: Weights) -> None:
    """Takes 224 px squares only: it keeps notes in a few fixed tokens, and fails on other grids."""
    patches, _ = embed_patches(graph, affine(weights, "embeddings.patch_embedding"), CENTRED)
    x = graph.op("Add", patches, weights["embeddings.position_embedding.weight"])
    sizes = None
    for layer in range(LAYERS):
        name, block = f"siglip.{layer}", _block(weights, f"encoder.layers.{layer}")
        x, keys = apply_attention(graph, name, x, block, sizes)
        if layer in MERGES:
            traits = graph.op("Transpose", graph.op("ReduceMean", keys, [0], keepdims=0))
            x, sizes = merge_alike(graph, x, traits, sizes, MERGES[layer])
        x = apply_mlp(graph, name, x, block)
    x = _pooled(graph, weights, graph.norm(x, affine(weights, "post_layernorm"), EPSILON), sizes)
    hidden = graph.norm(x, affine(weights, "head.layernorm"), EPSILON)
    hidden = graph.op("Gelu", graph.linear(hidden, affine(weights, "head.mlp.fc1")))
    graph.output("gist", graph.op("Add", x, graph.linear(hidden, affine(weights, "head.mlp.fc2"))))


def _pooled(graph: Graph, weights: Weights, x: str, sizes: str | None) -> str:
    """Attention with one fixed query, so that neither keys nor values need making."""
    (to_query, to_key, to_value), (query_bias, _, value_bias) = (
        np.split(weights[f"head.attention.in_proj_{kind}"], 3) for kind in ("weight", "bias")
    )
    query = (to_query @ weights["head.probe"].ravel() + query_bias) * HEAD_WIDTH**-0.5
    seeks = (query[:, None] * to_key).reshape(HEADS, HEAD_WIDTH, -1).sum(axis=1)
    logits = graph.op("Transpose", graph.op("MatMul", x, seeks.T), perm=[0, 2, 1])
    if sizes:
        logits = graph.op("Add", logits, graph.op("Log", sizes))
    means = graph.op("Reshape", graph.op("MatMul", graph.op("Softmax", logits), x), [HEADS, 1, -1])
    values = graph.op("MatMul", means, to_value.reshape(HEADS, HEAD_WIDTH, -1).transpose(0, 2, 1))
    values = graph.op("Add", graph.op("Reshape", values, [1, 1, -1]), value_bias)
    return graph.float_linear(values, affine(weights, "head.attention.out_proj"))


def _block(weights: Weights, name: str) -> Block:
    return Block(
        affine(weights, f"{name}.layer_norm1"),
        affine(weights, *(f"{name}.self_attn.{role}_proj" for role in "qkv")),
        affine(weights, f"{name}.self_attn.out_proj"),
        affine(weights, f"{name}.layer_norm2"),
        affine(weights, f"{name}.mlp.fc1"),
        affine(weights, f"{name}.mlp.fc2"),
    )
