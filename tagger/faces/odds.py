"""How likely a face is to be a person's, from where it lies on their body."""

import json
import math
from functools import cache
from typing import NamedTuple

from tagger.base.paths import MODELS
from tagger.geometry import Box
from tagger.scene import Person

WEIGHTS_FILE = MODELS / "faces" / "weights.json"
_SMALLEST = 1e-4
"""The least side of a box, in picture heights, so that nothing is divided by zero."""


class Fitted(NamedTuple):
    """What `tools/rebuild/faces.py` fits."""

    weights: dict[str, float]
    """Of each cue, in log odds."""
    body: tuple[float, float, float]
    """How far a person's box reaches to each side of, above and below their face, in faces."""
    missed: float
    """The share of faces whose person analysis does not find."""
    sure: float
    """The probability from which a face is given to a person, or starts one."""


@cache
def fitted() -> Fitted:
    return Fitted(**json.loads(WEIGHTS_FILE.read_bytes()))


def cues(face: Box, person: Person, aspect: float) -> dict[str, float]:
    """Both boxes are in a picture whose people stand upright. Empty where they do not overlap."""
    body = person.box
    if not face.overlap(body):
        return {}
    size, (x, y) = side(face, aspect), face.centre
    width, height = max(body.width * aspect, _SMALLEST), max(body.height, _SMALLEST)
    below_top = (y - body.y1) / size - 0.7  # in faces, from where a face's centre usually is
    found = {
        "one": 1.0,
        "outside": 1 - face.overlap(body) / face.area,
        "aside": abs(x - body.centre[0]) * aspect / width,
        "low": math.log1p(max(below_top, 0)),
        "high": max(-below_top, 0),
        "by_width": (by_width := math.log(width / size)),
        "by_width_squared": by_width**2,
        "by_height": (by_height := math.log(height / size)),
        "by_height_squared": by_height**2,
    }
    if not (head := person.parts.get("head")):
        return found
    head_x, head_y = head.line.centre
    found["from_head"] = math.log1p((math.hypot((x - head_x) * aspect, y - head_y) / size) ** 2)
    found["by_head"] = abs(math.log(side(head.box, aspect) / size))
    return {f"{name}_with_head": value for name, value in found.items()}


def odds(face: Box, person: Person, aspect: float) -> float:
    """That the face is this person's, against its being that of someone who was not found."""
    found, weights = cues(face, person, aspect), fitted().weights
    return math.exp(sum(weights[name] * found[name] for name in found)) if found else 0.0


def body_of(face: Box, aspect: float) -> Box:
    """The box that a person with this face usually has."""
    (x, y), size = face.centre, side(face, aspect)
    half_width, above, below = (size * extent for extent in fitted().body)
    return Box(x - half_width / aspect, y - above, x + half_width / aspect, y + below).clipped()


def side(box: Box, aspect: float) -> float:
    """Of a square of the same area, in picture heights."""
    return max(math.sqrt(abs(box.area) * aspect), _SMALLEST)
