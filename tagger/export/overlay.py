"""People, their skeletons and tags, and objects, painted over a picture."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import cycle
from math import dist

from PIL import Image, ImageDraw, ImageFont

from tagger.geometry import Box, Line
from tagger.scene import Part, Scene

Colour = tuple[int, int, int]

PALETTE: tuple[Colour, ...] = (
    (255, 200, 61),
    (86, 204, 255),
    (255, 133, 178),
    (126, 231, 135),
    (190, 160, 255),
    (255, 156, 92),
)
INK: Colour = (18, 20, 24)
WHITE: Colour = (244, 245, 247)

_OVERSAMPLING = 2  # Pillow's lines have jagged edges.
_LONGEST_NAME = 40
_SHADOW = (0, 0, 0, 110)


def words(name: str) -> str:
    return name.replace("_", " ")


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The system's, where it has one of these: Pillow's own has no accents."""
    for name in ("Helvetica.ttc", "segoeui.ttf", "LiberationSans-Bold.ttf", "DejaVuSans.ttf"):
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def draw_scene(
    picture: Image.Image,
    scene: Scene,
    tags: Sequence[Mapping[str, float]] = (),
    first_number: int = 1,
    names: Sequence[str | None] = (),
) -> Image.Image:
    """`tags` has each person's actions and scores. People are numbered as `--person` has them."""
    pen = _Pen(picture.size)
    actions = [*tags, *[{}] * (len(scene.people) - len(tags))]
    people = list(zip(scene.people, actions, cycle(PALETTE)))
    named = dict(enumerate(names, first_number))
    in_reach = {index for person in scene.people for index in person.objects}

    for index, thing in enumerate(scene.objects):
        pen.corners(thing.box, 255 if index in in_reach else 170)
    for person, own, colour in reversed(people):
        pen.frame(person.box, colour, 1.0 if own else 0.55)
        pen.skeleton(person.parts, person.box, colour)
    for number, (person, own, colour) in enumerate(people, first_number):
        ranked = sorted(own, key=own.__getitem__, reverse=True)
        lines = [f"{words(action)}  {own[action]:.0%}" for action in ranked]
        if name := named.get(number):
            lines.insert(0, name[:_LONGEST_NAME])
        pen.label(person.box, f"{number}   " + "\n".join(lines) if lines else f"{number}", colour)
    for index in sorted(range(len(scene.objects)), key=lambda index: index not in in_reach):
        pen.caption(scene.objects[index].box, words(scene.objects[index].name))

    layer = pen.layer.reduce(_OVERSAMPLING)
    return Image.alpha_composite(picture.convert("RGBA"), layer).convert("RGB")


