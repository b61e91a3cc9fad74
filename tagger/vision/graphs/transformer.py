"""What DINOv2 and SigLIP share: patches in, through blocks of attention."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import onnx

from tagger.vision.graphs.builder import Affine, Array, Graph, scaled

Normalisation = tuple[tuple[float, float, float], tuple[float, float, float]]
"""The mean and deviation of each colour, on a scale of 0 to 1."""

IMAGENET: Normalisation = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CENTRED: Normalisation = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
EPSILON = 1e-6
HEAD_WIDTH = 64


@dataclass(frozen=True)
class Block:
    attention_norm: Affine
    query_key_value: Affine
    attention_out: Affine
    mlp_norm: Affine
    mlp_in: Affine
    mlp_out: Affine


def embed_patches(graph: Graph, layer: Affine, normalisation: Normalisation) -> tuple[str, str]:
    """Declares the input, uint8 pixels (1, H, W, 3). Gives (1, tokens, width) and their grid."""
    # The pixels' normalisation is folded into the layer.
    mean, deviation = np.array(normalisation, np.float32)[..., None, None] * 255
    kernel = layer[0] / deviation
    bias = layer[1] - (kernel * mean).sum(axis=(1, 2, 3))
    width, _, side, _ = kernel.shape
    pixels = graph.input("pixels", np.uint8, [1, "height", "width", 3])
    rows_and_columns = graph.op("Div", graph.op("Shape", pixels, start=1, end=3), [side])
    rows, columns = graph.ops("Split", rows_and_columns, outputs=2, num_outputs=2)
    split = graph.op("Concat", rows, [side], columns, [side * 3], axis=0)
    patches = graph.op("Transpose", graph.op("Reshape", pixels, split), perm=[0, 2, 1, 3])
    patches = graph.op("Reshape", patches, [1, -1, side * side * 3])
    flat = kernel.transpose(0, 2, 3, 1).reshape(width, -1)
    patches = graph.op("Cast", patches, to=onnx.TensorProto.FLOAT)
    return graph.float_linear(patches, (flat, bias)), rows_and_columns


def resample_positions(table: Array, grid: tuple[int, int]) -> Array:
    """A square table of position embeddings, (tokens, width), stretched over another grid."""
    side = math.isqrt(len(table))
    # In single precision, OpenCV's result would depend on the processor.
    planes = table.T.reshape(-1, side, side).astype(np.float64)
    stretched = [cv2.resize(plane, grid[::-1], interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.stack(stretched).reshape(len(planes), -1).T.astype(np.float32)


def plain_norm(graph: Graph, x: str, width: int) -> str:
    return graph.norm(x, (np.ones(width, np.float32), np.zeros(width, np.float32)), EPSILON)


def apply_block(graph: Graph, name: str, x: str, block: Block) -> str:
    return apply_mlp(graph, name, apply_attention(graph, name, x, block), block)


def apply_attention(graph: Graph, name: str, x: str, block: Block, sizes: str | None = None) -> str:
    """sizes: for merged tokens, how many each counts as."""
    out_weight, out_bias = block.attention_out
    width = len(out_bias)
    # Attention is linear in its values, so their smoothing folds into the layer that makes them.
    spread = graph.spread(f"{name}.mixed", out_weight)
    factors = np.concatenate([np.full(width, HEAD_WIDTH**-0.5), np.ones(width), 1 / spread])
    layer = scaled(block.query_key_value, factors.astype(np.float32))
    roles = graph.norm_linear(f"{name}.attention", x, block.attention_norm, EPSILON, layer)
    roles = graph.op("Reshape", roles, [-1, 3 * width // HEAD_WIDTH, HEAD_WIDTH])
    roles = graph.op("Transpose", roles, perm=[1, 0, 2])
    query, key, value = graph.ops("Split", roles, outputs=3, num_outputs=3)
    logits = graph.op("MatMul", query, graph.op("Transpose", key, perm=[0, 2, 1]))
    if sizes:
        logits = graph.op("Add", logits, graph.op("Log", sizes))
    mixed = graph.attend(logits, value)
    mixed = graph.op("Reshape", graph.op("Transpose", mixed, perm=[1, 0, 2]), [1, -1, width])
    graph.probes[f"{name}.mixed"] = mixed
    return graph.op("Add", x, graph.linear(mixed, (out_weight * spread, out_bias)))


def apply_mlp(graph: Graph, name: str, x: str, block: Block) -> str:
    hidden = graph.norm_linear(f"{name}.mlp", x, block.mlp_norm, EPSILON, block.mlp_in)
    hidden = graph.op("Gelu", hidden)
    return graph.op("Add", x, graph.smooth_linear(f"{name}.hidden", hidden, block.mlp_out))
