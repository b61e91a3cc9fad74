"""What a worker must share with the scan that it serves, for results to be recorded truly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tagger.base.errors import TaggerError
from tagger.vision.version import VISION_VERSION

if TYPE_CHECKING:
    from tagger.actions.model import ActionModel


@dataclass(frozen=True, slots=True)
class Terms:
    model: str
    model_version: str
    vision_version: str

    def load_model(self) -> ActionModel:
        """Another machine may have another version, and so may this one after an upgrade."""
        from tagger.actions.model import load_model

        model = load_model(self.model)
        if (model.manifest.version, VISION_VERSION) != (self.model_version, self.vision_version):
            raise TaggerError(
                f"it has version {model.manifest.version}/{VISION_VERSION} of the model, "
                f"not {self.model_version}/{self.vision_version}"
            )
        return model
