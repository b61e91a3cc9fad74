"""Fits corrections to the shipped model, and keeps only those that hold on photos left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash
from safetensors.numpy import save

from tagger.actions import similarity
from tagger.actions.corrected import (
    SUREST,
    CorrectedModel,
    corrected,
    kernel,
    log_odds,
    person_vectors,
)
from tagger.actions.manifest import Manifest
from tagger.actions.model import load_model
from tagger.actions.rbm import Array
from tagger.base.errors import TaggerError
from tagger.base.logistic import sigmoid
from tagger.scene import Scene
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.fit import deal_folds
from tagger.training.fitting.bags import Example, detected_person, named_actions
from tagger.vision.version import VISION_VERSION

VARIANCE = 40.0
"""Of a correction, in log odds, before any label is seen."""
NEW_THRESHOLD = 0.6
MOST_PEOPLE = 600
"""For one action. Those that the shipped model is furthest off about are taken."""


@dataclass(frozen=True)
class _Cases:
    """For one action, the person whom each label is about."""

    people: Array
    odds: Array
    shown: Array
    photos: Array


def fit_corrections(
    examples: Sequence[Example], seed: int, report: Callable[[str], None]
) -> CorrectedModel:
    examples = [(photo, scene) for photo, scene in examples if scene.people]
    if not examples:
        raise TaggerError("Training needs a verdict or a label on a photo with people.")
    shipped, mean = load_model(), similarity.mean_embedding()
    thresholds = dict(shipped.manifest.thresholds)
    thresholds |= {it: NEW_THRESHOLD for it in named_actions(examples) if it not in thresholds}
    new = len(thresholds) - len(shipped.manifest.actions)
    odds = [log_odds(np.pad(shipped.score(scene), [(0, 0), (0, new)])) for _, scene in examples]
    people = [person_vectors(scene, mean) for _, scene in examples]
    random, tensors = np.random.default_rng(seed), {"mean": np.ascontiguousarray(mean)}
    for column, (action, threshold) in enumerate(thresholds.items()):
        cases = _cases(action, examples, people, [it[:, column] for it in odds])
        least = log_odds(np.array(threshold, np.float32))
        if not (before := int(((cases.odds >= least) != cases.shown).sum())):
            continue
        after = int(((_validated(cases, random) >= least) != cases.shown).sum())
        found = f"{action}: {before} of {len(cases.shown)} wrong with the shipped model"
        if after > before:
            report(f"{found}, and {after} with corrections. It is left as shipped.")
            continue
        report(f"{found}, and {after} with corrections from the other photos.")
        tensors[f"people.{action}"] = cases.people
        tensors[f"weights.{action}"] = _weights(cases, np.ones(len(cases.odds), bool))
    manifest = Manifest(
        "corrected", xxhash.xxh3_64_hexdigest(save(tensors)), VISION_VERSION, thresholds
    )
    return CorrectedModel(manifest, shipped, tensors)


def _cases(
    action: str, examples: Sequence[Example], people: Sequence[Array], odds: Sequence[Array]
) -> _Cases:
    rows = []
    for place, (photo, scene) in enumerate(examples):
        if (shown := photo.shows(action)) is not None:
            person = _actor(action, photo, scene)
            person = int(odds[place].argmax()) if person is None else person
            rows.append((people[place][person], odds[place][person], shown, str(photo.path)))
    rows = sorted(rows, key=lambda row: row[1] if row[2] else -row[1])[:MOST_PEOPLE]
    return _Cases(*(np.array([row[field] for row in rows]) for field in range(4)))


def _actor(action: str, photo: LabelledPhoto, scene: Scene) -> int | None:
    for actor in photo.people or ():
        if action in (actor.actions or ()) and (found := detected_person(scene, actor)) is not None:
            return found
    return None


def _validated(cases: _Cases, random: np.random.Generator) -> Array:
    """Each case's log odds, corrected from the photos of the other folds."""
    folds, odds = deal_folds(cases.photos, random), cases.odds.copy()
    for fold in np.unique(folds):
        seen = folds != fold
        correction = kernel(cases.people[~seen], cases.people[seen]) @ _weights(cases, seen)
        odds[~seen] = corrected(cases.odds[~seen], correction)
    return odds


def _weights(cases: _Cases, used: Array) -> Array:
    """Gaussian process classification around the shipped log odds, by Newton's method."""
    prior = cases.odds[used].clip(-SUREST, SUREST)
    covariance = VARIANCE * kernel(cases.people[used], cases.people[used])
    weights = np.zeros(len(prior))
    for _ in range(20):
        probability = sigmoid(prior + covariance @ weights)
        # The floor damps the steps, which would overshoot where the prior is sure and wrong.
        curvature = np.maximum(probability * (1 - probability), 0.1)
        hessian = np.eye(len(prior)) + curvature[:, None] * covariance
        weights += np.linalg.solve(hessian, cases.shown[used] - probability - weights)
    return np.asarray(VARIANCE * weights, np.float32)
