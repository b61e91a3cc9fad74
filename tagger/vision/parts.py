"""The paper's ten body parts, from COCO's 17 joints."""

import math

from tagger.geometry import Box, Line
from tagger.scene import Part
from tagger.vision.predictions import Face
from tagger.vision.views import Floats

FLOOR = 0.1
"""A part is found where its joints score this much."""
FACE = range(5)
SHOULDERS, HIPS = (5, 6), (11, 12)
LIMBS = {
    "left_upper_arm": (5, 7),
    "left_lower_arm": (7, 9),
    "right_upper_arm": (6, 8),
    "right_lower_arm": (8, 10),
    "left_upper_leg": (11, 13),
    "left_lower_leg": (13, 15),
    "right_upper_leg": (12, 14),
    "right_lower_leg": (14, 16),
}


def body_parts(joints: Floats, aspect: float) -> dict[str, Part]:
    """joints: (17, 3) of x, y and a score of 0 to 1. aspect: the picture's width over height."""
    # Complex numbers, in heights of the picture, so that lengths and angles are true.
    points = [complex(x * aspect, y) for x, y, _ in joints.tolist()]
    scores: list[float] = joints[:, 2].tolist()

    def middle(indexes: range | tuple[int, ...]) -> tuple[complex, float]:
        seen = [points[index] for index in indexes if scores[index] >= FLOOR]
        return sum(seen) / max(len(seen), 1), max(scores[index] for index in indexes)

    def part(start: complex, end: complex, thickness: float, score: float) -> Part:
        line = Line(start.real / aspect, start.imag, end.real / aspect, end.imag)
        return Part(Line(*Box(*line).clipped()), _around(line, thickness, aspect), score)

    face, face_score = middle(FACE)
    shoulders, shoulder_score = middle(SHOULDERS)
    hips, hip_score = middle(HIPS)
    parts = {}
    if face_score >= FLOOR:
        span = max(abs(points[index] - face) for index in FACE if scores[index] >= FLOOR)
        down = shoulders - face if shoulder_score >= FLOOR else 2.4j * span
        parts["head"] = part(face - 0.6 * down, face + 0.6 * down, 0.9 * abs(down), face_score)
    if min(shoulder_score, hip_score) >= FLOOR:
        width = max(
            abs(points[5] - points[6]) * (min(scores[5:7]) >= FLOOR), 0.4 * abs(hips - shoulders)
        )
        parts["torso"] = part(shoulders, hips, width, min(shoulder_score, hip_score))
    for name, (inner, outer) in LIMBS.items():
        score = min(scores[inner], scores[outer])
        if score >= FLOOR:
            thickness = 0.35 * abs(points[outer] - points[inner])
            parts[name] = part(points[inner], points[outer], thickness, score)
    return parts


def head_of(face: Face) -> Part:
    """Upright, and as large as `body_parts` would usually draw it."""
    box = face.box.grown(1.4).clipped()
    return Part(Line(box.centre[0], box.y1, box.centre[0], box.y2), box, face.score)


def _around(line: Line, thickness: float, aspect: float) -> Box:
    """The box that holds the line as a bar of this thickness."""
    angle = math.atan2(line.y2 - line.y1, (line.x2 - line.x1) * aspect)
    pad_x, pad_y = (
        abs(math.sin(angle)) * thickness / 2 / aspect,
        abs(math.cos(angle)) * thickness / 2,
    )
    (left, right), (top, bottom) = sorted((line.x1, line.x2)), sorted((line.y1, line.y2))
    return Box(left - pad_x, top - pad_y, right + pad_x, bottom + pad_y).clipped()
