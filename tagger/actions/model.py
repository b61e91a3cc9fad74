"""Loads a model of either kind."""

from pathlib import Path
from typing import Protocol

from safetensors import SafetensorError
from safetensors.numpy import load_file

from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.corrected import CorrectedModel
from tagger.actions.features import Floats
from tagger.actions.from_words import ModelWithWords
from tagger.actions.manifest import (
    WEIGHTS_FILE,
    Manifest,
    model_folder,
    read_manifest,
    read_trained_manifest,
)
from tagger.actions.paper import PaperModel
from tagger.base.errors import TaggerError
from tagger.scene import Scene


class ActionModel(Protocol):
    @property
    def manifest(self) -> Manifest: ...

    def score(self, scene: Scene) -> Floats:
        """(people, actions) probabilities."""


def load_model(name_or_folder: str | Path = "default") -> ActionModel:
    trained, manifest = load_trained_model(name_or_folder), read_manifest(name_or_folder)
    if isinstance(trained, AppearanceModel) and manifest != trained.manifest:
        return ModelWithWords(trained, manifest)
    return trained


def load_trained_model(name_or_folder: str | Path) -> ActionModel:
    """Without the actions that are scored from their phrases."""
    manifest, folder = read_trained_manifest(name_or_folder), model_folder(name_or_folder)
    try:
        if manifest.kind == "paper":
            return PaperModel.load(folder, manifest)
        if manifest.kind == "corrected":
            tensors = load_file(folder / WEIGHTS_FILE)
            return CorrectedModel.from_tensors(read_manifest(folder), load_model().score, tensors)
        return AppearanceModel.load(folder, manifest)
    except (OSError, LookupError, ValueError, SafetensorError) as error:
        raise TaggerError(f"{folder}: cannot read the model's weights: {error}") from error
