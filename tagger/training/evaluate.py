"""`tagger evaluate`: a model's results on labelled photos, or a kind of model's across folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tagger.actions.manifest import read_manifest, read_trained_manifest
from tagger.actions.model import ActionModel, load_model
from tagger.actions.vocabulary import with_implied
from tagger.base.errors import TaggerError
from tagger.training.datasets.files import content_key
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.read import read_dataset
from tagger.training.examples import TrainingOptions, load_examples
from tagger.training.fitting.bags import Example
from tagger.training.report import prepare_report, write_report
from tagger.training.results import Result, Summary, result_of, summarise
from tagger.training.train import fit, training_examples, training_photos

Fit = Callable[[Sequence[Example]], ActionModel]


def measure(
    dataset: Path,
    model: str,
    options: TrainingOptions,
    split: str | None = None,
    folds: int | None = None,
    also: Sequence[Path] = (),
    report: Path | None = None,
) -> Summary:
    manifest = read_manifest(model)
    if manifest.caveat and not folds:
        options.report(manifest.caveat)
    # Folds are for trying things out, which must not wear out the test split.
    photos = (
        training_photos([dataset]) if folds and not split else photos_to_measure(dataset, split)
    )
    more = training_photos(also)
    if report:
        prepare_report(report)
    if folds:
        results = cross_validate(photos, folds, manifest.kind, options, more)
    else:
        results = evaluate(load_model(model), photos, options)
        # Labels that speak for "every action" were not written with those from words in mind.
        counted = set(read_trained_manifest(model).actions)
        counted |= with_implied(action for photo in photos for action in photo.actions)
        results = [replace(it, tags=it.tags & counted) for it in results]
    labelled = {action for result in results for action in result.photo.actions}
    if unknown := sorted(labelled.difference(*(result.scores for result in results))):
        options.report(f"Not measured, since the model does not know them: {', '.join(unknown)}")
    summary = summarise(results)
    if report:
        write_report(report, results, summary)
    return summary


def photos_to_measure(dataset: Path, split: str | None = None) -> list[LabelledPhoto]:
    """Unless one is named, the test split, else the validation split, else all."""
    photos = read_dataset(dataset)
    present = {photo.split for photo in photos}
    if split and split not in present:
        raise TaggerError(f"{dataset}: there is no {split} split")
    chosen = split or next((it for it in ("test", "validation") if it in present), None)
    return [photo for photo in photos if chosen in (None, photo.split)]


def evaluate(
    model: ActionModel, photos: Sequence[LabelledPhoto], options: TrainingOptions
) -> list[Result]:
    return [result_of(model, *example) for example in _readable(photos, options)]


def cross_validate(
    photos: Sequence[LabelledPhoto],
    folds: int,
    kind: str,
    options: TrainingOptions,
    also: Sequence[LabelledPhoto] = (),
    fit_with: Fit | None = None,
) -> list[Result]:
    """Each photo's result from a model trained on the other folds, and on `also`."""
    examples = _readable(photos, options)
    if len(examples) < folds:
        raise TaggerError(f"{len(examples)} photos are too few for {folds} folds.")
    photos = [photo for photo, _ in examples]
    training = training_examples([*photos, *also], kind, options)
    # By content, since a copy of a held-out photo may lie under another name or in `also`.
    keys = {photo.path: content_key(photo.path) for photo in [*photos, *also]}
    places = fold_of_each(photos, folds, options.seed)
    results: dict[int, Result] = {}
    for fold in range(folds):
        options.report(f"Fold {fold + 1} of {folds}")
        held = [index for index, place in enumerate(places) if place == fold]
        unseen = {keys[photos[index].path] for index in held}
        seen = [example for example in training if keys[example[0].path] not in unseen]
        quietly = replace(options, report=lambda message: None)
        model = fit_with(seen) if fit_with else fit(seen, kind, quietly)
        results |= {index: result_of(model, *examples[index]) for index in held}
    # A fold that never saw an action has missed it, and must not be let off.
    nothing = {action: 0.0 for result in results.values() for action in result.scores}
    return [
        replace(result, scores=nothing | result.scores) for _, result in sorted(results.items())
    ]


def fold_of_each(photos: Sequence[LabelledPhoto], folds: int, seed: int) -> list[int]:
    """Each action's photos are dealt evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(photos)).tolist()
    order = sorted(shuffled, key=lambda index: sorted(photos[index].actions))
    return [int(rank) % folds for rank in np.argsort(order)]


def _readable(photos: Sequence[LabelledPhoto], options: TrainingOptions) -> list[Example]:
    if examples := load_examples(photos, options):
        return examples
    raise TaggerError(f"{photos[0].path.parent}: none of the labelled photos could be read")
