"""Our head on a frozen network's tokens. The detector and the pose head are both of this shape."""

from dataclasses import fields

import numpy as np

from tagger.vision.graphs.builder import Graph, Weights, affine
from tagger.vision.graphs.transformer import EPSILON, Block, apply_block
from tagger.vision.views import CUES

WIDTH = 192
BLOCKS = 4


def head(graph: Graph, name: str, weights: Weights, taps: str, grid: str) -> None:
    weights = {key: each.astype(np.float32) for key, each in weights.items()}
    cues = graph.input("cues", np.float32, ["tokens", CUES])
    x = graph.op(
        "Add",
        graph.smooth_linear(f"{name}.taps", taps, affine(weights, "taps")),
        graph.float_linear(cues, affine(weights, "cues")),
    )
    planar = graph.op("Concat", [1, WIDTH], grid, axis=0)
    for index in range(BLOCKS):
        planes = graph.op("Reshape", graph.op("Transpose", x, perm=[0, 2, 1]), planar)
        kernel = affine(weights, f"blocks.{index}.neighbours")
        planes = graph.op("Conv", planes, *kernel, group=WIDTH, pads=[1] * 4)
        mixed = graph.op("Transpose", graph.op("Reshape", planes, [1, WIDTH, -1]), perm=[0, 2, 1])
        block = Block(*(affine(weights, f"blocks.{index}.{it.name}") for it in fields(Block)))
        x = apply_block(graph, f"{name}.{index}", graph.op("Add", x, mixed), block)
    x = graph.norm(x, affine(weights, "norm"), EPSILON)
    graph.output("predictions", graph.float_linear(x, affine(weights, "predictions")))
