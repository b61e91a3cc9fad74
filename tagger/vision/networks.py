"""Where the prepared graphs lie, and what runs them."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Networks:
    folder: Path
    device: str

    @property
    def sight(self) -> Path:
        return self.folder / "sight.onnx"

    @property
    def gist(self) -> Path:
        return self.folder / "gist.onnx"

    @property
    def are_ready(self) -> bool:
        return self.sight.exists() and self.gist.exists()
