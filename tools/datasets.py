"""The labelled photos that the shipped weights are made from and measured on."""

import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from tagger.geometry import Box
from tagger.media.opening import read_picture
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.read import read_dataset
from tagger.vision.views import Pixels

TRAINING_SETS = ("everyday", "stanford40", "extra", "har")


def photos_of(data: Path, name: str, split: str = "train") -> list[LabelledPhoto]:
    """The photos of that split, or all of a set that has no splits."""
    photos = read_dataset(data / name)
    if name == "har":  # Unlike other label lines, these speak only for the actions that they name.
        named = frozenset(action for photo in photos for action in photo.actions)
        photos = [replace(photo, covers=named) for photo in photos]
    if name == "extra":  # All of `none/sumo_*` is held out at once, as a sport never seen.
        photos = [
            photo if photo.actions else replace(photo, group=photo.path.stem.rpartition("_")[0])
            for photo in photos
        ]
    return [photo for photo in photos if photo.split in (split, None)]


def is_ordinary(photo: LabelledPhoto) -> bool:
    """Like a user's photos. Those of the other sets all show somebody doing something."""
    return photo.path.parent.name == "everyday"


def is_held_out(photo: LabelledPhoto) -> bool:
    """An eighth of the training photos. The vision heads are judged on them, and never see them."""
    return zlib.crc32(photo.path.stem.encode()) % 8 == 0


def is_guard(photo: LabelledPhoto) -> bool:
    """A quarter of those, which nothing shipped learns from. Tests guard accuracy on them."""
    return zlib.crc32(photo.path.stem.encode()) % 32 == 0


def pixels_of(photo: LabelledPhoto) -> Pixels:
    return np.asarray(read_picture(photo.path, 1000))


def faces_of(data: Path, split: str = "train") -> dict[LabelledPhoto, list[Box]]:
    """The photos of `groups`, each with the box of every face in it."""
    lines = (data / "groups" / "faces.jsonl").read_text(encoding="utf-8").splitlines()
    return {
        LabelledPhoto(data / "groups" / row["photo"]): [Box(*face) for face in row["faces"]]
        for row in map(json.loads, lines)
        if row["split"] == split
    }
