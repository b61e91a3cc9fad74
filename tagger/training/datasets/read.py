"""Tells the layouts of labelled photos apart."""

from pathlib import Path

from tagger.base.errors import TaggerError
from tagger.training.datasets.coco import read_coco
from tagger.training.datasets.files import is_visible, reading
from tagger.training.datasets.folders import read_folders
from tagger.training.datasets.lines import read_label_lines
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.voc import ANNOTATION_FOLDERS, read_voc


def read_dataset(path: Path) -> list[LabelledPhoto]:
    """The labels in a folder or a JSON file, in a fixed order. No photo is opened."""
    with reading(path):
        photos = _read_folder(path) if path.is_dir() else _read_file(path)
    if not photos:
        raise TaggerError(
            f"{path}: no labelled photos here. Give a folder that holds a folder for each action, "
            "a Stanford 40 or VOC folder, a COCO JSON file or a labels.jsonl."
        )
    return photos


def _read_file(path: Path) -> list[LabelledPhoto]:
    path.stat()
    if path.suffix.lower() == ".jsonl":
        return read_label_lines(path)
    return read_coco(path) if path.suffix.lower() == ".json" else []


def _read_folder(root: Path) -> list[LabelledPhoto]:
    if (root / "labels.jsonl").is_file():
        return read_label_lines(root / "labels.jsonl")
    for name in ANNOTATION_FOLDERS:
        if (root / name).is_dir() and (root / "JPEGImages").is_dir():
            return read_voc(root, root / name)
    if files := [path for path in sorted(root.glob("annotations/*.json")) if is_visible(path.name)]:
        return [photo for path in files for photo in read_coco(path)]
    return read_folders(root)
