"""What vision finds in one picture: all that an action model needs, so it can be stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tagger.geometry import Box, Line

EMBEDDING_SIZE = 768
CROP_SIZE = 384

UPPER_BODY = (
    "head",
    "torso",
    "left_upper_arm",
    "left_lower_arm",
    "right_upper_arm",
    "right_lower_arm",
)
LEGS = ("left_upper_leg", "left_lower_leg", "right_upper_leg", "right_lower_leg")
PARTS = UPPER_BODY + LEGS

PAPER_OBJECTS = ("bike", "camera", "computer", "horse", "instrument")
OBJECTS = PAPER_OBJECTS + tuple(
    """
    airplane apple backpack banana baseball_bat baseball_glove bear bed bench bird boat book bottle
    bowl broccoli bus cake car carrot cat cell_phone chair clock couch cow cup dining_table dog
    donut elephant fire_hydrant fork frisbee giraffe hair_drier handbag hot_dog keyboard kite knife
    microwave mouse orange oven parking_meter pizza potted_plant refrigerator remote sandwich
    scissors sheep sink skateboard skis snowboard spoon sports_ball stop_sign suitcase surfboard
    teddy_bear tennis_racket tie toaster toilet toothbrush traffic_light train truck tv umbrella
    vase wine_glass zebra
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Part:
    """A limb's line runs outward, the head's from crown to neck, the torso's from neck to hips."""

    line: Line
    box: Box
    score: float


@dataclass(frozen=True, slots=True)
class Object:
    name: str
    box: Box
    score: float


class CropFeatures(NamedTuple):
    """DINOv2's tokens of a person's own crop, pooled in four ways. Each is `CROP_SIZE` of int8."""

    whole: bytes
    body: bytes
    hands: bytes
    face: bytes


@dataclass(frozen=True, slots=True)
class Person:
    box: Box
    score: float
    parts: Mapping[str, Part]
    """Those found, by name. People in the background have at most a head."""
    objects: tuple[int, ...]
    """Indexes into the scene's objects: those within reach."""
    embedding: bytes | None = None
    """SigLIP's embedding of the part of the picture that they fill."""
    crop: CropFeatures | None = None
    """Only prominent people get a crop."""

    @property
    def is_at_edge(self) -> bool:
        """Whether the picture's side cuts them off, as it does an onlooker's shoulder."""
        return (self.box.x1 < 0.02 and self.box.x2 < 0.5) or (
            self.box.x2 > 0.98 and self.box.x1 > 0.5
        )


@dataclass(frozen=True, slots=True)
class Scene:
    aspect: float
    """The picture's width over its height."""
    people: tuple[Person, ...]
    """The most prominent first."""
    objects: tuple[Object, ...]
    embedding: bytes | None = None
    """SigLIP's embedding of the picture. Only scenes stored by the first release lack theirs."""
    turns: int = 0
    """Anticlockwise quarter turns that set the picture upright, where it lies on its side."""

    def mapped(self, move: Callable[[float, float], tuple[float, float]], aspect: float) -> "Scene":
        """With every point moved, into a picture of this aspect."""

        def line(old: Line) -> Line:
            return Line(*move(old.x1, old.y1), *move(old.x2, old.y2))

        def box(old: Box) -> Box:
            x1, y1, x2, y2 = line(Line(*old))
            return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))

        def person(old: Person) -> Person:
            parts = {n: Part(line(it.line), box(it.box), it.score) for n, it in old.parts.items()}
            return replace(old, box=box(old.box), parts=parts)

        objects = tuple(replace(each, box=box(each.box)) for each in self.objects)
        return replace(self, aspect=aspect, people=tuple(map(person, self.people)), objects=objects)

    def turned(self, turns: int) -> "Scene":
        """The scene of the picture after so many anticlockwise quarter turns."""
        scene = self
        for _ in range(turns % 4):
            scene = scene.mapped(lambda x, y: (y, 1 - x), 1 / scene.aspect)
        return replace(scene, turns=(self.turns - turns) % 4)
