"""Trains a model of the default kind."""

from collections.abc import Callable, Sequence

import numpy as np

from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.rbm import sigmoid
from tagger.errors import TaggerError
from tagger.training.fitting.bags import Example, find_rivals, make_bags, named_actions
from tagger.training.fitting.encoding import fit_encoder
from tagger.training.fitting.recipe import Recipe
from tagger.training.fitting.thresholds import choose_thresholds, fit_calibration
from tagger.training.fitting.tuning import fit_network

FOLDS = 4


def fit_model(
    examples: Sequence[Example],
    seed: int = 0,
    report: Callable[[str], None] = lambda message: None,
    recipe: Recipe = Recipe(),  # noqa: B008
) -> AppearanceModel:
    """Calibration and thresholds come from cross-validation; the network learns from all."""
    examples = [(photo, scene) for photo, scene in examples if scene.people]
    actions = named_actions(examples)
    if not actions or len({photo.path for photo, _ in examples}) < FOLDS:
        raise TaggerError(f"Training needs an action, and {FOLDS} or more photos with people.")
    random = np.random.default_rng(seed)
    bags, rivals = make_bags(examples, actions), find_rivals(examples, actions)
    encoder = fit_encoder(bags.features, recipe, random)

    groups, group = np.unique(bags.groups, return_inverse=True)
    folds = (random.permutation(len(groups)) % FOLDS)[group]
    log_odds = np.zeros(bags.shown.shape, np.float32)
    for fold in np.unique(folds):
        report(f"Validating, {fold + 1} of {FOLDS}")
        seen, unseen = (bags.select(np.flatnonzero(f)) for f in (folds != fold, folds == fold))
        network = fit_network(seen, encoder, rivals, recipe, random)
        log_odds[folds == fold] = unseen.best(network.log_odds(unseen.features))
    calibration = fit_calibration(log_odds, bags)
    thresholds = choose_thresholds(sigmoid(calibration[0] * log_odds + calibration[1]), bags)

    report("Training on all photos")
    network = fit_network(bags, encoder, rivals, recipe, random)
    named = dict(zip(actions, thresholds.astype(float).round(3).tolist(), strict=True))
    return AppearanceModel.assemble(network, calibration, named)
