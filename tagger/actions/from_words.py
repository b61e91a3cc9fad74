"""Scores for the actions that have no labelled photos, from their phrases alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tagger.actions import phrases
from tagger.actions.manifest import Manifest, word_calibration
from tagger.actions.vocabulary import Action, vocabulary
from tagger.base.logistic import sigmoid
from tagger.scene import Scene
from tagger.vision.embeddings import Floats, vectors

if TYPE_CHECKING:
    from tagger.actions.model import ActionModel

SHARED = 1.0
"""People whose logits for an action are this close to the best one's do it together."""


class WordEvidence:
    def __init__(self, names: Sequence[str]) -> None:
        actions = [vocabulary()[name] for name in names]
        self._phrases = np.stack([phrases.embed_phrase(it.phrase) for it in actions])
        self._rivals = phrases.rival_vectors()
        self._shares = np.stack([self._competing(it) for it in actions], axis=1)

    def of(self, scene: Scene) -> tuple[Floats, Floats]:
        """What speaks for each action, (actions, 3), and how far each person is behind in it.

        The first is the picture's logit, its lead over the rivals, and the best person's lead.
        """
        embeddings = vectors([scene.embedding, *(person.embedding for person in scene.people)])
        own = phrases.logits(embeddings, self._phrases)
        leads = own - phrases.pooled(phrases.logits(embeddings, self._rivals), self._shares)
        # The mean of the two: a bystander has a lower logit, and other things explain them better.
        standing = (own[1:] + leads[1:]) / 2
        behind = np.maximum(standing.max(axis=0) - standing - SHARED, 0)
        return np.stack([own[0], leads[0], leads[1:].max(axis=0)], axis=1), behind

    def _competing(self, action: Action) -> Floats:
        friends = [it.phrase for it in vocabulary().values() if _go_together(action, it)]
        likeness = self._rivals @ np.stack([phrases.embed_phrase(it) for it in friends]).T
        return np.asarray(likeness.max(axis=1) < 0.99, np.float32)


def _go_together(one: Action, other: Action) -> bool:
    return any(a.name in (b.name, b.implies, *b.goes_with) for a, b in ((one, other), (other, one)))


@dataclass(frozen=True)
class ModelWithWords:
    """A trained model's actions, and after them the rest of the vocabulary."""

    trained: "ActionModel"
    manifest: Manifest

    def score(self, scene: Scene) -> Floats:
        known = self.trained.score(scene)
        scores = np.zeros((len(known), len(self.manifest.actions)), np.float32)
        scores[:, : known.shape[1]] = known
        if scene.embedding and scene.people:
            evidence, behind = self._evidence.of(scene)
            calibration = word_calibration()
            odds = evidence @ np.array(calibration.weights) + calibration.bias
            # However plain the picture is, someone far behind is not the one who acts.
            scores[:, known.shape[1] :] = sigmoid(odds) * np.exp(-behind / 4)
        return scores

    @cached_property
    def _evidence(self) -> WordEvidence:
        return WordEvidence(self.manifest.actions[len(self.trained.manifest.actions) :])
