"""`tagger train`: from data sets and verdicts to a model folder."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from tagger.actions.appearance_model import AppearanceModel
from tagger.actions.manifest import MANIFEST_FILE, Manifest
from tagger.actions.paper import PaperModel
from tagger.actions.vocabulary import with_implied
from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.read import read_dataset
from tagger.training.examples import Run, load_examples, verdict_examples, with_variants
from tagger.training.fit import fit_model
from tagger.training.fitting.bags import Example
from tagger.training.paper.fit import fit_paper, is_of_use

FEW_PHOTOS = 10


def train(
    datasets: Sequence[Path], out: Path, kind: str, run: Run, catalog: Catalog | None = None
) -> Manifest:
    """kind: as in a manifest. The verdicts in `catalog` are learnt too."""
    claim_folder(out, MANIFEST_FILE)
    examples = training_examples(training_photos(datasets), kind, run)
    if catalog:
        verdicts = verdict_examples(catalog, run)
        run.report(f"Verdicts to learn from: {len(verdicts):,}")
        examples += verdicts
    model = fit(examples, kind, run)
    labels = {
        (photo.path, action)
        for photo, scene in examples
        for action in with_implied(photo.actions)
        if scene.people
    }
    counts = Counter(action for _, action in labels)
    if few := [f"{it} ({counts[it]})" for it in model.manifest.actions if counts[it] < FEW_PHOTOS]:
        run.report(f"Too few photos with people to learn these well: {', '.join(few)}")
    model.save(out)
    return model.manifest


def training_photos(datasets: Sequence[Path]) -> list[LabelledPhoto]:
    """Never those of a validation or test split."""
    photos = []
    for path in datasets:
        if not (usable := [it for it in read_dataset(path) if it.split in ("train", None)]):
            raise TaggerError(f"{path}: every photo is in a validation or test split")
        photos += usable
    return photos


def training_examples(photos: Sequence[LabelledPhoto], kind: str, run: Run) -> list[Example]:
    if kind == "paper":
        return load_examples(list(filter(is_of_use, photos)), run)
    return with_variants(load_examples(photos, run), run)


def fit(examples: Sequence[Example], kind: str, run: Run) -> AppearanceModel | PaperModel:
    # The products are too small to gain from threads, whose number would change the rounding.
    with threadpool_limits(1):
        if kind == "paper":
            return fit_paper(examples, run.seed, run.report)
        return fit_model(examples, run.seed, run.report)


def claim_folder(folder: Path, sign: str) -> None:
    """Before any long work: the folder must be new, empty, or an earlier one with this file."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(not it.name.startswith(".") for it in folder.iterdir()) and not (folder / sign).exists():
        raise TaggerError(f"{folder} holds other files. Give a new or empty folder.")
