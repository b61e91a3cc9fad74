"""The network that looks at every view: DINOv2 with our head on top."""

from tagger.vision.graphs.builder import Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.graphs.head import head

HEAD_FILE = "head.safetensors"
RANGES_FILE = "ranges.safetensors"


def sight(graph: Graph, backbone: Weights, ours: Weights) -> None:
    head(
        graph,
        {name: each.astype("float32") for name, each in ours.items()},
        *dinov2(graph, backbone),
    )
