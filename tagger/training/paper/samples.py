"""The paper's training samples: labelled and detected layouts, flipped and jittered."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tagger.actions.layout import SLOTS, Layout, flipped, layout
from tagger.actions.paper import scored_layout
from tagger.actions.rbm import Array
from tagger.geometry import Line
from tagger.scene import PAPER_OBJECTS, Object, Person, Scene
from tagger.training.datasets.photo import LabelledPerson, LabelledPhoto
from tagger.vision.parts import body_parts
from tagger.vision.pipeline import REACH

JITTER = 10
"""Pixels, where a head is 50 long."""
_SAME_PERSON = 0.4
_FEWEST_PARTS = 4


class ScoredLayout(NamedTuple):
    layout: Layout
    scores: Array


def actor_samples(
    photo: LabelledPhoto, scene: Scene
) -> tuple[ScoredLayout | None, ScoredLayout | None]:
    """Whoever the photo's label is about: as detected, and as labelled. Either may be missing."""
    actors = [person for person in photo.people or () if person.actions]
    actor = max(actors, key=lambda person: person.box.area, default=None)
    found = _detected(scene, actor) if actor else next(iter(scene.people), None)
    if found and not actor:
        alike = (it for it in photo.people or () if it.box.iou(found.box) > _SAME_PERSON)
        actor = max(alike, key=lambda person: person.box.iou(found.box), default=None)
    return (
        ScoredLayout(*scored_layout(scene, found)) if found and found.crop else None,
        labelled_sample(photo, scene, actor) if actor else None,
    )


def labelled_sample(
    photo: LabelledPhoto, scene: Scene, person: LabelledPerson
) -> ScoredLayout | None:
    """From labelled joints and boxes. Detections stand in for a kind of object that has no box."""
    if person.joints is None:
        return None
    joints = np.array(person.joints, np.float32)
    joints[:, 2] = joints[:, 2] > 0
    parts = body_parts(joints, scene.aspect)
    if person.guessed:
        # Guessed joints include legs that are out of the picture.
        found = _detected(scene, person)
        parts = {name: part for name, part in parts.items() if found and name in found.parts}
    if len(parts) < _FEWEST_PARTS:
        return None
    objects = [Object(it.name, it.box, 1) for it in photo.objects or () if it.name in PAPER_OBJECTS]
    boxed = {it.name for it in objects}
    objects += [it for it in scene.objects if it.name not in boxed]
    near = tuple(i for i, it in enumerate(objects) if it.box.overlap(person.box.grown(REACH)))
    labelled = Person(person.box, 1, parts, near)
    return ScoredLayout(*scored_layout(replace(scene, objects=tuple(objects)), labelled))


def augmented(samples: Sequence[ScoredLayout], random: np.random.Generator) -> tuple[Layout, Array]:
    """Each sample jittered, and then each once more, flipped. Gives layouts and scores."""
    layouts, scores = (np.array(column) for column in zip(*samples, strict=True))
    # Scores ride in the place of isExist, so that they change sides with their parts.
    carrier = np.zeros_like(layouts)
    carrier[:, ::6] = scores
    return (
        jittered(np.concatenate([layouts, flipped(layouts)]), random),
        np.concatenate([scores, flipped(carrier)[:, ::6]]),
    )


def jittered(layouts: Layout, random: np.random.Generator) -> Layout:
    """Every part and object moved by its own random step, and measured from the head again."""
    slots = layouts.reshape(len(layouts), len(SLOTS), 6).copy()
    slots[..., 1:5] += np.tile(random.uniform(-JITTER, JITTER, (*slots.shape[:2], 2)), 2)
    moved = (
        {name: Line(*slot[1:5]) for name, slot in zip(SLOTS, row.tolist(), strict=True) if slot[0]}
        for row in slots
    )
    return np.array([layout(lines, aspect=1) for lines in moved])


def _detected(scene: Scene, person: LabelledPerson) -> Person | None:
    alike = (it for it in scene.people if it.box.iou(person.box) > _SAME_PERSON)
    return max(alike, key=lambda it: it.box.iou(person.box), default=None)
