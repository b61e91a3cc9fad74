"""Writes the graphs to the cache, safely beside other processes that want the same."""

import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from safetensors.numpy import load_file

from tagger.base.paths import MODELS
from tagger.vision.graphs import siglip
from tagger.vision.graphs.builder import Graph
from tagger.vision.graphs.sight import HEAD_FILE, RANGES_FILE, sight
from tagger.vision.networks import Networks
from tagger.vision.published import DINOV2, SIGLIP, read_weights


def build_networks(networks: Networks, source: Path | None, report: Callable[[str], None]) -> None:
    networks.folder.mkdir(exist_ok=True)
    with FileLock(networks.folder / "lock"):
        ranges = load_file(MODELS / "vision" / RANGES_FILE) if networks.device == "cpu" else None
        if not networks.are_ready:
            doing = "Preparing" if source else "Fetching and preparing"
            report(f"{doing} the networks (900 MB). This happens once.")
        if not networks.sight.exists():
            graph = Graph(ranges)
            sight(graph, read_weights(DINOV2, source), load_file(MODELS / "vision" / HEAD_FILE))
            _write_whole(networks.sight, graph)
        if not networks.gist.exists():
            graph = Graph(ranges)
            siglip.siglip(graph, read_weights(SIGLIP, source, siglip.PREFIX))
            _write_whole(networks.gist, graph)


def _write_whole(path: Path, graph: Graph) -> None:
    partial = path.with_suffix(".part")
    with partial.open("wb") as file:
        file.write(graph.model().SerializeToString())
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
