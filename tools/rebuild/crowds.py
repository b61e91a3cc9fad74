"""What the finder learns from: faces with their owners' bodies, in collages of photos."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from tagger.geometry import WHOLE, Box
from tagger.scene import Object
from tagger.training.datasets.photo import LabelledPerson, LabelledPhoto
from tagger.vision.graphs.builder import Array
from tagger.vision.views import PICTURE_GRID, PICTURE_PATCH, Pixels, crop, resized
from tools.datasets import pixels_of

SIDE = PICTURE_GRID[0] * PICTURE_PATCH
ASPECTS = (0.67, 0.75, 1.0, 1.33, 1.33, 1.5, 1.5, 1.5, 1.8)
NO_BOX = Box(*[math.nan] * 4)


class Crowd(NamedTuple):
    """Boxes are (count, 4), in fractions of the picture."""

    faces: Array
    bodies: Array
    """Of each face's owner, or not a number where that is unknown."""
    unknown: Array
    """Where there may be a head that has no box."""


class Source(NamedTuple):
    photo: LabelledPhoto
    faces: Sequence[Box] | None
    """None where they are to be placed by the photo's labelled joints."""
    taught: Sequence[Object]
    collages: int


def collages(
    sources: Sequence[Source], random: np.random.Generator
) -> Iterator[tuple[Pixels, Crowd]]:
    """Each photo alone, and beside others. One view then holds many faces, as a group's does."""
    recent: deque[tuple[Pixels, Crowd]] = deque(maxlen=200)
    for place in random.permutation(len(sources)):
        photo, faces, taught, count = sources[place]
        pixels = pixels_of(photo)
        aspect = pixels.shape[1] / pixels.shape[0]
        own = pixels, _posed(photo, aspect) if faces is None else _owned(faces, taught)
        recent.extend([own] * (1 + min(len(own[1].faces), 4)))
        for number in range(count):
            is_alone = random.random() < (0.6 if count > 4 or (count > 1 and not number) else 0.2)
            cells = [WHOLE] if is_alone else _cells(random)
            shown = [own, *(recent[random.integers(len(recent))] for _ in cells[1:])]
            shape = aspect * random.uniform(0.85, 1.15) if is_alone else random.choice(ASPECTS)
            yield _collage(shown, [cells[i] for i in random.permutation(len(cells))], shape, random)


def _owned(faces: Sequence[Box], taught: Sequence[Object]) -> Crowd:
    """Gives each face the teacher's box that it tops, if there is one."""
    people = [each.box for each in taught if each.name == "person" and each.box.area]
    costs = np.array([[_misfit(face, body) for body in people] for face in faces])
    costs = costs.reshape(len(faces), len(people))
    pairs = {a: b for a, b in zip(*linear_sum_assignment(costs), strict=True) if costs[a, b] < 3}
    bodies = [people[pairs[place]] if place in pairs else NO_BOX for place in range(len(faces))]
    turned_away = [_top(body) for place, body in enumerate(people) if place not in pairs.values()]
    return Crowd(_rows(faces), _rows(bodies), _rows(turned_away))


def _misfit(face: Box, body: Box) -> float:
    if not face.area or face.overlap(body) < 0.7 * face.area or body.height > 14 * face.height:
        return 3
    below = (face.y1 - body.y1) / face.height
    aside = abs(face.centre[0] - body.centre[0]) / body.width
    return min(0.7 * abs(below - 0.3) + 2 * aside, 3)


def _posed(photo: LabelledPhoto, aspect: float) -> Crowd:
    faces, bodies, unknown = [], [], []
    for person in photo.people or ():
        if face := _face(person, aspect):
            faces.append(face)
            bodies.append(person.box)
        else:
            unknown.append(_top(person.box) if person.joints else person.box)
        if not photo.everyone:
            x1, y1, x2, y2 = person.box
            unknown += [Box(0, 0, x1, 1), Box(x2, 0, 1, 1), Box(0, 0, 1, y1), Box(0, y2, 1, 1)]
    return Crowd(_rows(faces), _rows(bodies), _rows(unknown))


