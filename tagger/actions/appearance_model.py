"""The default kind of model: a DBN on layout and appearance."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file, save

from tagger.actions.features import Floats, person_features
from tagger.actions.manifest import Manifest, write_manifest
from tagger.actions.network import Network
from tagger.actions.rbm import Array, sigmoid
from tagger.scene import Scene
from tagger.vision.version import VISION_VERSION

WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class AppearanceModel:
    manifest: Manifest
    network: Network
    calibration: Array
    """The slope and intercept that make the network's log odds true."""

    def score(self, scene: Scene) -> Floats:
        slope, intercept = self.calibration
        return sigmoid(slope * self.network.log_odds(person_features(scene)) + intercept)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS_FILE).write_bytes(save(_stored(self.network, self.calibration)))
        write_manifest(folder, self.manifest)

    @classmethod
    def assemble(
        cls, network: Network, calibration: Array, thresholds: Mapping[str, float]
    ) -> "AppearanceModel":
        """Rounded as it will be stored, so that it scores the same before and after."""
        stored = _stored(network, calibration)
        version = xxhash.xxh3_64_hexdigest(save(stored) + repr(thresholds).encode())
        return cls._from(Manifest("appearance", version, VISION_VERSION, thresholds), stored)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "AppearanceModel":
        return cls._from(manifest, load_file(folder / WEIGHTS_FILE))

    @classmethod
    def _from(cls, manifest: Manifest, stored: Mapping[str, Array]) -> "AppearanceModel":
        tensors = {name: each.astype(np.float32) for name, each in stored.items()}
        return cls(manifest, Network.from_tensors(tensors), tensors["calibration"])


def _stored(network: Network, calibration: Array) -> dict[str, Array]:
    tensors = network.tensors() | {"calibration": calibration}
    return {name: np.ascontiguousarray(each, np.float16) for name, each in tensors.items()}
