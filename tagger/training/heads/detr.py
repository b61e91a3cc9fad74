"""DETR (Carion et al. 2020): pixels to 100 candidate boxes."""

import numpy as np

from tagger.training.heads.resnet import resnet
from tagger.vision.graphs.builder import Graph, Weights, affine

WIDTH = 256
HEADS = 8
LAYERS = 6
EPSILON = 1e-5


def detr(graph: Graph, weights: Weights) -> None:
    def attend(name: str, x: str, query: str, key: str, value: str) -> str:
        queries, keys, values = (
            graph.smooth_linear(f"{name}.{role}", tensor, affine(weights, f"{name}.{role}_proj"))
            for role, tensor in (("q", query), ("k", key), ("v", value))
        )
        mixed = graph.attention(queries, keys, values, HEADS)
        update = graph.linear(mixed, affine(weights, f"{name}.out_proj"))
        return add_and_norm(f"{name}_layer_norm", x, update)

    def feed_forward(name: str, x: str) -> str:
        hidden = graph.smooth_linear(f"{name}.fc1", x, affine(weights, f"{name}.fc1"))
        update = graph.linear(graph.op("Relu", hidden), affine(weights, f"{name}.fc2"))
        return add_and_norm(f"{name}.final_layer_norm", x, update)

    def add_and_norm(name: str, x: str, update: str) -> str:
        return graph.norm(graph.op("Add", x, update), affine(weights, name), EPSILON)

    pixels = graph.input("pixels", np.uint8, [1, "height", "width", 3])
    positions = graph.input("positions", np.float32, [1, "cells", WIDTH])
    features = graph.op("Reshape", resnet(graph, weights, pixels), [1, -1, 2048])
    kernel, bias = affine(weights, "model.input_projection")
    memory = graph.linear(features, (kernel[:, :, 0, 0], bias))
    for layer in range(LAYERS):
        name = f"model.encoder.layers.{layer}"
        placed = graph.op("Add", memory, positions)
        memory = feed_forward(name, attend(f"{name}.self_attn", memory, placed, placed, memory))

    keys = graph.op("Add", memory, positions)
    queries = weights["model.query_position_embeddings.weight"][None]
    x = graph.op("Identity", np.zeros_like(queries))
    for layer in range(LAYERS):
        name = f"model.decoder.layers.{layer}"
        placed = graph.op("Add", x, queries)
        x = attend(f"{name}.self_attn", x, placed, placed, x)
        x = attend(f"{name}.encoder_attn", x, graph.op("Add", x, queries), keys, memory)
        x = feed_forward(name, x)
    x = graph.norm(x, affine(weights, "model.decoder.layernorm"), EPSILON)

    logits = graph.float_linear(x, affine(weights, "class_labels_classifier"))
    graph.output("classes", graph.op("Softmax", logits))
    for layer in range(3):
        x = graph.float_linear(x, affine(weights, f"bbox_predictor.layers.{layer}"))
        x = graph.op("Relu" if layer < 2 else "Sigmoid", x)
    graph.output("boxes", x)
