"""What vision finds in one picture: all that an action model needs, so it can be stored."""

from collections.abc import Mapping
from dataclasses import dataclass

from tagger.geometry import Box, Line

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


@dataclass(frozen=True, slots=True)
class Person:
    box: Box
    score: float
    parts: Mapping[str, Part]
    """Those found, by name. People in the background have none."""
    objects: tuple[int, ...]
    """Indexes into the scene's objects: those within reach."""
    appearance: bytes
    """int8 features. Their number differs between people, and only `tagger.actions` reads them."""


@dataclass(frozen=True, slots=True)
class Scene:
    aspect: float
    """The picture's width over its height."""
    people: tuple[Person, ...]
    """The most prominent first."""
    objects: tuple[Object, ...]
    appearance: bytes
    """int8 features of the whole picture, then its gist if taken. Empty where there is nobody."""
