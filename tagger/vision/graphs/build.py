"""Writes the graphs to the cache, safely beside other processes that want the same."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock
from onnx.external_data_helper import set_external_data
from safetensors.numpy import load_file

from tagger.base.atomic import replacing
from tagger.vision.graphs import siglip, text
from tagger.vision.graphs.builder import Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.graphs.head import head
from tagger.vision.networks import (
    DETECTOR_FILE,
    FINDER_FILE,
    POSE_FILE,
    RANGES_FILE,
    TEXT_RANGES_FILE,
    Networks,
    TextNetwork,
    weights_of,
)
from tagger.vision.published import DINOV2, SIGLIP, read_weights
from tagger.vision.views import CUES

_LARGE = 1 << 16
"""Bytes from which a tensor lies outside the graph. Windows maps files in steps of this size."""


def detector_graph(graph: Graph, published: Weights, detector: Weights) -> tuple[str, str, str]:
    """Gives what the finder reads: SigLIP's early tokens beside the detector's, grid and cues."""
    taps, grid, early = siglip.siglip(graph, published)
    cues = _cues(graph)
    detected = head(graph, "detector", detector, taps, grid, cues)
    return graph.op("Concat", early, detected, axis=2), grid, cues


def picture_graph(graph: Graph, published: Weights, detector: Weights, finder: Weights) -> None:
    head(graph, "finder", finder, *detector_graph(graph, published, detector))


def crop_graph(graph: Graph, published: Weights, pose: Weights) -> None:
    head(graph, "pose", pose, *dinov2(graph, published), _cues(graph))


def _cues(graph: Graph) -> str:
    return graph.input("cues", np.float32, ["tokens", CUES])


def build_networks(networks: Networks, source: Path | None, report: Callable[[str], None]) -> None:
    networks.folder.mkdir(exist_ok=True)
    with FileLock(networks.folder / "lock"):
        if networks.are_ready:
            return
        doing = "Preparing" if source else "Fetching and preparing"
        report(f"{doing} the networks (900 MB). This happens once.")
        ranges = load_file(RANGES_FILE) if networks.device == "cpu" else None

        _write(
            networks.crop, ranges, crop_graph, read_weights(DINOV2, source), load_file(POSE_FILE)
        )
        published = read_weights(SIGLIP, source, siglip.PREFIX)
        heads = load_file(DETECTOR_FILE), load_file(FINDER_FILE)
        _write(networks.picture, ranges, picture_graph, published, *heads)
        _write(networks.pooling, ranges, siglip.siglip_pooling, published)


def build_text_network(
    network: TextNetwork, source: Path | None, report: Callable[[str], None]
) -> None:
    network.folder.mkdir(exist_ok=True)
    with FileLock(network.folder / "lock"):
        if not network.is_ready:
            report("Preparing the search by words. This happens once.")
            published = read_weights(SIGLIP, source, text.PREFIX)
            ranges = {k: it.astype(np.float32) for k, it in load_file(TEXT_RANGES_FILE).items()}
            _write(network.graph, ranges, text.text_graph, published)


def _write(
    path: Path, ranges: Weights | None, build: Callable[..., None], *weights: Weights
) -> None:
    """Large tensors get a file of their own, which ONNX Runtime maps and need not parse or copy."""
    graph = Graph(ranges)
    build(graph, *weights)
    model = graph.model()
    with replacing(weights_of(path), durable=True) as scratch, scratch.open("wb") as file:
        for tensor in model.graph.initializer:
            if len(data := tensor.raw_data) >= _LARGE:
                set_external_data(tensor, weights_of(path).name, file.tell(), len(data))
                tensor.ClearField("raw_data")
                file.write(data + bytes(-len(data) % _LARGE))
    with replacing(path, durable=True) as scratch:
        scratch.write_bytes(model.SerializeToString())
