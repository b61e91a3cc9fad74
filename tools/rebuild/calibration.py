"""Measures the ranges that an int8 graph is built from."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from tagger.vision.graphs.builder import Array, Graph
from tagger.vision.session import open_session


def calibrate(
    build: Callable[[Graph], object], samples: Iterable[Mapping[str, Array]]
) -> dict[str, Array]:
    """For each probe, (2, channels): the lowest and highest value that most photos reach."""
    graph = Graph(None)
    build(graph)
    for name, tensor in graph.probes.items():
        flat = graph.op("Flatten", tensor, axis=-1)
        ends = (graph.op(end, flat, [0]) for end in ("ReduceMin", "ReduceMax"))
        graph.output(name, graph.op("Concat", *ends, axis=0))
    session = open_session(graph.model().SerializeToString())
    wanted = [each.name for each in session.get_inputs()]
    runs = [session.run(list(graph.probes), {k: feed[k] for k in wanted}) for feed in samples]
    ranges = {}
    for name, seen in zip(graph.probes, zip(*runs, strict=True), strict=True):
        low, high = np.stack(seen, axis=1)
        ends_seen = [np.quantile(low, 0.25, axis=0), np.quantile(high, 0.75, axis=0)]
        ranges[name] = np.stack(ends_seen).astype(np.float32)
    return ranges
