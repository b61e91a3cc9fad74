"""SigLIP B/16's picture half (Zhai et al. 2023): pixels to one embedding, the picture's gist."""

import numpy as np

from tagger.vision.graphs.builder import Graph, Weights, affine
from tagger.vision.graphs.normalisation import CENTRED
from tagger.vision.graphs.transformer import EPSILON, Block, apply_block, embed_patches

PREFIX = "vision_model."
LAYERS = 12
HEADS = 12


def siglip(graph: Graph, weights: Weights) -> None:
    """Takes 224 px squares only: it keeps notes in a few fixed tokens, and fails on other grids."""
    patches, _ = embed_patches(graph, affine(weights, "embeddings.patch_embedding"), CENTRED)
    x = graph.op("Add", patches, weights["embeddings.position_embedding.weight"])
    for layer in range(LAYERS):
        x = apply_block(graph, f"siglip.{layer}", x, _block(weights, f"encoder.layers.{layer}"))
    x = graph.norm(x, affine(weights, "post_layernorm"), EPSILON)

    matrices, biases = (
        np.split(weights[f"head.attention.in_proj_{k}"], 3) for k in ("weight", "bias")
    )
    query, key, value = zip(matrices, biases, strict=True)
    probe = graph.op("Identity", weights["head.probe"] @ query[0].T + query[1])
    keys, values = (graph.linear(x, layer) for layer in (key, value))
    pooled = graph.attention(probe, keys, values, HEADS)
    x = graph.float_linear(pooled, affine(weights, "head.attention.out_proj"))
    hidden = graph.norm(x, affine(weights, "head.layernorm"), EPSILON)
    hidden = graph.op("Gelu", graph.linear(hidden, affine(weights, "head.mlp.fc1")))
    graph.output("gist", graph.op("Add", x, graph.linear(hidden, affine(weights, "head.mlp.fc2"))))


def _block(weights: Weights, name: str) -> Block:
    return Block(
        affine(weights, f"{name}.layer_norm1"),
        affine(weights, *(f"{name}.self_attn.{role}_proj" for role in "qkv")),
        affine(weights, f"{name}.self_attn.out_proj"),
        affine(weights, f"{name}.layer_norm2"),
        affine(weights, f"{name}.mlp.fc1"),
        affine(weights, f"{name}.mlp.fc2"),
    )
