"""Black bars around a video's picture, which would waste most of what the networks can see."""

import numpy as np
from numpy.typing import NDArray

from tagger.geometry import Box
from tagger.media.pixels import Pixels
from tagger.scene import Scene

_BLACK = 20
_THINNEST_BAR, _THICKEST_BAR, _UNEVENNESS = 0.03, 0.38, 0.03


def picture_area(pixels: Pixels) -> Box:
    lit = pixels.reshape(len(pixels), -1) > _BLACK
    left, right = _between_bars(lit.any(axis=0))
    top, bottom = _between_bars(lit.any(axis=1))
    return Box(left, top, right, bottom)


def _between_bars(lit: NDArray[np.bool_] | np.bool_) -> tuple[float, float]:
    """Bars come in even pairs. Darkness on one side belongs to the scene."""
    first, last = (int(side.argmax()) / lit.size for side in (lit, np.flip(lit)))
    if abs(first - last) <= _UNEVENNESS and _THINNEST_BAR <= max(first, last) <= _THICKEST_BAR:
        return first, 1 - last
    return 0, 1


def in_frame(scene: Scene, area: Box) -> Scene:
    """What was seen in the area, in the coordinates of the whole frame."""
    return scene.mapped(
        lambda x, y: (area.x1 + x * area.width, area.y1 + y * area.height),
        scene.aspect * area.height / area.width,
    )
