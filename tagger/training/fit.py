"""Trains a model of the default kind."""

from collections.abc import Callable, Sequence

import numpy as np

from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.network import Encoder
from tagger.actions.rbm import Array
from tagger.base.errors import TaggerError
from tagger.base.logistic import sigmoid
from tagger.training.fitting.bags import Bags, Example, find_rivals, make_bags, named_actions
from tagger.training.fitting.encoder import fit_encoder
from tagger.training.fitting.fine_tuning import fit_network
from tagger.training.fitting.recipe import Recipe
from tagger.training.fitting.thresholds import choose_thresholds, fit_calibration

FOLDS = 4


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
    encoder = fit_encoder(bags.features, recipe, random)

    report(f"Validating in {FOLDS} folds")
    odds = validate(bags, encoder, rivals, recipe, random)
    calibration = fit_calibration([odds], bags, bags.as_scanned)
    judged = np.flatnonzero(bags.as_scanned)
    scores = sigmoid(calibration[0] * odds[judged] + calibration[1])
    thresholds = choose_thresholds(scores, bags.select(judged))

    report("Training on all photos")
    return AppearanceModel.assemble(
        fit_network(bags, encoder, rivals, recipe, random),
        calibration,
        dict(zip(actions, thresholds.astype(float).round(3).tolist(), strict=True)),
    )


def validate(
    bags: Bags, encoder: Encoder, rivals: Array, recipe: Recipe, random: np.random.Generator
) -> Array:
    """Log odds, (bags, actions), each from a fit that had not seen the photo."""
    groups, group = np.unique(bags.groups, return_inverse=True)
    folds = (random.permutation(len(groups)) % FOLDS)[group]
    odds = np.zeros(bags.shown.shape, np.float32)
    for fold in np.unique(folds) if len(groups) > 1 else ():
        seen, unseen = (bags.select(np.flatnonzero(f)) for f in (folds != fold, folds == fold))
        network = fit_network(seen, encoder, rivals, recipe, random)
        odds[folds == fold] = unseen.best(network.log_odds(unseen.features))
    return odds
