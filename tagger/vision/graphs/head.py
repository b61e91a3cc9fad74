"""Our head on a frozen network's tokens. The detector, finder and pose head have this shape."""

from dataclasses import fields

import numpy as np

from tagger.vision.graphs.builder import Graph, Weights, affine
from tagger.vision.graphs.transformer import EPSILON, Block, apply_block

WIDTH = 192


def head(graph: Graph, name: str, weights: Weights, taps: str, grid: str, cues: str) -> str:
    """The predictions are the output of this name. Gives the tokens that they are read from."""
    weights = {key: each.astype(np.float32) for key, each in weights.items()}
    x = graph.op(
        "Add",
        graph.smooth_linear(f"{name}.taps", taps, affine(weights, "taps")),
        graph.float_linear(cues, affine(weights, "cues")),
    )
    planar = graph.op("Concat", [1, WIDTH], grid, axis=0)
    for index in range(sum(key.endswith("neighbours.bias") for key in weights)):
        planes = graph.op("Reshape", graph.op("Transpose", x, perm=[0, 2, 1]), planar)
        kernel = affine(weights, f"blocks.{index}.neighbours")
        planes = graph.op("Conv", planes, *kernel, group=WIDTH, pads=[1] * 4)
        mixed = graph.op("Transpose", graph.op("Reshape", planes, [1, WIDTH, -1]), perm=[0, 2, 1])
        block = Block(*(affine(weights, f"blocks.{index}.{it.name}") for it in fields(Block)))
        x = apply_block(graph, f"{name}.{index}", graph.op("Add", x, mixed), block)
    x = graph.norm(x, affine(weights, "norm"), EPSILON)
    graph.output(name, graph.float_linear(x, affine(weights, "predictions")))
    return x
