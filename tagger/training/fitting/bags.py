"""Labelled scenes as arrays. A photo is a bag of people, since most labels do not say who acts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import permutations

import numpy as np

from tagger.actions.features import BLOCKS, person_features
from tagger.actions.rbm import Array
from tagger.actions.vocabulary import go_together, vocabulary, with_implied
from tagger.scene import Scene
from tagger.training.datasets.photo import LabelledPerson, LabelledPhoto

Example = tuple[LabelledPhoto, Scene]

UNMENTIONED = 0.3
"""How firmly a labelled photo speaks against an action that its source never mentions."""


@dataclass(frozen=True)
class Bags:
    features: Array
    """(people, features), bag after bag."""
    suspects: Array
    """(people, actions): who may be the one that the label is about."""
    sizes: Array
    """(bags,): how many people each holds."""
    shown: Array
    """(bags, actions)"""
    denied: Array
    """(bags, actions): how firmly nobody does it, from 0 to 1."""
    complete: Array
    """(bags,): labelled for every action, as a user's ordinary photos are judged."""
    groups: Array
    """(bags,): equal for bags that must not be split between training and validation."""
    as_scanned: Array
    """(bags,): not a mirrored or squashed copy of an earlier bag."""
    paths: Array
    """(bags,): their photos."""

    @property
    def pictures(self) -> Array:
        """(bags, EMBEDDING_SIZE)"""
        return self.features[self.starts, BLOCKS["picture"]]

    @property
    def starts(self) -> Array:
        starts: Array = np.cumsum(self.sizes) - self.sizes
        return starts

    def rows(self, bags: Array) -> Array:
        sizes = self.sizes[bags]
        shifts = np.repeat(self.starts[bags] - np.cumsum(sizes) + sizes, sizes)
        rows: Array = shifts + np.arange(sizes.sum())
        return rows

    def select(self, bags: Array) -> "Bags":
        rows = self.rows(bags)
        by_bag = (getattr(self, field.name)[bags] for field in fields(self)[2:])
        return Bags(self.features[rows], self.suspects[rows], *by_bag)

    def best(self, by_person: Array) -> Array:
        """(bags, actions): the highest of each bag's people."""
        return np.maximum.reduceat(by_person, self.starts)


def named_actions(examples: Sequence[Example]) -> list[str]:
    """The built-in ones first, in their own order."""
    named = with_implied(action for photo, _ in examples for action in photo.actions)
    return [name for name in vocabulary() if name in named] + sorted(named - vocabulary().keys())


def make_bags(examples: Sequence[Example], actions: Sequence[str]) -> Bags:
    """Every scene must hold somebody."""
    photos = [photo for photo, _ in examples]
    firsts = {photo.path: place for place, photo in reversed(list(enumerate(photos)))}
    groups = [photo.group or str(photo.path) for photo in photos]
    return Bags(
        np.concatenate([person_features(scene) for _, scene in examples]),
        np.concatenate([_suspects(photo, scene, actions) for photo, scene in examples]),
        np.array([len(scene.people) for _, scene in examples]),
        np.array([_marked(_stated(photo), actions) for photo in photos]),
        np.array([_denied(photo, actions) for photo in photos], np.float32),
        np.array([it.covers is None or it.covers >= vocabulary().keys() for it in photos]),
        np.unique_inverse(groups).inverse_indices,
        np.isin(np.arange(len(photos)), list(firsts.values())),
        np.array([photo.path for photo in photos]),
    )


def find_rivals(examples: Sequence[Example], actions: Sequence[str]) -> Array:
    """Actions are rivals unless the vocabulary or the labels put them together."""
    labels = {photo.path: with_implied(photo.actions) for photo, _ in examples}
    together = Counter(pair for each in labels.values() for pair in permutations(each, 2))
    friends = {pair for pair, count in together.items() if count >= 6}
    return np.array(
        [[(a, b) not in friends and not go_together(a, b) for b in actions] for a in actions],
        np.float32,
    )


def _stated(photo: LabelledPhoto) -> frozenset[str]:
    """Implied actions too, unless the source keeps them apart: tags bring them along anyway."""
    return photo.actions | with_implied(photo.actions) - (photo.covers or frozenset())


def _marked(named: frozenset[str], actions: Sequence[str]) -> list[bool]:
    return [action in named for action in actions]


def _denied(photo: LabelledPhoto, actions: Sequence[str]) -> list[float]:
    possible = _stated(photo) | with_implied(photo.arguable)
    covers = actions if photo.covers is None else photo.covers
    # A source that never mentions walking says nothing against it in a photo of phoning.
    unsaid = (it for it in vocabulary().values() if it.name not in covers)
    possible |= {it.name for it in unsaid if it.goes_with & possible}
    # Nor does "playing an instrument" say which one it is not.
    possible |= {it.name for it in vocabulary().values() if it.implies in photo.actions} - set(
        covers
    )
    # A verdict is about one action and silent on the rest. A data set's label names the main one.
    unmentioned = UNMENTIONED if len(covers) > 1 else 0.0
    return [0 if a in possible else 1 if a in covers else unmentioned for a in actions]


def detected_person(scene: Scene, labelled: LabelledPerson) -> int | None:
    """Which of the scene's people the label is about, if any."""
    overlaps = [person.box.iou(labelled.box) for person in scene.people]
    return int(np.argmax(overlaps)) if max(overlaps) > 0.3 else None


def _suspects(photo: LabelledPhoto, scene: Scene, actions: Sequence[str]) -> Array:
    suspects = np.zeros((len(scene.people), len(actions)), bool)
    for actor in photo.people or ():
        if actor.actions and (person := detected_person(scene, actor)) is not None:
            suspects[person] |= _marked(with_implied(actor.actions), actions)
    return (suspects | ~suspects.any(axis=0)) & _marked(_stated(photo), actions)
