"""The paper's model: one person's 90 numbers through a 90-200-50-7 DBN, and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file, save

from tagger.actions.dbn import DBN
from tagger.actions.layout import SLOTS, Layout, layout, person_slots
from tagger.actions.manifest import WEIGHTS_FILE, Manifest, write_model
from tagger.actions.rbm import Array
from tagger.base.logistic import sigmoid, softmax
from tagger.scene import LEGS, Person, Scene
from tagger.vision.version import VISION_VERSION

FULL_BODY = 0.4
"""The mean score of the four leg parts from which a pose is a full body, not an upper body."""
MOST_LIKELY = 0.5
"""The threshold of every action."""
_LEGS = [SLOTS.index(name) for name in LEGS]


def scored_layout(scene: Scene, person: Person) -> tuple[Layout, Array]:
    """The 90 numbers, and the score of each of the 15 slots."""
    slots = person_slots(scene, person)
    scores = np.array([slots[name].score if name in slots else 0 for name in SLOTS], np.float32)
    if scores[_LEGS].mean() < FULL_BODY:
        scores[_LEGS] = 0
    return layout({name: slot.line for name, slot in slots.items()}, scene.aspect), scores


def existing(layouts: Layout, scores: Array, floors: Array) -> Layout:
    """isExist, and the rest of a slot, is 0 unless the slot's score is above its floor."""
    kept: Layout = layouts * np.repeat(scores > floors, 6, axis=-1)
    return kept


@dataclass(frozen=True)
class Inputs:
    """From layouts to the visible units."""

    floors: Array
    """The paper's 15 thresholds, sigma_k."""
    mean: Array
    scale: Array

    def visible(self, layouts: Layout, scores: Array) -> Array:
        return sigmoid((existing(layouts, scores, self.floors) - self.mean) / self.scale)

    def of_main_person(self, scene: Scene) -> Array:
        """(1, 90)"""
        scene = scene.turned(scene.turns)
        return self.visible(*scored_layout(scene, scene.people[0]))[None]


@dataclass(frozen=True)
class PaperModel:
    manifest: Manifest
    inputs: Inputs
    dbn: DBN

    def score(self, scene: Scene) -> Array:
        """As in the paper, a picture has one person, who does one of the actions."""
        scores = np.zeros((len(scene.people), len(self.manifest.actions)), np.float32)
        if scene.people:
            scores[:1] = softmax(self.dbn.logits(self.inputs.of_main_person(scene)))
        return scores

    def save(self, folder: Path) -> None:
        write_model(folder, self.manifest, _packed(self.inputs, self.dbn))

    @classmethod
    def assemble(cls, inputs: Inputs, dbn: DBN, actions: Sequence[str]) -> "PaperModel":
        thresholds = dict.fromkeys(actions, MOST_LIKELY)
        version = xxhash.xxh3_64_hexdigest(_packed(inputs, dbn) + repr(thresholds).encode())
        return cls(Manifest("paper", version, VISION_VERSION, thresholds), inputs, dbn)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "PaperModel":
        tensors = load_file(folder / WEIGHTS_FILE)
        inputs = Inputs(tensors["floors"], tensors["mean"], tensors["scale"])
        dbn = DBN.from_tensors(tensors)
        manifest.check_outputs(len(dbn.biases[-1]))
        return cls(manifest, inputs, dbn)


def _packed(inputs: Inputs, dbn: DBN) -> bytes:
    tensors: Mapping[str, Array] = vars(inputs) | dbn.tensors()
    return save({name: np.ascontiguousarray(each, np.float32) for name, each in tensors.items()})
