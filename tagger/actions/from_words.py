"""Scores for the actions that have too few labelled photos for the DBN, from their phrases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagger.actions.actors import who_acts
from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.fitted import fitted
from tagger.actions.manifest import Manifest
from tagger.actions.matcher import Matcher, matcher
from tagger.actions.phrases import embed_actions
from tagger.actions.vocabulary import go_together, vocabulary
from tagger.scene import Scene
from tagger.vision.embeddings import Floats, vectors


class PhraseEvidence:
    """What the matcher makes of some built-in actions in a scene."""

    def __init__(self, names: Sequence[str], matcher: Matcher) -> None:
        every = list(vocabulary())
        self._weights, self._biases = matcher.regressions(embed_actions(every))
        self._offsets = matcher.offsets
        self._own = [every.index(name) for name in names]
        self._rivals = np.array([[not go_together(a, b) for b in names] for a in every], np.float32)

    def of(self, scene: Scene) -> tuple[Floats, Floats]:
        """(actions, 4) signs that the picture shows each, and (people, actions) log odds.

        The signs are the log odds of the picture and of its best person, and how far each of the
        two falls behind the other actions that could not be done at the same time.
        """
        embeddings = vectors([scene.embedding, *(person.embedding for person in scene.people)])
        every = embeddings @ self._weights.T + self._biases - self._offsets(embeddings)[:, None]
        odds = every[:, self._own]
        behind = np.log1p(np.exp(every) @ self._rivals / np.exp(odds.clip(min=-30)))
        best = 1 + odds[1:].argmax(axis=0), np.arange(len(self._own))
        return np.stack([odds[0], odds[best], behind[0], behind[best]], axis=1), odds[1:]


@dataclass(frozen=True)
class ModelWithWords:
    """A trained model's actions, and after them the rest of the vocabulary."""

    trained: AppearanceModel
    manifest: Manifest

    def score(self, scene: Scene) -> Floats:
        known = self.trained.score(scene)
        if not (scene.embedding and scene.people):
            return np.pad(known, [(0, 0), (0, len(self.manifest.actions) - known.shape[1])])
        signs, people = self._evidence.of(scene)
        shown = signs @ fitted()["tags.weights"] + fitted()["tags.bias"]
        return np.hstack([known, who_acts(shown, people)], dtype=np.float32)

    @cached_property
    def _evidence(self) -> PhraseEvidence:
        return PhraseEvidence(
            self.manifest.actions[len(self.trained.manifest.actions) :], matcher()
        )
