"""Writes the graphs to the cache, safely beside other processes that want the same."""

import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from safetensors.numpy import load_file

from tagger.shipped import MODELS
from tagger.vision.graphs.builder import Graph
from tagger.vision.graphs.sight import sight
from tagger.vision.published import DINOV2, read_weights


def build_networks(
    path: Path, source: Path | None, int8: bool, report: Callable[[str], None]
) -> None:
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.parent / "lock"):
        if path.exists():
            return
        report("Preparing the networks. This happens once.")
        graph = Graph(load_file(MODELS / "vision" / "ranges.safetensors") if int8 else None)
        ours = load_file(MODELS / "vision" / "head.safetensors")
        sight(graph, read_weights(DINOV2, source), ours)
        _write_whole(path, graph.model().SerializeToString())


def _write_whole(path: Path, content: bytes) -> None:
    partial = path.with_suffix(".part")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
