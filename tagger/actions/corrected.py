"""The shipped model with a user's labels and verdicts on top, through the one learner.

Its folder holds what was said, not what was learnt. So the corrections are learnt when it is
loaded, and still apply after the shipped model has been replaced.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from tagger.actions.learner import Classifier, Library, Said, Seen, built_in_phrase, learn, log_odds
from tagger.actions.manifest import Manifest, write_model
from tagger.base.errors import TaggerError
from tagger.base.logistic import sigmoid
from tagger.scene import EMBEDDING_SIZE, Scene
from tagger.vision.embeddings import Floats, unit, vectors
from tagger.vision.version import EMBEDDING_VERSION

Tensors = Mapping[str, NDArray[Any]]
_SAID = {1: True, -1: False, 0: None}
_SIGNS = {said: sign for sign, said in _SAID.items()}


def learn_correction(action: str, said: Sequence[Said]) -> Classifier:
    """A model has no library, so the judged pictures that it tags stand in for one."""
    phrase = built_in_phrase(action)
    tagged = np.reshape([it.picture for it in said if it.base > 0], (-1, EMBEDDING_SIZE))
    learnt = learn(said, phrase, True, Library(tagged=lambda _: tagged.astype(np.float32)))
    # Whoever trains on a confirmation means it to count for other photos.
    return replace(learnt, judged=replace(learnt.judged, lifts=True))


@dataclass(frozen=True)
class CorrectedModel:
    manifest: Manifest
    shipped: Callable[[Scene], Floats]
    """Today's model's scores."""
    said: Mapping[str, Sequence[Said]]
    by_person: bool = False
    """Whether each of `said` blends one person with their picture, as the first format did."""

    @classmethod
    def from_tensors(
        cls, manifest: Manifest, shipped: Callable[[Scene], Floats], tensors: Tensors
    ) -> Self:
        if not manifest.vision.startswith(f"siglip{EMBEDDING_VERSION}-"):
            raise TaggerError(
                "This model's corrections were made with another network, and cannot be used. "
                "Run `tagger scan --model default`, and then `tagger train --verdicts` again."
            )
        by_person = "mean" in tensors
        read = _first_format if by_person else _unpacked
        names = (it for it in manifest.actions if f"people.{it}" in tensors)
        return cls(manifest, shipped, {it: read(tensors, it) for it in names}, by_person)

    def score(self, scene: Scene) -> Floats:
        known = self.shipped(scene)
        scores = np.pad(known, [(0, 0), (0, len(self.manifest.actions) - known.shape[1])])
        for name, classifier in self._classifiers.items() if scene.people else ():
            column = self.manifest.actions.index(name)
            cut = float(log_odds(self.manifest.thresholds[name]))
            base = log_odds(scores[:, column]) - cut
            if self.by_person:
                people = vectors(it.embedding for it in scene.people)
                blends = unit(people + vectors([scene.embedding]))
                scores[:, column] = sigmoid(classifier.odds(blends, base) + cut)
            else:
                scores[:, column] = classifier.scores([Seen(scene, base, cut=cut)])[0]
        return scores

    def save(self, folder: Path) -> None:
        write_model(folder, self.manifest, packed(self.said))

    @cached_property
    def _classifiers(self) -> dict[str, Classifier]:
        return {name: learn_correction(name, said) for name, said in self.said.items()}


def packed(said: Mapping[str, Sequence[Said]]) -> bytes:
    tensors: dict[str, Floats] = {}
    for name, own in said.items():
        people = [(row, *person) for row, it in enumerate(own) for person in it.people]
        parts = {
            "pictures": [it.picture for it in own],
            "facts": [(_SIGNS[it.shown], it.base, it.is_example) for it in own],
            "people": [it[1] for it in people],
            "people_facts": [(it[0], _SIGNS[it[2]]) for it in people],
        }
        tensors |= {f"{part}.{name}": np.array(it, np.float32) for part, it in parts.items()}
    return save(tensors)


def _unpacked(tensors: Tensors, name: str) -> list[Said]:
    people = list(zip(tensors[f"people.{name}"], tensors[f"people_facts.{name}"], strict=True))
    facts = zip(tensors[f"pictures.{name}"], tensors[f"facts.{name}"].tolist(), strict=True)
    return [
        replace(
            Said(picture, _SAID[int(sign)], base, bool(is_example)),
            people=[(it, _SAID[int(acts)]) for it, (owner, acts) in people if owner == row],
        )
        for row, (picture, (sign, base, is_example)) in enumerate(facts)
    ]


def _first_format(tensors: Tensors, name: str) -> list[Said]:
    """It held unit vectors from the `mean` of embeddings, and by how many log odds each corrected
    its own case. A label with which the model agreed had a weight near 0."""
    mean, rows, weights = tensors["mean"], tensors[f"people.{name}"], tensors[f"weights.{name}"]
    blends = unit(mean + rows * (1 - mean @ mean) ** 0.5)
    return [
        Said(blend, weight > 0, -weight if abs(weight) > 1 else float(np.sign(weight)))
        for blend, weight in zip(blends, weights.tolist(), strict=True)
    ]
