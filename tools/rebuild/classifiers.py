"""Fits all that reads the vision networks' features: the matcher, the learner and both models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from tagger.actions.matcher import matcher
from tagger.actions.vocabulary import with_implied
from tagger.base.paths import MODELS
from tagger.training.examples import TrainingOptions, load_examples, with_variants
from tagger.training.fit import fit_model
from tagger.training.fitting.bags import Example
from tagger.training.train import fit, training_examples
from tools.datasets import TRAINING_SETS, is_guard, photos_of
from tools.rebuild import words
from tools.rebuild.highlights import fit_impressions
from tools.rebuild.learner import fit_learner
from tools.rebuild.lessons import gather_lessons
from tools.rebuild.matcher import fit_matcher
from tools.rebuild.writing import fit_writing

LEAST_PHOTOS = 15
"""An action with fewer is scored better from its phrase than by the DBN."""


def training_sets(data: Path, options: TrainingOptions) -> dict[str, list[Example]]:
    return {
        name: load_examples([it for it in photos_of(data, name) if not is_guard(it)], options)
        for name in TRAINING_SETS
    }


@threadpool_limits.wrap(1)
def fit_classifiers(data: Path, work: Path, options: TrainingOptions) -> None:
    sets = training_sets(data, options)
    examples = [example for each in sets.values() for example in each]

    options.report("matcher")
    words.embed_actions()
    lessons = gather_lessons(data, examples, work)
    folds = words.Folds(lessons)
    words.fit_words(data, folds)

    options.report("learner")
    words.update_fitted(fit_learner(sets))

    options.report("default")
    model = fit_model(
        with_variants(for_the_dbn(examples), options),
        report=options.report,
        matchers=lambda unseen: replace(
            fit_matcher(lessons.without_photos(unseen)), profile_weights=matcher().profile_weights
        ),
    )
    model.save(MODELS / "default")
    words.fit_tags(examples, model.manifest.actions, folds)
    fit_impressions([scene for _, scene in sets["everyday"] + sets["groups"]])
    fit_writing(data, work)

    options.report("paper")
    sources = ("willow", "stanford40", "everyday")
    photos = [photo for name in sources for photo in photos_of(data, name) if not is_guard(photo)]
    fit(training_examples(photos, "paper", options), "paper", options).save(MODELS / "paper")


def for_the_dbn(examples: Sequence[Example]) -> list[Example]:
    """Without the labels of rare actions. Their photos stay, as negatives of their look-alikes."""
    counts = Counter(it for photo, scene in examples if scene.people for it in photo.actions)
    rare = {action for action, count in counts.items() if count < LEAST_PHOTOS}
    return [
        (replace(photo, actions=(photo.actions | with_implied(photo.actions & rare)) - rare), scene)
        for photo, scene in examples
    ]
