"""A scene as numbers: one row for each person."""

import math

import numpy as np
from numpy.typing import NDArray

from tagger.actions import layout
from tagger.scene import CROP_SIZE, EMBEDDING_SIZE, OBJECTS, CropFeatures, Person, Scene
from tagger.vision.embeddings import vectors

Floats = NDArray[np.float32]

_SIZES = {
    "picture": EMBEDDING_SIZE,
    "person": EMBEDDING_SIZE,
    "crop": len(CropFeatures._fields) * CROP_SIZE,
    "layout": layout.SIZE,
    "objects": 2 * len(OBJECTS),
    "framing": 8,
}
SIZE = sum(_SIZES.values())
_starts = np.cumsum([0, *_SIZES.values()]).tolist()
BLOCKS = {name: slice(_starts[i], _starts[i + 1]) for i, name in enumerate(_SIZES)}
"""The first two are unit vectors. `crop` is zero for people in the background."""
HAS_CROP = BLOCKS["framing"].start
"""The column that is 1 for each person who has a crop, and 0 for those in the background."""

_OBJECT_COLUMNS = {name: column for column, name in enumerate(OBJECTS)}


def person_features(scene: Scene) -> Floats:
    scene = scene.turned(scene.turns)
    rows = np.zeros((len(scene.people), SIZE), np.float32)
    rows[:, BLOCKS["picture"]] = vectors([scene.embedding])
    rows[:, BLOCKS["person"]] = vectors(person.embedding for person in scene.people)
    for row, person in zip(rows, scene.people, strict=True):
        if person.crop:
            row[BLOCKS["crop"]] = np.frombuffer(b"".join(person.crop), np.int8)
        row[BLOCKS["layout"]] = layout.person_layout(scene, person)
        row[BLOCKS["objects"]] = _objects(scene, person).ravel()
        row[BLOCKS["framing"]] = _framing(scene, person)
    return rows


def _objects(scene: Scene, person: Person) -> Floats:
    """For each kind, the best score within reach, and the same weighted by how much they touch."""
    best = np.zeros((2, len(OBJECTS)), np.float32)
    for index in person.objects:
        thing = scene.objects[index]
        touch = thing.box.touch(person.box)
        column = _OBJECT_COLUMNS[thing.name]
        best[:, column] = np.maximum(best[:, column], (thing.score, thing.score * touch))
    return best


def _framing(scene: Scene, person: Person) -> list[float]:
    box = person.box
    x, y = box.centre
    return [
        person.crop is not None,
        person.score,
        math.sqrt(box.area),
        math.sqrt(box.area / max(1e-9, *(each.box.area for each in scene.people))),
        math.atan2(box.width * scene.aspect, box.height),
        abs(x - 0.5),
        y,
        math.log(len(scene.people)),
    ]
