"""Writes the graphs to the cache, safely beside other processes that want the same."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from safetensors.numpy import load_file

from tagger.base.atomic import replacing
from tagger.vision.graphs import siglip, text
from tagger.vision.graphs.builder import Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.graphs.head import head
from tagger.vision.networks import (
    DETECTOR_FILE,
    POSE_FILE,
    RANGES_FILE,
    TEXT_RANGES_FILE,
    Networks,
    TextNetwork,
)
from tagger.vision.published import DINOV2, SIGLIP, read_weights


def picture_graph(graph: Graph, published: Weights, detector: Weights) -> None:
    head(graph, "detector", detector, *siglip.siglip(graph, published))


def crop_graph(graph: Graph, published: Weights, pose: Weights) -> None:
    head(graph, "pose", pose, *dinov2(graph, published))


def build_networks(networks: Networks, source: Path | None, report: Callable[[str], None]) -> None:
    networks.folder.mkdir(exist_ok=True)
    with FileLock(networks.folder / "lock"):
        if networks.are_ready:
            return
        doing = "Preparing" if source else "Fetching and preparing"
        report(f"{doing} the networks (900 MB). This happens once.")
        ranges = load_file(RANGES_FILE) if networks.device == "cpu" else None

        def write(path: Path, build: Callable[..., None], *weights: Weights) -> None:
            graph = Graph(ranges)
            build(graph, *weights)
            with replacing(path, durable=True) as scratch:
                scratch.write_bytes(graph.model().SerializeToString())

        write(networks.crop, crop_graph, read_weights(DINOV2, source), load_file(POSE_FILE))
        published = read_weights(SIGLIP, source, siglip.PREFIX)
        write(networks.picture, picture_graph, published, load_file(DETECTOR_FILE))
        write(networks.pooling, siglip.siglip_pooling, published)


def build_text_network(
    network: TextNetwork, source: Path | None, report: Callable[[str], None]
) -> None:
    network.folder.mkdir(exist_ok=True)
    with FileLock(network.folder / "lock"):
        if not network.is_ready:
            report("Preparing the search by words. This happens once.")
            published = read_weights(SIGLIP, source, text.PREFIX)
            text.write_text_network(network, published, load_file(TEXT_RANGES_FILE))
