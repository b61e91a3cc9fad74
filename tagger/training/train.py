"""`tagger train`: from data sets and verdicts to a model folder."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.manifest import MANIFEST_FILE, Manifest, read_manifest
from tagger.actions.paper import PaperModel
from tagger.actions.vocabulary import with_implied
from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.training.corrections import fit_corrections
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.read import read_dataset
from tagger.training.examples import TrainingOptions, load_examples, verdict_examples, with_variants
from tagger.training.fit import fit_model
from tagger.training.fitting.bags import Example
from tagger.training.paper.fit import fit_paper, is_of_use

FEW_PHOTOS = 10


def train(
    datasets: Sequence[Path],
    out: Path,
    kind: str,
    options: TrainingOptions,
    catalog: Catalog | None = None,
) -> Manifest:
    """kind: as in a manifest. With the verdicts in `catalog`, the shipped model is corrected."""
    _claim_model_folder(out)
    photos = training_photos(datasets)
    if catalog and kind != "paper":
        verdicts = _verdicts(catalog, options, alone=False)
        return _correct(load_examples(photos, options) + verdicts, out, options)
    examples = training_examples(photos, kind, options)
    examples += _verdicts(catalog, options, alone=True) if catalog else []
    model = fit(examples, kind, options)
    labels = {
        (photo.path, action)
        for photo, scene in examples
        for action in with_implied(photo.actions)
        if scene.people
    }
    counts = Counter(action for _, action in labels)
    if few := [f"{it} ({counts[it]})" for it in model.manifest.actions if counts[it] < FEW_PHOTOS]:
        options.report(f"Too few photos with people to learn these well: {', '.join(few)}")
    model.save(out)
    return model.manifest


def _verdicts(catalog: Catalog, options: TrainingOptions, alone: bool) -> list[Example]:
    examples = verdict_examples(catalog, options, alone)
    options.report(f"Verdicts to learn from: {len(examples):,}")
    return examples


def _correct(examples: Sequence[Example], out: Path, options: TrainingOptions) -> Manifest:
    with threadpool_limits(1):
        corrections = fit_corrections(examples, options.seed, options.report)
    corrections.save(out)
    return corrections.manifest


def training_photos(datasets: Sequence[Path]) -> list[LabelledPhoto]:
    """Never those of a validation or test split."""
    photos = []
    for path in datasets:
        if not (usable := [it for it in read_dataset(path) if it.split in ("train", None)]):
            raise TaggerError(f"{path}: every photo is in a validation or test split")
        photos += usable
    return photos


def training_examples(
    photos: Sequence[LabelledPhoto], kind: str, options: TrainingOptions
) -> list[Example]:
    if kind == "paper":
        return load_examples(list(filter(is_of_use, photos)), options)
    return with_variants(load_examples(photos, options), options)


def fit(
    examples: Sequence[Example], kind: str, options: TrainingOptions
) -> AppearanceModel | PaperModel:
    # The products are too small to gain from threads, whose number would change the rounding.
    with threadpool_limits(1):
        if kind == "paper":
            return fit_paper(examples, options.seed, options.report)
        return fit_model(examples, options.seed, options.report)


def _claim_model_folder(folder: Path) -> None:
    """Other programs have files of these names too, so an earlier model must really be one."""
    claim_folder(folder, MANIFEST_FILE)
    if (folder / MANIFEST_FILE).exists():
        try:
            read_manifest(folder.absolute())
        except TaggerError as error:
            raise TaggerError(
                f"{folder / MANIFEST_FILE} is no model that tagger can replace. "
                "Give a new or empty folder."
            ) from error


def claim_folder(folder: Path, sign: str) -> None:
    """Before any long work: the folder must be new, empty, or an earlier one with this file."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(not it.name.startswith(".") for it in folder.iterdir()) and not (folder / sign).exists():
        raise TaggerError(f"{folder} holds other files. Give a new or empty folder.")