def _face(person: LabelledPerson, aspect: float) -> Box | None:
    """About as a face's box is drawn, by the usual proportions of a body."""
    joints = [complex(x * aspect, y) if shown else None for x, y, shown in person.joints or ()]
    face, shoulders, hips = (
        [each for each in joints[part] if each is not None]
        for part in (slice(0, 5), slice(5, 7), slice(11, 13))
    )
    if not face:
        return None
    middle = complex(np.mean(face))
    heights = [1.25 * max(abs(one - other) for one in face for other in face)]
    if shoulders:
        heights.append(0.85 * abs(np.mean(shoulders) - middle))
    if shoulders and hips:
        heights.append(0.33 * abs(np.mean(shoulders) - np.mean(hips)))
    height = max(float(np.mean(sorted(heights)[-2:])), person.box.height / 12)
    x, y, half_width = middle.real / aspect, middle.imag + 0.05 * height, 0.39 * height / aspect
    return Box(x - half_width, y - height / 2, x + half_width, y + height / 2)


def _top(body: Box) -> Box:
    return body._replace(y2=body.y1 + 0.4 * body.height)


def _rows(boxes: Sequence[Box]) -> Array:
    return np.array(boxes, np.float32).reshape(-1, 4)


def _cells(random: np.random.Generator) -> list[Box]:
    rows, columns = ((1, 2), (1, 2), (1, 3), (1, 4), (2, 2))[random.integers(5)]

    def edges(count: int) -> list[float]:
        ends = np.cumsum([0, *random.uniform(1, 1.6, count)])
        return list(np.rint(ends / ends[-1] * SIDE) / SIDE)

    xs, ys = edges(columns), edges(rows)
    return [Box(xs[x], ys[y], xs[x + 1], ys[y + 1]) for y in range(rows) for x in range(columns)]


def _collage(
    shown: Sequence[tuple[Pixels, Crowd]],
    cells: Sequence[Box],
    aspect: float,
    random: np.random.Generator,
) -> tuple[Pixels, Crowd]:
    canvas, crowds = np.zeros((SIDE, SIDE, 3), np.uint8), []
    for (pixels, crowd), cell in zip(shown, cells, strict=True):
        shape = aspect * cell.width / cell.height * pixels.shape[0] / pixels.shape[1]
        region, window = _region(crowd, shape, random), crop(canvas, cell)
        is_mirrored = random.random() < 0.5
        piece = resized(crop(pixels, region), window.shape[1], window.shape[0])
        window[:] = piece[:, ::-1] if is_mirrored else piece
        crowds.append(_moved(crowd, region, cell, is_mirrored))
    return canvas, Crowd(*map(np.concatenate, zip(*crowds, strict=True)))


def _region(crowd: Crowd, shape: float, random: np.random.Generator) -> Box:
    """A part of the picture around one of its faces. shape: its width over height, as fractions."""
    size = np.array([min(shape, 1), min(1 / shape, 1)])
    if not len(crowd.faces):
        size *= random.uniform(0.6, 1)
        corner = random.random(2) * (1 - size)
    else:
        face = Box(*crowd.faces[random.integers(len(crowd.faces))])
        closest = np.clip(8 * face.height / size[1], 0.35, 0.8)
        size *= min(random.uniform(closest, 1.15), 1)
        corner = (face.centre - size * random.uniform((0.2, 0.1), (0.8, 0.5))).clip(0, 1 - size)
    return Box(*corner.tolist(), *(corner + size).tolist())


def _moved(crowd: Crowd, region: Box, cell: Box, is_mirrored: bool) -> Crowd:
    def inward(boxes: Array) -> Array:
        moved = (boxes - region[:2] * 2) / ((region.width, region.height) * 2)
        return moved[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0) if is_mirrored else moved

    def placed(boxes: Array) -> Array:
        return np.float32(boxes.clip(0, 1) * ((cell.width, cell.height) * 2) + cell[:2] * 2)

    faces, bodies, unknown = map(inward, crowd)
    is_in = (np.abs(faces[:, :2] + faces[:, 2:] - 1) < 1).all(axis=1)
    unknown = placed(np.concatenate([unknown, faces[~is_in]]))
    unknown = unknown[(unknown[:, 2:] > unknown[:, :2]).all(axis=1)]
    return Crowd(placed(faces[is_in]), placed(bodies[is_in]), unknown)
