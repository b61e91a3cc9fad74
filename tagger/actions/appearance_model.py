"""The default kind of model: a DBN on layout and appearance, with a second opinion."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file, save

from tagger.actions.features import SIZE, Floats, gist_of, person_features
from tagger.actions.manifest import WEIGHTS_FILE, Manifest, write_model
from tagger.actions.network import Network
from tagger.actions.rbm import Array
from tagger.actions.second_opinion import Probe, blended, is_unsure, shared_out
from tagger.base.logistic import sigmoid
from tagger.scene import Scene
from tagger.vision.version import VISION_VERSION


@dataclass(frozen=True)
class AppearanceModel:
    manifest: Manifest
    network: Network
    calibration: Array
    """The slope and intercept that make the network's log odds true."""
    probe: Probe
    blend: Array
    proven: Array
    """1 for each action that needs no second opinion where the network is sure."""

    def lacks_gist(self, scene: Scene) -> bool:
        if not scene.people or gist_of(scene) is not None:
            return False
        return bool(is_unsure(self._first_opinion(scene).max(axis=0), self.proven))

    def score(self, scene: Scene) -> Floats:
        odds, gist = self._first_opinion(scene), gist_of(scene)
        if gist is not None and is_unsure(best := odds.max(axis=0), self.proven):
            shift = blended(best, self.probe.log_odds(gist, self.network.rivals), self.blend) - best
            odds += shared_out(shift, odds)
        return sigmoid(odds)

    def _first_opinion(self, scene: Scene) -> Array:
        slope, intercept = self.calibration
        odds: Array = slope * self.network.log_odds(person_features(scene)) + intercept
        return odds

    def save(self, folder: Path) -> None:
        stored = _stored(self.network, self.calibration, self.probe, self.blend, self.proven)
        write_model(folder, self.manifest, save(stored))

    @classmethod
    def assemble(
        cls,
        network: Network,
        calibration: Array,
        probe: Probe,
        blend: Array,
        proven: Array,
        thresholds: Mapping[str, float],
    ) -> "AppearanceModel":
        """Rounded as it will be stored, so that it scores the same before and after."""
        stored = _stored(network, calibration, probe, blend, proven)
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
        probe = Probe(tensors["probe.mean"], tensors["probe.weights"], tensors["probe.biases"])
        network = Network.from_tensors(tensors)
        return cls(
            manifest, network, tensors["calibration"], probe, tensors["blend"], tensors["proven"]
        )


def _stored(
    network: Network, calibration: Array, probe: Probe, blend: Array, proven: Array
) -> dict[str, Array]:
    tensors = network.tensors() | {"calibration": calibration, "blend": blend, "proven": proven}
    tensors |= {f"probe.{name}": each for name, each in vars(probe).items()}
    return {name: np.ascontiguousarray(each, np.float16) for name, each in tensors.items()}
