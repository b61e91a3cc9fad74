"""Section 4.1 of the paper: pre-training, then fine-tuning, at its rates and iteration counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tagger.actions.dbn import DBN
from tagger.actions.layout import SIZE, SLOTS
from tagger.actions.paper import Inputs, PaperModel
from tagger.actions.rbm import Array
from tagger.actions.vocabulary import vocabulary, with_implied
from tagger.base.errors import TaggerError
from tagger.base.logistic import softmax
from tagger.scene import PAPER_OBJECTS
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.fitting.bags import Example
from tagger.training.paper.floors import choose_floors, fit_inputs
from tagger.training.paper.samples import ScoredLayout, actor_samples, augmented, labelled_sample

ACTIONS = tuple(name for name, action in vocabulary().items() if action.willow)
HIDDEN = (200, 50)
REPEATS = 10
PRETRAINING_RATE, TUNING_RATE = 0.01, 0.1
BATCHES = 10
"""Batches in an epoch of fine-tuning. The paper gives no batch size. See docs/paper.md."""
PRETRAINING_BATCH = 128


@dataclass(frozen=True)
class PaperRecipe:
    """The paper's. Its tables leave out one thing at a time."""

    objects: bool = True
    labelled_layouts: bool = True
    pretraining_epochs: int = 100
    epochs: int = 1000


@dataclass(frozen=True)
class TrainingSet:
    inputs: Inputs
    actions: tuple[str, ...]
    visible: Array
    """(samples, 90)"""
    labels: Array
    """(samples,): indexes into the actions."""
    poses: Array
    """(samples, 90): labelled people whose action is not known, who serve pre-training alone."""


def fit_paper(
    examples: Sequence[Example],
    seed: int = 0,
    report: Callable[[str], None] = lambda message: None,
    recipe: PaperRecipe = PaperRecipe(),
) -> PaperModel:
    random = np.random.default_rng(seed)
    data = training_set(examples, recipe, random)
    dbn = DBN.random([SIZE, *HIDDEN, len(data.actions)], random)
    if recipe.pretraining_epochs:
        visible = np.concatenate([data.visible, data.poses])
        report(f"Pre-training on {len(visible):,} layouts")
        sigma = float(visible.var(axis=0).mean() ** 0.5)
        epochs = recipe.pretraining_epochs
        dbn.pretrain(visible, PRETRAINING_RATE, epochs, PRETRAINING_BATCH, random, sigma)
    report(f"Fine-tuning on {len(data.visible):,} layouts")
    fine_tune(dbn, data.visible, data.labels, recipe.epochs, random)
    return PaperModel.assemble(data.inputs, dbn, data.actions)


def is_of_use(photo: LabelledPhoto) -> bool:
    """Whether it shows one of the paper's actions, or has joints for pre-training."""
    posed = any(person.joints and not person.guessed for person in photo.people or ())
    return posed or not with_implied(photo.actions).isdisjoint(ACTIONS)


def training_set(
    examples: Sequence[Example], recipe: PaperRecipe, random: np.random.Generator
) -> TrainingSet:
    """20 samples a photo: half of them labelled and half detected, where it has both."""
    detected: list[tuple[ScoredLayout, str]] = []
    chosen: list[tuple[ScoredLayout, str]] = []
    poses: list[ScoredLayout | None] = []
    for photo, scene in examples:
        shown = with_implied(photo.actions).intersection(ACTIONS)
        if len(shown) == 1:
            (action,), (found, labelled) = shown, actor_samples(photo, scene)
            kinds = [it for it in (found, labelled if recipe.labelled_layouts else None) if it]
            detected += [(found, action)] if found else []
            chosen += [(it, action) for it in (kinds * REPEATS)[:REPEATS]]
        elif recipe.labelled_layouts:
            people = (person for person in photo.people or () if not person.guessed)
            poses += (labelled_sample(photo, scene, person) for person in people)
    actions = tuple(name for name in ACTIONS if any(name == action for _, action in detected))
    if len(actions) < 2:
        raise TaggerError(
            f"The paper's model needs photos of people for two or more of {', '.join(ACTIONS)}."
        )
    chosen = [(sample, action) for sample, action in chosen if action in actions]

    # No score is above 1, so that floor leaves an object out.
    floors = np.array([not recipe.objects and name in PAPER_OBJECTS for name in SLOTS], np.float32)
    floors = choose_floors(
        np.array([sample.layout for sample, _ in detected]),
        np.array([sample.scores for sample, _ in detected]),
        np.array([actions.index(action) for _, action in detected]),
        floors,
    )
    layouts, scores = augmented([sample for sample, _ in chosen], random)
    inputs = fit_inputs(layouts, scores, floors)
    visible = inputs.visible(layouts, scores)
    labels = np.tile([actions.index(action) for _, action in chosen], 2)
    usable = [pose for pose in poses if pose]
    unlabelled = inputs.visible(*augmented(usable, random)) if usable else visible[:0]
    return TrainingSet(inputs, actions, visible, labels, unlabelled)


def fine_tune(
    dbn: DBN, visible: Array, labels: Array, epochs: int, random: np.random.Generator
) -> None:
    """Plain gradient descent on the cross-entropy of a softmax top."""
    parameters = dbn.parameters()
    for _ in range(epochs):
        for batch in np.array_split(random.permutation(len(visible)), BATCHES):
            layers = dbn.forward(visible.take(batch, axis=0))
            error = softmax(layers[-1])
            error[np.arange(len(batch)), labels[batch]] -= 1
            steps = dbn.gradients(layers, error * (TUNING_RATE / len(batch)))
            for parameter, step in zip(parameters, steps, strict=True):
                parameter -= step
