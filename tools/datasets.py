"""The labelled photos that the shipped weights are made from and measured on."""

import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from tagger.actions.vocabulary import vocabulary
from tagger.geometry import Box
from tagger.media.opening import read_picture
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.read import read_dataset
from tagger.vision.views import Pixels
from tools import labels
from tools.captions import read_captions, read_lines

TRAINING_SETS = ("everyday", "stanford40", "extra", "har", "captioned", "groups")
EVENTS = {
    "picnic": "picnicking",
    "handshaking": "shaking_hands",
    "shoppers": "shopping",
    "dancing": "dancing",
}
"""The events of `groups` that are measured, and their actions."""


def photos_of(data: Path, name: str, split: str = "train") -> list[LabelledPhoto]:
    """The photos of that split, or all of a set that has no splits.

    Training photos get the labels of `tools.labels` as well. Test photos have their source's alone.
    """
    if name == "captioned":
        label = labels.learnt_from_captions if split == "train" else labels.counted_by_captions
        photos = [label(*photo) for photo in read_captions(data, split).items()]
    elif name == "groups":
        photos = _groups(data)
    else:
        photos = _COMPLETE.get(name, list)(read_dataset(data / name))
    photos = [photo for photo in photos if photo.split in (split, None)]
    return [labels.as_looked_at(photo, data) for photo in photos] if split == "train" else photos


def _everyday(photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
    lines = read_lines(photos[0].path.with_name("labels.jsonl"))
    about = {line["photo"]: line["about"] or "" for line in lines}
    return [
        labels.with_hidden(
            labels.with_description(photo, about[photo.path.name]), labels.FIRST_SIXTY
        )
        if photo.split == "train"
        else replace(photo, covers=labels.FIRST_SIXTY if photo.covers is None else photo.covers)
        for photo in photos
    ]


def _har(photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
    """Unlike other label lines, these speak only for the actions that they name."""
    named = frozenset(action for photo in photos for action in photo.actions)
    return _one_label_each([replace(photo, covers=named) for photo in photos])


def _extra(photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
    """All of `none/sumo_*` is held out at once, as a sport never seen."""

    def of_sport(photo: LabelledPhoto) -> LabelledPhoto:
        sport = photo.path.stem.rpartition("_")[0]
        return labels.with_sport(replace(photo, group=sport), sport)

    return _one_label_each([photo if photo.actions else of_sport(photo) for photo in photos])


def _one_label_each(photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
    return [
        photo if photo.split == "test" else labels.with_hidden(photo, photo.covers or frozenset())
        for photo in photos
    ]


_COMPLETE = {"everyday": _everyday, "har": _har, "extra": _extra, "stanford40": _one_label_each}


def _groups(data: Path) -> list[LabelledPhoto]:
    """A test photo has its event's action, which it may not show. The others were looked at."""
    photos = []
    for line in read_lines(data / "groups" / "faces.jsonl"):
        photo = LabelledPhoto(data / "groups" / line["photo"], line["split"], covers=frozenset())
        if photo.split == "test" and line["event"] in EVENTS:
            action = frozenset([EVENTS[line["event"]]])
            photo = replace(photo, actions=action, covers=action)
        elif labels.was_looked_at(photo.path, data):
            photo = replace(photo, covers=frozenset(vocabulary()))
        photos.append(photo)
    return photos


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
