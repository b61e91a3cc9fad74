"""One labelled photo, whatever layout it came from. `None` means not labelled, not absent."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tagger.actions.vocabulary import plain_name, with_implied
from tagger.geometry import Box

Split = Literal["train", "validation", "test"]

JOINTS = (
    "nose",
    *(
        f"{side}_{joint}"
        for joint in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
OTHER_SIDE = (0, *(joint + (1 if joint % 2 else -1) for joint in range(1, len(JOINTS))))
"""The joint that each becomes in a mirror."""
_PAPER_NAMES = {"bicycle": "bike", "motorcycle": "bike", "laptop": "computer"}


class Joint(NamedTuple):
    x: float
    y: float
    visibility: int
    """0 unlabelled, 1 hidden, 2 visible."""


@dataclass(frozen=True, slots=True)
class LabelledPerson:
    box: Box
    joints: tuple[Joint, ...] | None = None
    """In the order of `JOINTS`."""
    guessed: bool = False
    """A model placed the joints, hidden ones too, and all are marked visible."""
    actions: frozenset[str] | None = None


@dataclass(frozen=True, slots=True)
class LabelledObject:
    name: str
    box: Box


@dataclass(frozen=True, slots=True)
class LabelledPhoto:
    path: Path
    split: Split | None = None
    actions: frozenset[str] = frozenset()
    """What someone in the photo is doing, as the source names it."""
    arguable: frozenset[str] = frozenset()
    """Actions that count neither for nor against."""
    covers: frozenset[str] | None = None
    """The actions that the source speaks for. `None` is every action there is."""
    people: tuple[LabelledPerson, ...] | None = None
    everyone: bool = False
    """`people` leaves nobody out."""
    objects: tuple[LabelledObject, ...] | None = None
    group: str | None = None
    """Photos of one group are never split between training and validation."""

    def shows(self, action: str) -> bool | None:
        """Whether someone does this, or `None` where the labels do not say."""
        if action in with_implied(self.actions):
            return True
        if action in with_implied(self.arguable):
            return None
        return False if self.covers is None or action in self.covers else None


def object_name(label: str) -> str:
    """COCO's name for an object as ours."""
    name = plain_name(label)
    return _PAPER_NAMES.get(name, name)
