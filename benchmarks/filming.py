"""Writes videos, for the benchmarks and the tests."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType
from PIL import Image, ImageOps

Shot = tuple[float, Image.Image]
"""A frame and its time."""

SOUND_RATE = 48_000
QUICK = {
    "libx264": {"preset": "veryfast", "sc_threshold": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:scenecut=0"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


def film(
    path: Path,
    shots: Iterable[Shot],
    *,
    rate: int = 10,
    codec: str = "libx264",
    key_gap: Callable[[float], float] = lambda time: 1,
    options: dict[str, str] | None = None,
    container_options: dict[str, str] | None = None,
    tags: dict[str, str] | None = None,
    sound: str | None = None,
    set_up: Callable[[av.VideoStream], None] = lambda stream: None,
) -> Path:
    with av.open(str(path), "w", options=container_options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate, QUICK.get(codec, {}) | (options or {}))
        stream.codec_context.gop_size = 600
        audio = container.add_stream(sound, SOUND_RATE, layout="mono") if sound else None
        next_key, sounded = 0.0, None
        for time, picture in shots:
            if sounded is None:
                stream.codec_context.width, stream.codec_context.height = picture.size
                set_up(stream)
                sounded = 0
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round(time * rate), Fraction(1, rate)
            if time >= next_key - 1e-6:
                frame.pict_type, next_key = PictureType.I, time + key_gap(time)
            container.mux(stream.encode(frame))
            while audio and sounded < time * SOUND_RATE:
                container.mux(audio.encode(silence(sounded)))
                sounded += 1024
        for each in filter(None, (stream, audio)):
            container.mux(each.encode(None))
    return path


def silence(start: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = SOUND_RATE, start
    return frame


def handheld(
    photo: Image.Image, size: tuple[int, int], frames: int, fill: bool = False
) -> Iterator[Image.Image]:
    """The photo as an unsteady hand would film it, so that no two frames are alike."""
    margin = max(4, size[0] // 50)
    scene = (ImageOps.fit if fill else ImageOps.pad)(photo, (size[0] + margin, size[1] + margin))
    for index in range(frames):
        left, top = (round(margin * (1 + np.sin(index / period)) / 2) for period in (7, 11))
        yield scene.crop((left, top, left + size[0], top + size[1]))


def repeat(source: Path, times: int, target: Path) -> Path:
    """The video played so many times over, without encoding it again."""
    with av.open(str(target), "w") as joined:
        for turn in range(times):
            with av.open(str(source)) as part:
                stream = part.streams.video[0]
                if not turn:
                    copy = joined.add_stream_from_template(stream)
                for packet in part.demux(stream):
                    if packet.size:
                        packet.pts += turn * stream.duration
                        packet.dts += turn * stream.duration
                        packet.stream = copy
                        joined.mux(packet)
    return target
