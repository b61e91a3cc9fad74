"""The moments of a burst, and which frame of each shows the action most.

Of frames in the same pose, only the sharpest is a candidate. Candidates are ranked by how much they
show the action, and one whose pose is clearly unlike all better ones' starts a moment of its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.actions.impressions import vigour
from tagger.scene import LEGS, PARTS, UPPER_BODY, Person, Scene
from tagger.vision.embeddings import Floats, unit, vectors

SHARP_ENOUGH = 0.75
"""The share of a burst's usual best quality from which a frame is acceptably sharp."""
SAME_POSE, OTHER_POSE = 0.25, 0.4
"""Values of `pose_distances`. Blur and bad exposure seldom shift a pose by `SAME_POSE`."""
SAME_LOOK = 0.95
"""Where a person's embeddings have this cosine, joints that differ were misplaced."""
SAME_VIGOUR, SAME_SCORE = 0.4, 0.3
"""Where no joints were found, frames that differ by less than both show the same."""
PEAK_VIGOUR = 0.3
"""How far above a burst's median the vigour climbs when someone swings, jumps or throws."""
SMALLEST_SUBJECT = 0.5
"""The least height of a burst's subject, as a share of that of the frame's tallest person."""
_FEWEST_POINTS = 8


@dataclass(frozen=True, slots=True)
class Frame:
    quality: float
    scene: Scene
    scores: Floats
    """(people, actions)"""


@dataclass(frozen=True, slots=True)
class Place:
    moment: int
    """The index of its moment's best frame."""
    standing: int
    """Its rank in the burst, from 0 for the best."""


def place_frames(frames: Sequence[Frame]) -> list[Place]:
    """The frames come in order of time."""
    subjects = _subjects(frames)
    people = [
        None if n is None else it.scene.people[n] for it, n in zip(frames, subjects, strict=True)
    ]
    looks = vectors(it.embedding if it else None for it in people)
    quality = np.array([it.quality for it in frames])
    is_seen, is_sharp = np.array([bool(it) for it in people]), sharp_enough(quality)
    lively = np.where(looks.any(axis=1), vigour(looks), 0)
    acting = np.array(
        [0 if n is None else it.scores[n].max() for it, n in zip(frames, subjects, strict=True)]
    )
    distances = pose_distances(people, [it.scene.aspect for it in frames])
    peaks = _peaks(lively, is_sharp & is_seen)
    is_other_peak = (peaks[:, None] != peaks) & (np.outer(peaks, peaks) > 0)
    is_alike = (_gaps(lively) < SAME_VIGOUR) & (_gaps(acting) < SAME_SCORE)
    is_same = np.where(np.isnan(distances), is_alike, distances < SAME_POSE) & ~is_other_peak
    is_same &= is_seen[:, None] == is_seen
    is_apart = (distances >= OTHER_POSE) & (looks @ looks.T < SAME_LOOK) | is_other_peak

    by_quality = np.argsort(-quality, kind="stable").tolist()
    speakers = _unlike_the_earlier([it for it in by_quality if is_sharp[it]], is_same)
    # An action's score is highest for its usual look, such as a batter's stance, so it counts less.
    merit = lively + 0.3 * acting + np.log(quality + 1e-3)
    speakers.sort(key=lambda it: (not is_seen[it], -merit[it]))
    kept = _unlike_the_earlier(speakers, ~is_apart)
    order = dict.fromkeys([*kept, *speakers, *by_quality])
    standings = {frame: standing for standing, frame in enumerate(order)}
    costs = 2 * is_apart + np.nan_to_num(distances, nan=OTHER_POSE) - 4 * np.eye(len(frames))
    costs += 1e-3 * _gaps(np.arange(len(frames)))  # Of equals, the nearest in time.
    return [Place(kept[costs[it, kept].argmin()], standings[it]) for it in range(len(frames))]


def shared_scores(frames: Sequence[Frame]) -> list[Floats]:
    """For frames of one moment with people in them: scores that give all of them the same tags.

    The blurred frames have no say. In each frame an action stays with its likeliest person.
    """
    each = np.stack([it.scores.max(axis=0) for it in frames])
    agreed = _usual_best(each[sharp_enough(np.array([it.quality for it in frames]))])
    shared = [np.minimum(it.scores, agreed) for it in frames]
    for scores, frame in zip(shared, frames, strict=True):
        scores[frame.scores.argmax(axis=0), np.arange(len(agreed))] = agreed
    return shared


