"""Where our own weights and the prepared graphs lie."""

from dataclasses import dataclass
from pathlib import Path

from tagger.base.paths import MODELS

DETECTOR_FILE = MODELS / "vision" / "detector.safetensors"
FINDER_FILE = MODELS / "vision" / "finder.safetensors"
POSE_FILE = MODELS / "vision" / "pose.safetensors"
RANGES_FILE = MODELS / "vision" / "ranges.safetensors"
PROBES_FILE = MODELS / "vision" / "probes.safetensors"
FLOORS_FILE = MODELS / "vision" / "floors.json"
TEXT_RANGES_FILE = MODELS / "words" / "ranges.safetensors"
TOKENIZER_FILE = MODELS / "words" / "spiece.model"


@dataclass(frozen=True, slots=True)
class Networks:
    folder: Path
    device: str

    @property
    def picture(self) -> Path:
        """SigLIP with our detector: a picture's tokens, people and objects."""
        return self.folder / "picture.onnx"

    @property
    def pooling(self) -> Path:
        """SigLIP's pooling head: from some of those tokens to an embedding."""
        return self.folder / "pooling.onnx"

    @property
    def crop(self) -> Path:
        """DINOv2 with our pose head: one person's joints and small objects."""
        return self.folder / "crop.onnx"

    @property
    def are_ready(self) -> bool:
        return all(map(_is_written, (self.picture, self.pooling, self.crop)))


@dataclass(frozen=True, slots=True)
class TextNetwork:
    """SigLIP's text half. It runs in int8 on the CPU, whichever device reads the pictures."""

    folder: Path

    @property
    def graph(self) -> Path:
        return self.folder / "text.onnx"

    @property
    def is_ready(self) -> bool:
        return _is_written(self.graph)


def weights_of(graph: Path) -> Path:
    return graph.with_suffix(".weights")


def _is_written(graph: Path) -> bool:
    return graph.exists() and weights_of(graph).exists()
