"""Trains a model of the default kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.network import Encoder
from tagger.actions.rbm import Array
from tagger.actions.second_opinion import blended, is_unsure
from tagger.base.errors import TaggerError
from tagger.base.logistic import sigmoid
from tagger.training.fitting.bags import Bags, Example, find_rivals, make_bags, named_actions
from tagger.training.fitting.encoding import fit_encoder
from tagger.training.fitting.probe import fit_probe, phrases
from tagger.training.fitting.recipe import Recipe
from tagger.training.fitting.thresholds import choose_thresholds, fit_calibration, proven_actions
from tagger.training.fitting.tuning import fit_network

FOLDS = 4


@dataclass(frozen=True)
class Validation:
    """Log odds, (bags, actions), each from a fit that had not seen the photo."""

    calibration: Array
    blend: Array
    proven: Array
    first: Array
    final: Array


def fit_model(
    examples: Sequence[Example], seed: int = 0, report: Callable[[str], None] = lambda message: None
) -> AppearanceModel:
    """Calibration and thresholds come from cross-validation; the weights learn from all photos."""
    examples = [(photo, scene) for photo, scene in examples if scene.people]
    actions = named_actions(examples)
    if not actions or len({photo.path for photo, _ in examples}) < FOLDS:
        raise TaggerError(f"Training needs an action, and {FOLDS} or more photos with people.")
    random, recipe = np.random.default_rng(seed), Recipe()
    bags, rivals = make_bags(examples, actions), find_rivals(examples, actions)
    encoder, start = fit_encoder(bags.features, recipe, random), phrases(actions)

    report(f"Validating in {FOLDS} folds")
    found = validate(bags, encoder, start, rivals, recipe, random)
    judged = np.flatnonzero(bags.as_scanned)
    thresholds = choose_thresholds(sigmoid(found.final[judged]), bags.select(judged))

    report("Training on all photos")
    return AppearanceModel.assemble(
        fit_network(bags, encoder, rivals, recipe, random),
        found.calibration,
        fit_probe(bags, start, rivals),
        found.blend,
        found.proven,
        dict(zip(actions, thresholds.astype(float).round(3).tolist(), strict=True)),
    )


def validate(
    bags: Bags,
    encoder: Encoder,
    start: Array,
    rivals: Array,
    recipe: Recipe,
    random: np.random.Generator,
) -> Validation:
    groups, group = np.unique(bags.groups, return_inverse=True)
    folds = (random.permutation(len(groups)) % FOLDS)[group]
    first, second = np.zeros((2, *bags.shown.shape), np.float32)
    for fold in np.unique(folds) if len(groups) > 1 else ():
        seen, unseen = (bags.select(np.flatnonzero(f)) for f in (folds != fold, folds == fold))
        network = fit_network(seen, encoder, rivals, recipe, random)
        first[folds == fold] = unseen.best(network.log_odds(unseen.features))
        second[folds == fold] = fit_probe(seen, start, rivals).log_odds(unseen.gists, rivals)
    calibration = fit_calibration([first], bags, bags.as_scanned)
    first = calibration[0] * first + calibration[1]
    blend = fit_calibration([first, second], bags, bags.has_gist)
    proven = proven_actions(first, bags)
    asked = is_unsure(first, proven) & bags.has_gist
    final = np.where(asked[:, None], blended(first, second, blend), first)
    return Validation(calibration, blend, proven, first, final)
