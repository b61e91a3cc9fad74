"""Black bars around a video's picture, which would waste most of what the networks can see."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tagger.geometry import Box, Line
from tagger.media.pixels import Pixels
from tagger.scene import Part, Scene

WHOLE = Box(0, 0, 1, 1)

_BLACK = 20
_THINNEST_BAR, _THICKEST_BAR, _UNEVENNESS = 0.03, 0.38, 0.03

Shape = TypeVar("Shape", Box, Line)


def picture_area(pixels: Pixels) -> Box:
    lit = pixels.reshape(len(pixels), -1) > _BLACK
    left, right = _between_bars(lit.any(axis=0))
    top, bottom = _between_bars(lit.any(axis=1))
    return Box(left, top, right, bottom)


def _between_bars(lit: NDArray[np.bool_] | np.bool_) -> tuple[float, float]:
    """Bars come in even pairs. Darkness on one side belongs to the scene."""
    first, last = (int(side.argmax()) / lit.size for side in (lit, np.flip(lit)))
    if abs(first - last) <= _UNEVENNESS and _THINNEST_BAR <= max(first, last) <= _THICKEST_BAR:
        return first, 1 - last
    return 0, 1


def in_frame(scene: Scene, area: Box) -> Scene:
    """What was seen in the area, in the coordinates of the whole frame."""

    def moved(shape: Shape) -> Shape:
        x1, x2 = (area.x1 + x * area.width for x in (shape.x1, shape.x2))
        y1, y2 = (area.y1 + y * area.height for y in (shape.y1, shape.y2))
        return type(shape)(x1, y1, x2, y2)

    people = tuple(
        replace(
            person,
            box=moved(person.box),
            parts={
                name: Part(moved(part.line), moved(part.box), part.score)
                for name, part in person.parts.items()
            },
        )
        for person in scene.people
    )
    objects = tuple(replace(found, box=moved(found.box)) for found in scene.objects)
    return replace(
        scene, aspect=scene.aspect * area.height / area.width, people=people, objects=objects
    )
