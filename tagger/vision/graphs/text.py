"""SigLIP B/16's text half: a caption's tokens to an embedding in the pictures' space."""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx.external_data_helper import set_external_data

from tagger.base.atomic import replacing
from tagger.vision.graphs.builder import Array, Graph, Weights, affine
from tagger.vision.graphs.siglip import encoder_block
from tagger.vision.graphs.transformer import EPSILON, apply_attention, apply_mlp
from tagger.vision.networks import TextNetwork

PREFIX = "text_model."
LAYERS = 12
_LARGE = 1 << 16
"""Bytes from which a tensor lies outside the graph. Windows maps files in steps of this size."""


def text_graph(graph: Graph, weights: Weights) -> None:
    positions = weights["embeddings.position_embedding.weight"]
    tokens = graph.input("tokens", np.int64, [1, len(positions)])
    x = graph.op("Gather", weights["embeddings.token_embedding.weight"].astype(np.float16), tokens)
    x = graph.op("Add", graph.op("Cast", x, to=onnx.TensorProto.FLOAT), positions)
    for layer in range(LAYERS):
        name, block = f"text.{layer}", encoder_block(weights, f"encoder.layers.{layer}")
        x, _ = apply_attention(graph, name, x, block)
        if layer == LAYERS - 1:  # The embedding is read from the last token alone.
            x = graph.op("Gather", x, [len(positions) - 1], axis=1)
        x = apply_mlp(graph, name, x, block)
    x = graph.norm(x, affine(weights, "final_layer_norm"), EPSILON)
    graph.output("embedding", graph.float_linear(x, affine(weights, "head")))


def write_text_network(network: TextNetwork, weights: Weights, ranges: Mapping[str, Array]) -> None:
    """Large tensors get a file of their own, which ONNX Runtime maps and need not parse or copy."""
    graph = Graph({name: each.astype(np.float32) for name, each in ranges.items()})
    text_graph(graph, weights)
    model = graph.model()
    with replacing(network.weights, durable=True) as scratch, scratch.open("wb") as file:
        for tensor in model.graph.initializer:
            if len(data := tensor.raw_data) >= _LARGE:
                set_external_data(tensor, network.weights.name, file.tell(), len(data))
                tensor.ClearField("raw_data")
                file.write(data + bytes(-len(data) % _LARGE))
    with replacing(network.graph, durable=True) as scratch:
        scratch.write_bytes(model.SerializeToString())