def sharp_enough(quality: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(quality >= SHARP_ENOUGH * _usual_best(quality))


def pose_distances(people: Sequence[Person | None], aspects: Sequence[float]) -> NDArray[Any]:
    """From 0 to 2 for each pair, whatever their place and size. NaN where too few parts were found.

    Left and right are often mistaken for each other, so the closest naming counts.
    """
    points = np.full((len(people), len(PARTS), 2), np.nan, complex)
    for own, person, aspect in zip(points, people, aspects, strict=True):
        for name, part in person.parts.items() if person else ():
            x1, y1, x2, y2 = part.line
            own[PARTS.index(name)] = complex(x1 * aspect, y1), complex(x2 * aspect, y2)
    namings = (_swapped(it) for it in ((), UPPER_BODY, LEGS, PARTS))
    each = [_distances(points, points[:, naming]) for naming in namings]
    return np.asarray(np.fmin.reduce(each))


def _distances(some: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """Between the points that both have, once those are centred and scaled to a length of 1."""
    a, b = (np.nan_to_num(it.reshape(len(it), -1)) for it in (some, others))
    in_a, in_b = (1.0 - np.isnan(it.reshape(len(it), -1)) for it in (some, others))
    shared = in_a @ in_b.T
    shared[shared < _FEWEST_POINTS] = np.nan
    sum_a, sum_b = a @ in_b.T, in_a @ b.T
    product = (a @ b.conj().T).real - (sum_a * sum_b.conj()).real / shared
    spread_a = abs(a) ** 2 @ in_b.T - abs(sum_a) ** 2 / shared
    spread_b = in_a @ abs(b.T) ** 2 - abs(sum_b) ** 2 / shared
    cosines = product / np.sqrt((spread_a * spread_b).clip(1e-12))
    return np.asarray(np.sqrt((2 - 2 * cosines).clip(0)))


def _swapped(parts: Sequence[str]) -> list[int]:
    other = {"left": "right", "right": "left"}
    names = ("_".join(other.get(word, word) for word in it.split("_")) for it in PARTS)
    return [
        PARTS.index(new if old in parts else old) for old, new in zip(PARTS, names, strict=True)
    ]


def _subjects(frames: Sequence[Frame]) -> list[int | None]:
    """In each frame, the same person: whoever moves most in any, rather than an onlooker."""
    sizeable = [
        person
        for people in (it.scene.people for it in frames)
        for person in people
        if person.box.height >= SMALLEST_SUBJECT * max(it.box.height for it in people)
    ]
    if not sizeable:
        return [None] * len(frames)
    lead = sizeable[int(vigour(vectors(it.embedding for it in sizeable)).argmax())]

    def find(people: Sequence[Person], look: Floats) -> int | None:
        places = np.array([0.2 * it.box.iou(lead.box) - 0.1 * it.is_at_edge for it in people])
        fits = vectors(it.embedding for it in people) @ look + places
        return int(fits.argmax()) if people else None

    # One frame's look may be blurred, so the mean of a first search serves for a second.
    found = [find(it.scene.people, vectors([lead.embedding])[0]) for it in frames]
    seen = (it.scene.people[n] for it, n in zip(frames, found, strict=True) if n is not None)
    look = unit(vectors(it.embedding for it in seen).mean(axis=0))
    return [find(it.scene.people, look) for it in frames]


def _peaks(lively: NDArray[Any], counts: NDArray[np.bool_]) -> NDArray[Any]:
    """Numbers each spell of high vigour from 1, so that two swings are not taken for one.

    A spell includes its rise and fall. Its best frame may lie there, and without a number that
    frame would stand for the other swings too.
    """
    numbers = np.zeros(len(lively), int)
    if counts.any():
        smooth = np.convolve(np.pad(lively[counts], 1, "edge"), [0.25, 0.5, 0.25], "valid")
        above = smooth - np.median(smooth)
        spells = (1 + np.cumsum(above <= 0)) * (above > 0)
        numbers[counts] = spells * np.isin(spells, spells[above > PEAK_VIGOUR])
    return numbers


def _unlike_the_earlier(order: Sequence[int], is_like: NDArray[np.bool_]) -> list[int]:
    kept: list[int] = []
    for frame in order:
        if not is_like[frame, kept].any():
            kept.append(frame)
    return kept


def _usual_best(values: NDArray[Any]) -> Any:
    """What a fifth of the frames reach, so that one odd frame of a long burst decides nothing."""
    return np.sort(values, axis=0)[-math.ceil(len(values) / 5)]


def _gaps(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(abs(values[:, None] - values))
