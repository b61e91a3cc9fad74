"""How good a picture is, and a fingerprint by which its copies are found."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from tagger.geometry import WHOLE, Box
from tagger.media.pixels import ANALYSIS_SIDE, Pixels
from tagger.scene import Scene

ACTING = 0.5
"""Of those who reach this score in some action, the most prominent is measured."""
_SMALLEST_SIDE = 16
_TONES = 64
_NOISE_BLUR = 0.7
_FAINTEST_SLOPE = 0.5
"""In grey levels a pixel. It keeps the noise of a blank picture from counting as detail."""


def measure_quality(pixels: Pixels, scene: Scene, scores: NDArray[np.float32]) -> float:
    """From 0 to 1: sharpness times exposure, on whoever acts. scores: (people, actions)."""
    # At one size, or a thumbnail would have the sharpest edges of all.
    size = (np.array(pixels.shape[1::-1]) * ANALYSIS_SIDE / max(pixels.shape[:2])).astype(int)
    whole = np.asarray(cv2.resize(pixels, size.clip(_SMALLEST_SIDE).tolist()), np.uint8)
    left, top, right, bottom = (np.clip(_subject(scene, scores), 0, 1) * [*size, *size]).astype(int)
    part = whole[top:bottom, left:right]
    part = part if min(part.shape[:2]) >= _SMALLEST_SIDE else whole
    # The surroundings count a little, or dark clothes would favour an overexposed frame.
    exposed = math.cbrt(exposure(part) ** 2 * exposure(whole))
    return min(sharpness(part), 1.0) * exposed


def sharpness(pixels: Pixels) -> float:
    """How fast slopes change, whatever the contrast. Motion blurs one way, so the worst counts."""
    grey = _grey(pixels).astype(np.float32)
    smooth = np.asarray(cv2.GaussianBlur(grey, (3, 3), _NOISE_BLUR), np.float32)
    ratios = []
    for down, right in ((1, 0), (0, 1), (1, 1), (1, -1)):
        slope = np.asarray(cv2.subtract(*_neighbours(smooth, down, right)), np.float32)
        steepness = cv2.norm(slope) + _FAINTEST_SLOPE * math.sqrt(slope.size)
        change = cv2.norm(*_neighbours(slope, down, right))
        ratios.append(change / steepness / math.sqrt(math.hypot(down, right)))
    return min(ratios)


def exposure(pixels: Pixels) -> float:
    """The share of all tones that are in use, less for what is burnt out or black."""
    grey = _grey(pixels)
    unburnt = cv2.countNonZero(cv2.inRange(pixels, np.zeros(3), np.full(3, 251.0))) / grey.size
    shares = cv2.calcHist([grey], [0], None, [_TONES], [0, 256]).ravel() / grey.size
    entropy = -float(shares @ np.log(shares + 1e-12))
    return math.sqrt(math.exp(entropy) / _TONES) * max(unburnt - float(shares[0]), 0.0) ** 2


def fingerprint(pixels: Pixels) -> int:
    """A perceptual hash: which of the 63 lowest frequencies are above their median."""
    small = cv2.resize(_grey(pixels), (32, 32), interpolation=cv2.INTER_AREA)
    waves = cv2.dct(small.astype(np.float32))[:8, :8].ravel()[1:]
    return sum(1 << bit for bit in np.flatnonzero(waves > np.median(waves)).tolist())


def _subject(scene: Scene, scores: NDArray[np.float32]) -> Box:
    # Not the highest score, which would pass from one player to another within a burst.
    acting = scores.max(axis=1, initial=0) >= ACTING
    # An onlooker at the picture's side may loom larger than the player, and share their score.
    inside = np.array([not it.is_at_edge for it in scene.people], bool)
    return scene.people[int((acting + 2 * inside).argmax())].box if scene.people else WHOLE


def _grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def _neighbours(
    values: NDArray[np.float32], down: int, right: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Two views. Each pixel of the first lies so far down and right of that of the second."""
    (height, width), ahead, behind = values.shape, max(right, 0), max(-right, 0)
    return values[down:, ahead : width - behind], values[: height - down, behind : width - ahead]
