"""Videos in which red stands for riding and blue for running, so that the truth is exact."""

import re

import av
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


def camcorder_video(folder):
    """An MTS with an AVCHD log in each frame: 14 July 2024, a Sony, at 48.5 N 3.25 W."""
    log = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + bytes.fromhex(
        "0b 1802202407 1914103005 b14e000000 b200300001 b3001e0001 b400000001"
        "b557000000 b600030001 b7000f0001 b800000001 e001080000"
    )  # fmt: skip
    escaped = re.sub(rb"\0\0(?=[\0-\3])", b"\0\0\3", log)
    message = b"\0\0\1\x06\x05" + bytes([len(log)]) + escaped + b"\x80"
    source, target = paint(folder / "plain.mts", 8, (0, 8)), folder / "logged.mts"
    with av.open(str(source)) as plain, av.open(str(target), "w") as logged:
        stream = logged.add_stream_from_template(plain.streams.video[0])
        for packet in filter(lambda packet: packet.size, plain.demux()):
            copy = av.Packet(bytes(packet)[:6] + message + bytes(packet)[6:])
            copy.pts, copy.dts, copy.time_base = packet.pts, packet.dts, packet.time_base
            copy.stream = stream
            logged.mux(copy)
    return target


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
