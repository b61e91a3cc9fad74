"""From a frame that FFmpeg decoded to an ordinary RGB picture, high dynamic range included."""

from functools import cache, partial

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

# Code points of ITU-T H.273.
_PQ, _HLG, _BT2020 = 16, 18, 9
_BT709, _YCGCO = 1, 8
_MATRICES_BY_PRIMARIES = (10, 12, 13)
_YCGCO_TO_RGB = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_REFERENCE_WHITE_NITS = 203
_KNEE, _BRIGHTEST, _STEPS = 0.6, 4, 16383


def is_ordinary(frame: av.VideoFrame) -> bool:
    """Whether FFmpeg's scaler alone gives it the right look on a screen of BT.709."""
    is_refused = frame.colorspace in (_YCGCO, *_MATRICES_BY_PRIMARIES)
    return not (frame.color_trc in (_PQ, _HLG) or is_refused or frame.interlaced_frame)


def frame_image(
    frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter
) -> Image.Image:
    hdr = frame.color_trc in (_PQ, _HLG)
    pixels = _rgb(frame, size, scaler)
    if hdr:
        light = _light(frame.color_trc)[pixels]
        if frame.color_primaries == _BT2020:
            light = light @ _BT2020_TO_BT709.T
        pixels = _display()[(light.clip(0, _BRIGHTEST) * (_STEPS / _BRIGHTEST)).astype(np.uint16)]
    return Image.fromarray(pixels)


def _rgb(
    frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter
) -> NDArray[np.uint8]:
    """FFmpeg's scaler refuses four matrices. Three are close to one that it knows."""
    shrunk = partial(scaler.reformat, frame, *size, interpolation="AREA", threads=1)
    if frame.colorspace in _MATRICES_BY_PRIMARIES:
        frame.colorspace = _BT2020 if frame.color_primaries == _BT2020 else _BT709
    if frame.colorspace != _YCGCO:
        return np.asarray(shrunk(format="rgb24").to_ndarray(), np.uint8)
    frame.colorspace = _BT709  # The planes are only scaled, so any will do.
    planes = shrunk(format="yuvj444p", dst_color_range=ColorRange.JPEG).to_ndarray()
    frame.colorspace = _YCGCO
    levels = (np.moveaxis(planes, 0, -1) - np.array([0, 128, 128])) @ _YCGCO_TO_RGB.T
    return np.asarray(levels.clip(0, 255), np.uint8)


@cache
def _light(transfer: int) -> NDArray[np.float32]:
    """The light that each code stands for in ITU-R BT.2100, with diffuse white at 1."""
    code = np.linspace(0, 1, 256)
    if transfer == _PQ:
        power = code ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(code <= 0.5, code**2 / 3, bright) ** 1.2
    return np.asarray(nits / _REFERENCE_WHITE_NITS, np.float32)


@cache
def _display() -> NDArray[np.uint8]:
    """Light to display codes, with the highlights rolled off."""
    light = np.linspace(0, _BRIGHTEST, _STEPS + 1)
    rolled = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    return np.asarray(255 * np.where(light < _KNEE, light, rolled) ** (1 / 2.2) + 0.5, np.uint8)
