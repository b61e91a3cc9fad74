"""Trains a model of the default kind."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.matcher import Matcher, matcher
from tagger.actions.network import Encoder
from tagger.actions.rbm import Array
from tagger.base.errors import TaggerError
from tagger.base.logistic import sigmoid
from tagger.training.fitting.bags import Bags, Example, find_rivals, make_bags, named_actions
from tagger.training.fitting.encoder import fit_encoder
from tagger.training.fitting.fine_tuning import fit_network
from tagger.training.fitting.picture_path import fit_familiarity, fit_picture_path
from tagger.training.fitting.recipe import Recipe
from tagger.training.fitting.thresholds import choose_thresholds, fit_calibration

FOLDS = 4
ENOUGH_ORDINARY = 200
"""With this many photos of none of its actions, a model needs no `Familiarity` ceiling."""

Matchers = Callable[[set[Path]], Matcher]
"""Gives a matcher that has not seen these photos."""


def fit_model(
    examples: Sequence[Example],
    seed: int = 0,
    report: Callable[[str], None] = lambda message: None,
    matchers: Matchers = lambda unseen: matcher(),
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
    odds = validate(bags, actions, encoder, rivals, recipe, random, matchers)
    calibration = fit_calibration(odds, bags)
    judged = np.flatnonzero(bags.as_scanned)
    scores = sigmoid(odds[judged] @ calibration[:-1] + calibration[-1])
    thresholds = choose_thresholds(scores, bags.select(judged))

    report("Training on all photos")
    ordinary = (bags.as_scanned & bags.complete & ~bags.shown.any(axis=1)).sum()
    return AppearanceModel.assemble(
        fit_network(bags, encoder, rivals, recipe, random),
        fit_picture_path(bags, actions, rivals, matcher()),
        calibration,
        fit_familiarity(bags, matcher()) if ordinary < ENOUGH_ORDINARY else None,
        dict(zip(actions, thresholds.astype(float).round(3).tolist(), strict=True)),
    )


def validate(
    bags: Bags,
    actions: Sequence[str],
    encoder: Encoder,
    rivals: Array,
    recipe: Recipe,
    random: np.random.Generator,
    matchers: Matchers,
) -> Array:
    """(bags, actions, 2): the log odds of the DBN and the picture path, each from a fit that
    had not seen the photo."""
    folds = deal_folds(bags.groups, random)
    odds = np.zeros((*bags.shown.shape, 2), np.float32)
    for fold in np.unique(folds) if len(set(bags.groups)) > 1 else ():
        seen, unseen = (bags.select(np.flatnonzero(f)) for f in (folds != fold, folds == fold))
        network = fit_network(seen, encoder, rivals, recipe, random)
        best = unseen.best(network.log_odds(unseen.features))
        path = fit_picture_path(seen, actions, rivals, matchers(set(unseen.paths)))
        odds[folds == fold] = path.beside(path.log_odds(unseen.pictures, rivals), best)
    return odds


def deal_folds(groups: Array, random: np.random.Generator) -> Array:
    """A fold for each row. Rows of one group share theirs."""
    distinct, group = np.unique(groups, return_inverse=True)
    folds: Array = (random.permutation(len(distinct)) % FOLDS)[group]
    return folds
