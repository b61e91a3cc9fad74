"""Boxes and lines, in fractions of the upright picture from its top left."""

from __future__ import annotations

from typing import NamedTuple


class Line(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x1 + self.x2) / 2, (self.y1 + self.y2) / 2

    def mirrored(self) -> Line:
        return Line(1 - self.x1, self.y1, 1 - self.x2, self.y2)


class Box(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x1 + self.x2) / 2, (self.y1 + self.y2) / 2

    def as_stored(self, orientation: int) -> Box:
        """From the upright picture to the pixels before their EXIF orientation turns them."""
        x1, y1, x2, y2 = self
        if orientation >= 5:
            x1, y1, x2, y2 = y1, x1, y2, x2
        if orientation in (2, 3, 7, 8):
            x1, x2 = 1 - x2, 1 - x1
        if orientation in (3, 4, 6, 7):
            y1, y2 = 1 - y2, 1 - y1
        return Box(x1, y1, x2, y2)

    def upright(self, orientation: int) -> Box:
        """Undoes `as_stored`."""
        return self.as_stored({6: 8, 8: 6}.get(orientation, orientation))

    def overlap(self, other: Box) -> float:
        """The area that both boxes cover."""
        width = min(self.x2, other.x2) - max(self.x1, other.x1)
        height = min(self.y2, other.y2) - max(self.y1, other.y1)
        return max(width, 0.0) * max(height, 0.0)

    def iou(self, other: Box) -> float:
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def touch(self, other: Box) -> float:
        """The share of the smaller box that the other covers."""
        return self.overlap(other) / max(min(self.area, other.area), 1e-9)

    def grown(self, factor: float) -> Box:
        """Scaled about its centre. The result may reach outside the picture."""
        x, y = self.centre
        half_width, half_height = self.width * factor / 2, self.height * factor / 2
        return Box(x - half_width, y - half_height, x + half_width, y + half_height)

    def clipped(self) -> Box:
        return Box(*(min(max(edge, 0.0), 1.0) for edge in self))

    def mirrored(self) -> Box:
        return Box(1 - self.x2, self.y1, 1 - self.x1, self.y2)


WHOLE = Box(0.0, 0.0, 1.0, 1.0)