class _Pen:
    def __init__(self, size: tuple[int, int]) -> None:
        self.width, self.height = (side * _OVERSAMPLING for side in size)
        self.layer = Image.new("RGBA", (self.width, self.height))
        self._draw = ImageDraw.Draw(self.layer)
        self._unit = max(max(size) / 340, 2.0) * _OVERSAMPLING
        self._labels: list[Box] = []

    def frame(self, box: Box, colour: Colour, weight: float) -> None:
        edges, width = self._pixels(box), max(round(self._unit * weight * 0.8), 2)
        around = (edges.x1 - 2, edges.y1 - 2, edges.x2 + 2, edges.y2 + 2)
        self._draw.rounded_rectangle(around, 2 * self._unit, outline=_SHADOW, width=width + 4)
        self._draw.rounded_rectangle(edges, 2 * self._unit, outline=colour, width=width)

    def corners(self, box: Box, opacity: int) -> None:
        """Objects get only corner marks, which keeps a cluttered table readable."""
        edges = self._pixels(box)
        arm = min(9 * self._unit, edges.width / 3, edges.height / 3)
        for fill, width in ((_SHADOW, self._unit * 1.2), ((*WHITE, opacity), self._unit * 0.7)):
            for x, across in ((edges.x1, arm), (edges.x2, -arm)):
                for y, down in ((edges.y1, arm), (edges.y2, -arm)):
                    points = [(x + across, y), (x, y), (x, y + down)]
                    self._draw.line(points, fill, round(width), joint="curve")

    def skeleton(self, parts: Mapping[str, Part], box: Box, colour: Colour) -> None:
        edges = self._pixels(box)
        width = min(1.5 * self._unit, max(max(edges.width, edges.height) / 55, self._unit / 2))
        lines = {name: self._line(part.line) for name, part in parts.items()}
        head = lines.pop("head", None)
        bones = [(line, width) for line in lines.values()]
        bones += [(line, width / 2) for line in _girdles(lines)]
        for fill, extra in ((_SHADOW, width * 0.7), (colour, 0)):
            for line, thickness in bones:
                self._draw.line(line, fill, round(thickness + extra))
            if head:
                radius = dist(head[:2], head[2:]) / 2 + extra / 2
                self._draw.circle(head.centre, radius, None, fill, round(width * 0.6 + extra))
        for line in lines.values():
            for joint in (line[:2], line[2:]):
                self._draw.circle(joint, width * 1.05, WHITE, INK, max(round(width / 5), 1))

    def label(self, box: Box, text: str, colour: Colour) -> None:
        """On the box's top edge, or in the first place nearby that covers no other label."""
        edges, size = self._pixels(box), round(6 * self._unit)
        width, height = self._measure(text, size)
        tops = (edges.y1 - height - self._unit, edges.y1 + self._unit, edges.y2 - height)
        places = [self._inside(edges.x1, top, width, height) for top in tops]
        self._write(min(places, key=self._covered), text, size, (*colour, 255), INK)

    def caption(self, box: Box, text: str) -> None:
        """In a free corner of the box, or not at all."""
        edges, size = self._pixels(box), round(4.6 * self._unit)
        width, height = self._measure(text, size)
        for top in (edges.y2 - height - self._unit, edges.y1 + self._unit, edges.y2 + self._unit):
            for left in (edges.x1 + self._unit, edges.x2 - width - self._unit):
                if not self._covered(place := self._inside(left, top, width, height)):
                    self._write(place, text, size, (*INK, 190), WHITE)
                    return

    def _write(self, place: Box, text: str, size: int, fill: tuple[int, ...], ink: Colour) -> None:
        self._labels.append(place)
        self._draw.rounded_rectangle(place, size * 0.35, fill)
        self._draw.multiline_text(place.centre, text, ink, font(size), "mm", size / 3, "right")

    def _measure(self, text: str, size: int) -> tuple[float, float]:
        lines = text.split("\n")
        width = max(self._draw.textlength(line, font(size)) for line in lines)
        return width + size, size * (1.25 * len(lines) + 0.35)

    def _covered(self, place: Box) -> float:
        return sum(place.overlap(label) for label in self._labels)

    def _inside(self, left: float, top: float, width: float, height: float) -> Box:
        left, top = max(min(left, self.width - width), 0), max(min(top, self.height - height), 0)
        return Box(left, top, left + width, top + height)

    def _pixels(self, box: Box) -> Box:
        return Box(*self._line(Line(*box.clipped())))

    def _line(self, line: Line) -> Line:
        x1, y1, x2, y2 = line
        return Line(x1 * self.width, y1 * self.height, x2 * self.width, y2 * self.height)


def _girdles(lines: Mapping[str, Line]) -> list[Line]:
    """Shoulders and hips, which join the limbs to the torso but are no parts themselves."""
    if not (torso := lines.get("torso")):
        return []
    return [
        Line(*end, *lines[limb][:2])
        for end, part in ((torso[:2], "upper_arm"), (torso[2:], "upper_leg"))
        for limb in (f"left_{part}", f"right_{part}")
        if limb in lines
    ]
