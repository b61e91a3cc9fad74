"""Which of the detector's boxes are people, and which of them are prominent."""

from collections.abc import Sequence

import numpy as np

from tagger.scene import Object
from tagger.vision.crops import Crop

FLOOR = 0.5
ENCLOSED_FLOOR = 0.65
"""For a box that lies inside a likelier person's, which is often that person again."""
LOWEST_FLOOR = 0.25
"""For the likeliest person in a picture whose embedding leaves no doubt that it shows one."""
MOST_PEOPLE = 12
MOST_PROMINENT = 4
PROMINENT_SHARE = 0.55
"""Of the most prominent person's prominence."""
SAME_JOINTS = 0.12
"""Two crops' joints that lie this close, as a share of the person's size, are one person's."""


def choose_people(found: Sequence[Object], presence: float) -> list[Object]:
    """The most prominent first. presence: the log odds that anyone is in the picture."""
    found = sorted(found, key=lambda each: -each.score)
    if not found or presence + 8 * (found[0].score - 0.5) < 1:
        return []
    people = found[:1]
    for each in found[1:]:
        is_enclosed = any(each.box.touch(other.box) > 0.85 for other in people)
        if each.score >= (ENCLOSED_FLOOR if is_enclosed else FLOOR):
            people.append(each)
    return sorted(people, key=_prominence, reverse=True)[:MOST_PEOPLE]


def count_prominent(people: Sequence[Object]) -> int:
    least = PROMINENT_SHARE * max(map(_prominence, people), default=0)
    return min(sum(_prominence(each) >= least for each in people), MOST_PROMINENT)


def _prominence(person: Object) -> float:
    return float(person.box.area**0.5 * max(person.score, FLOOR))


def is_same_person(one: Crop, other: Crop) -> bool:
    """Boxes alone cannot tell a rider who is boxed twice from a couple in an embrace."""
    boxes = one.subject.box, other.subject.box
    weights = np.minimum(one.joints[:, 2], other.joints[:, 2]) ** 2
    size = np.array([max(box.width for box in boxes), max(box.height for box in boxes)])
    distances = np.linalg.norm((one.joints - other.joints)[:, :2] / size, axis=1)
    return bool(weights @ distances < SAME_JOINTS * weights.sum())
