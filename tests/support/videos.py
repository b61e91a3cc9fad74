"""Videos in which red stands for riding and blue for running, so that the truth is exact."""

import numpy as np
from PIL import Image

from benchmarks.filming import film
from tagger.analysis.results import Moment
from tagger.analysis.timeline import follow_video
from tagger.geometry import Box
from tagger.media.opening import open_media
from tagger.scene import Person, Scene

THRESHOLDS = {"riding_horse": 0.6, "running": 0.6}
SIZE = (128, 96)


def painted(seconds, *red, blue=(), rate=10, moving=True):
    """Each stretch is (start, end) or (start, end, score). Green flickers, to keep frames apart."""

    def level(stretches, time):
        return max((255 * [*it, 1][2] for it in stretches if it[0] <= time < it[1]), default=0)

    for index in range(round(seconds * rate)):
        time = index / rate
        green = 20 + index * 7 % 201 if moving else 0
        yield time, Image.new("RGB", SIZE, (int(level(red, time)), green, int(level(blue, time))))


def paint(path, seconds, *red, blue=(), rate=10, moving=True, **how):
    return film(path, painted(seconds, *red, blue=blue, rate=rate, moving=moving), rate=rate, **how)


class Viewer:
    """Scores a frame by its colour, and notes which frames it was shown."""

    def __init__(self):
        self.times = []

    def __call__(self, pixels, time):
        self.times.append(time)
        scene = Scene(4 / 3, (Person(Box(0, 0, 1, 1), 1.0, {}, (), b""),), (), b"")
        return Moment(
            time, scene, (pixels.mean(axis=(0, 1))[None, [0, 2]] / 255).astype(np.float32)
        )


def follow(path, viewer=None, on_progress=lambda fraction: None):
    return follow_video(open_media(path), viewer or Viewer(), THRESHOLDS, on_progress)


def tagged(timeline, action="riding_horse"):
    """Start and end of each segment that passes the threshold, as one flat list."""
    passing = [
        it for it in timeline.segments if it.action == action and it.score >= THRESHOLDS[action]
    ]
    return [time for segment in passing for time in (segment.start, segment.end)]
