"""A scene as numbers: one row for each person."""

import math

import numpy as np
from numpy.typing import NDArray

from tagger.actions import layout
from tagger.scene import OBJECTS, Person, Scene

Floats = NDArray[np.float32]

TOKEN = 384
GIST = 768
_SIZES = {
    "picture": 2 * TOKEN,
    "distant": TOKEN,
    "close": 4 * TOKEN,
    "layout": layout.SIZE,
    "objects": 2 * len(OBJECTS),
    "framing": 8,
}
SIZE = sum(_SIZES.values())
_starts = np.cumsum([0, *_SIZES.values()]).tolist()
BLOCKS = {name: slice(_starts[i], _starts[i + 1]) for i, name in enumerate(_SIZES)}
"""`close` is zero for people in the background, who get no look of their own."""
SEEN_CLOSELY = BLOCKS["framing"].start
"""The column that is 1 for everyone else."""

_OBJECT_COLUMNS = {name: column for column, name in enumerate(OBJECTS)}


def person_features(scene: Scene) -> Floats:
    rows = np.zeros((len(scene.people), SIZE), np.float32)
    for row, person in zip(rows, scene.people, strict=True):
        picture = scene.appearance[: _SIZES["picture"]]
        appearance = np.frombuffer(picture + person.appearance, np.int8)
        row[: len(appearance)] = appearance
        row[BLOCKS["layout"]] = layout.person_layout(scene, person)
        row[BLOCKS["objects"]] = _objects(scene, person).ravel()
        row[BLOCKS["framing"]] = _framing(scene, person)
    return rows


def gist_of(scene: Scene) -> Floats | None:
    """A unit vector, if the scene has one."""
    gist = np.frombuffer(scene.appearance[_SIZES["picture"] :], np.int8).astype(np.float32)
    return gist / np.linalg.norm(gist) if len(gist) else None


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
        len(person.appearance) > TOKEN,
        person.score,
        math.sqrt(box.area),
        math.sqrt(box.area / max(1e-9, *(each.box.area for each in scene.people))),
        math.atan2(box.width * scene.aspect, box.height),
        abs(x - 0.5),
        y,
        math.log(len(scene.people)),
    ]
