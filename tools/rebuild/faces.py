"""Fits the odds that a face is a person's, on the training photos of `groups`.

python -m tools.rebuild.faces DATA
"""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize

from tagger.faces.face import Face
from tagger.faces.odds import WEIGHTS_FILE, Fitted, cues, fitted, side
from tagger.faces.placing import BY_THE_STANDARD, Owner, likeliest_owners
from tagger.geometry import Box
from tagger.scene import Person, Scene
from tagger.training.cache import analyse_photos
from tools.datasets import faces_of
from tools.groups import LOWEST_FACE, is_group

RIGHT_SHARE = 0.985
"""Of the names that are placed. The threshold is the lowest that reaches it."""
_NO_FIT = 1e6
_RIDGE = 0.02


def labelled_scenes(data: Path, split: str) -> list[tuple[Scene, list[Box]]]:
    """Each photo's scene, and all its faces."""
    labelled = faces_of(data, split)
    scenes = analyse_photos([photo.path for photo in labelled], workers=1)
    return [
        (scene, [face for face in faces if face.area > 0])
        for scene, faces in zip(scenes, labelled.values(), strict=True)
        if isinstance(scene, Scene)
    ]


def rightful_owners(faces: Sequence[Box], scene: Scene) -> dict[int, int]:
    """The person of each face that has one, by a rule that needs every face of the photo.

    Nobody has labelled whose a face is. The rule uses no fitted number.
    """
    costs = np.array([[_misfit(face, it, scene.aspect) for it in scene.people] for face in faces])
    costs = costs.reshape(len(faces), len(scene.people))
    # Leaving a person without a face costs more than any fit, but less than a chain of bad ones.
    pairs = zip(*linear_sum_assignment(np.minimum(costs, 3)), strict=True)
    return {int(face): int(person) for face, person in pairs if costs[face, person] < 3}


def group_of(faces: Sequence[Box]) -> list[int]:
    """The faces that a user might name, or none if they are too few or too many for a group."""
    large = [number for number, face in enumerate(faces) if face.height >= LOWEST_FACE]
    return large if is_group(faces) else []


def is_right(owner: Owner, rightful: int | None) -> bool:
    """It is wrong to start a person who was found already."""
    return owner == rightful if isinstance(owner, int) else rightful is None


def _misfit(face: Box, person: Person, aspect: float) -> float:
    """In faces, from the head or the top of the box. A face must be in that top, and of a size."""
    (x, y), body = face.centre, person.box
    lowest = body.y1 + max(body.height / 2, face.height)
    if not (body.x1 < x < body.x2 and body.y1 < y < lowest) or body.height > 16 * face.height:
        return _NO_FIT
    head = person.parts.get("head")
    to_x, to_y = head.line.centre if head else (body.centre[0], body.y1 + face.height / 2)
    return math.hypot((x - to_x) * aspect, y - to_y) / side(face, aspect)


def fit_faces(data: Path) -> None:
    """Each face is judged alone, since users name only some, and with and without head parts."""
    random = np.random.default_rng(0)
    choices: list[tuple[list[dict[str, float]], int | None]] = []
    bodies = []
    scenes = labelled_scenes(data, "train")
    for scene, faces in scenes:
        owners = rightful_owners(faces, scene)
        headless = [replace(person, parts={}) for person in scene.people]
        for number, face in enumerate(faces):
            if face.height < LOWEST_FACE or scene.turns:
                continue
            owner = owners.get(number)
            for people in (scene.people, scene.people, headless):
                drawn = _as_an_app_draws(face, random)
                choices.append(([cues(drawn, it, scene.aspect) for it in people], owner))
            if owner is not None:
                y, body = face.centre[1], scene.people[owner].box
                extents = body.width * scene.aspect / 2, y - body.y1, body.y2 - y
                bodies.append(np.divide(extents, side(face, scene.aspect)))
    missed = round(sum(owner is None for _, owner in choices) / len(choices), 2)
    numbers = Fitted(_fit_choices(choices), np.median(bodies, 0).round(2).tolist(), missed, 1.0)
    _save(numbers)
    _save(numbers._replace(sure=_threshold(scenes)))


def _save(numbers: Fitted) -> None:
    WEIGHTS_FILE.write_text(json.dumps(numbers._asdict(), indent=2) + "\n", encoding="utf-8")
    fitted.cache_clear()


def _threshold(scenes: Sequence[tuple[Scene, list[Box]]]) -> float:
    """For groups in which everyone is named, and for the same with one name at a time."""
    placed = []
    for scene, faces in scenes:
        owners, named = rightful_owners(faces, scene), group_of(faces)
        for numbers in (named, *([it] for it in named)):
            found = likeliest_owners([Face("", faces[it]) for it in numbers], scene, 1)
            placed += [
                (chance, is_right(owner, owners.get(number)))
                for number, (owner, chance) in zip(numbers, found, strict=True)
                if owner is not None
            ]
    chances, right = np.array(placed).T
    # Above that prior, which would else name someone by itself where either way up fits.
    steps = np.arange(BY_THE_STANDARD + 0.01, 0.96, 0.01).round(2).tolist()
    return next((it for it in steps if right[chances >= it].mean() >= RIGHT_SHARE), steps[-1])


def _as_an_app_draws(face: Box, random: np.random.Generator) -> Box:
    """These labels are tight. Apps leave more room, and a box drawn by hand takes in the head."""
    across, down = random.normal(0, 0.06, 2) * (face.width, face.height)
    moved = Box(face.x1 + across, face.y1 + down, face.x2 + across, face.y2 + down)
    return moved.grown(math.exp(random.normal(0.15, 0.2))).clipped()


def _fit_choices(choices: Sequence[tuple[list[dict[str, float]], int | None]]) -> dict[str, float]:
    """A softmax over a face's people and nobody, whose log odds are 0."""
    pairs = [
        (face, found, person == owner)
        for face, (people, owner) in enumerate(choices)
        for person, found in enumerate(people)
        if found
    ]
    names = sorted({name for _, found, _ in pairs for name in found})
    rows = np.array([[found.get(name, 0.0) for name in names] for _, found, _ in pairs])
    faces, chosen = np.array([it[0] for it in pairs]), np.array([it[2] for it in pairs])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.minimum(rows @ weights, 50))
        totals = 1 + np.bincount(faces, odds)
        value = np.log(totals).sum() - (rows[chosen] @ weights).sum() + _RIDGE * weights @ weights
        return value, rows.T @ (odds / totals[faces] - chosen) + 2 * _RIDGE * weights

    # The other cues may only count against a fit, so that no freak box gets high odds.
    free = ("one", "by_width", "by_height")
    bounds = [(None, None if name.removesuffix("_with_head") in free else 0) for name in names]
    weights = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x
    return dict(zip(names, weights.round(3).tolist(), strict=True))


if __name__ == "__main__":
    fit_faces(Path(sys.argv[1]))
