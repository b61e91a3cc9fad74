"""Equation 1 of the paper: [isExist, x1, y1, x2, y2, alpha] for 10 parts and 5 objects.

Points are complex numbers here, in heights of the picture, so that lengths and angles are true.
"""

import cmath
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tagger.geometry import Box, Line
from tagger.scene import PAPER_OBJECTS, PARTS, Part, Person, Scene

SLOTS = PARTS + PAPER_OBJECTS
SIZE = 6 * len(SLOTS)
HEAD_LENGTH = 50.0
"""Pixels: every layout is scaled to it."""

Layout = NDArray[np.float32]


def layout(lines: Mapping[str, Line], aspect: float) -> Layout:
    """The 90 numbers, from the line of each slot that exists. The head must be among them."""
    crown, neck = _ends(lines["head"], aspect)
    centre, axis = (crown + neck) / 2, neck - crown or 1e-3j
    scale = HEAD_LENGTH / abs(axis)
    numbers = [0.0] * SIZE
    for slot, name in enumerate(SLOTS):
        if name in lines:
            start, end = ((point - centre) * scale for point in _ends(lines[name], aspect))
            alpha = 0.0 if name == "head" else cmath.phase((start + end) / axis)
            numbers[6 * slot : 6 * slot + 6] = 1, start.real, start.imag, end.real, end.imag, alpha
    return np.array(numbers, np.float32)


def person_slots(scene: Scene, person: Person) -> dict[str, Part]:
    """What fills each slot for this person, with the score that `isExist` is decided by."""
    slots = dict(person.parts)
    if "head" not in slots:
        slots["head"] = _estimated_head(person, scene.aspect)
    for name in PAPER_OBJECTS:
        near = [scene.objects[i] for i in person.objects if scene.objects[i].name == name]
        if near:
            best = max(near, key=lambda each: each.score * (0.1 + each.box.touch(person.box)))
            slots[name] = Part(object_line(best.box, scene.aspect), best.box, best.score)
    return slots


def person_layout(scene: Scene, person: Person) -> Layout:
    lines = {name: slot.line for name, slot in person_slots(scene, person).items()}
    return layout(lines, scene.aspect)


def object_line(box: Box, aspect: float) -> Line:
    """The box's long axis, top or left end first."""
    x, y = box.centre
    return (
        Line(box.x1, y, box.x2, y)
        if box.width * aspect > box.height
        else Line(x, box.y1, x, box.y2)
    )


def flipped(layouts: Layout) -> Layout:
    """The layouts of the mirrored pictures, in which left and right parts change places."""
    slots = layouts.reshape(-1, len(SLOTS), 6)[:, _OTHER_SIDE] * np.array(
        [1, -1, 1, -1, 1, -1], np.float32
    )
    objects = slots[:, len(PARTS) :]
    backwards = objects[..., 1] > objects[..., 3]
    objects[backwards] = objects[backwards][:, [0, 3, 4, 1, 2, 5]]
    return slots.reshape(layouts.shape)


def _other_side(name: str) -> str:
    side, _, rest = name.partition("_")
    return {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, name)


_OTHER_SIDE = [SLOTS.index(_other_side(name)) for name in SLOTS]


def _ends(line: Line, aspect: float) -> tuple[complex, complex]:
    return complex(line.x1 * aspect, line.y1), complex(line.x2 * aspect, line.y2)


def _estimated_head(person: Person, aspect: float) -> Part:
    """Upright, at the top of the person's box."""
    box = person.box
    length = min(box.height / 2, (box.area * aspect) ** 0.5 / 4)
    x, half_width = box.centre[0], 0.4 * length / aspect
    around = Box(x - half_width, box.y1, x + half_width, box.y1 + length)
    return Part(Line(x, box.y1, x, box.y1 + length), around, 0.0)
