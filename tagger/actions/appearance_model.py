"""The default kind of model: a DBN on each person's layout and embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file, save

from tagger.actions import format_1
from tagger.actions.actors import who_acts
from tagger.actions.features import BLOCKS, SIZE, Floats, person_features
from tagger.actions.manifest import WEIGHTS_FILE, Manifest, write_model
from tagger.actions.network import Familiarity, Network, PicturePath
from tagger.actions.rbm import Array
from tagger.scene import Scene
from tagger.vision.version import VISION_VERSION


@dataclass(frozen=True)
class AppearanceModel:
    manifest: Manifest
    network: Network
    picture_path: PicturePath
    calibration: Array
    """A weight for the network's log odds, one for the picture path's, and an intercept. With
    these, their sum is the log odds that the picture shows the action."""
    familiarity: Familiarity | None = None
    """Only in a model that was shown too few ordinary photos to know them from its own."""

    def score(self, scene: Scene) -> Floats:
        """The picture's embedding helps to tell what is done. Only the DBN tells by whom."""
        if not scene.people:
            return np.zeros((0, len(self.manifest.actions)), np.float32)
        features = person_features(scene)
        picture, odds = features[0, BLOCKS["picture"]], self.network.log_odds(features)
        path = self.picture_path
        both = path.beside(path.log_odds(picture, self.network.rivals), odds.max(axis=0))
        shown = both @ self.calibration[:2] + self.calibration[2]
        if self.familiarity:
            shown = np.minimum(shown, self.familiarity.log_odds(picture))
        return who_acts(shown, odds)

    def save(self, folder: Path) -> None:
        stored = _stored(self.network, self.picture_path, self.calibration, self.familiarity)
        write_model(folder, self.manifest, save(stored))

    @classmethod
    def assemble(
        cls,
        network: Network,
        picture_path: PicturePath,
        calibration: Array,
        familiarity: Familiarity | None,
        thresholds: Mapping[str, float],
    ) -> "AppearanceModel":
        """Rounded as it will be stored, so that it scores the same before and after."""
        stored = _stored(network, picture_path, calibration, familiarity)
        version = xxhash.xxh3_64_hexdigest(save(stored) + repr(thresholds).encode())
        return cls._from(Manifest("appearance", version, VISION_VERSION, thresholds), stored)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "AppearanceModel":
        stored = load_file(folder / WEIGHTS_FILE)
        model = cls._from(manifest, format_1.upgraded(stored) if manifest.format == 1 else stored)
        if len(model.network.encoder.mean) != SIZE:
            raise ValueError("they are for other features than this version finds. Train it again")
        manifest.check_outputs(len(model.network.rivals))
        return model

    @classmethod
    def _from(cls, manifest: Manifest, stored: Mapping[str, Array]) -> "AppearanceModel":
        tensors = {name: each.astype(np.float32) for name, each in stored.items()}
        # Earlier models were calibrated without a limit.
        tensors.setdefault("picture_path.doubt", np.full(1, np.inf, np.float32))
        path = PicturePath(*(tensors[f"picture_path.{it.name}"] for it in fields(PicturePath)))
        names = [f"familiarity.{it.name}" for it in fields(Familiarity)]
        familiarity = Familiarity(*(tensors[it] for it in names)) if names[0] in tensors else None
        return cls(
            manifest, Network.from_tensors(tensors), path, tensors["calibration"], familiarity
        )


def _stored(
    network: Network, picture_path: PicturePath, calibration: Array, familiarity: Familiarity | None
) -> dict[str, Array]:
    tensors = network.tensors() | {"calibration": calibration}
    tensors |= {f"picture_path.{name}": each for name, each in vars(picture_path).items()}
    if familiarity:
        tensors |= {f"familiarity.{name}": each for name, each in vars(familiarity).items()}
    return {name: np.ascontiguousarray(each, np.float16) for name, each in tensors.items()}
