"""The default kind of model: a DBN on each person's layout and embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file, save

from tagger.actions.features import SIZE, Floats, person_features
from tagger.actions.manifest import WEIGHTS_FILE, Manifest, write_model
from tagger.actions.network import Network
from tagger.actions.rbm import Array
from tagger.base.logistic import sigmoid
from tagger.scene import Scene
from tagger.vision.version import VISION_VERSION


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
        write_model(folder, self.manifest, save(_stored(self.network, self.calibration)))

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
        model = cls._from(manifest, load_file(folder / WEIGHTS_FILE))
        if len(model.network.encoder.mean) != SIZE:
            raise ValueError("they are for other features than this version finds. Train it again")
        manifest.check_outputs(len(model.network.rivals))
        return model

    @classmethod
    def _from(cls, manifest: Manifest, stored: Mapping[str, Array]) -> "AppearanceModel":
        tensors = {name: each.astype(np.float32) for name, each in stored.items()}
        return cls(manifest, Network.from_tensors(tensors), tensors["calibration"])


def _stored(network: Network, calibration: Array) -> dict[str, Array]:
    tensors = network.tensors() | {"calibration": calibration}
    return {name: np.ascontiguousarray(each, np.float16) for name, each in tensors.items()}
