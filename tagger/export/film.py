"""Writes photos and stretches of videos as one MP4 that any phone or browser plays.

It is H.264 and AAC at one size and frame rate, and holds none of the originals' metadata.
"""

from __future__ import annotations

import errno
import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from av.filter import Graph
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

from tagger.base.errors import TaggerError
from tagger.base.timecode import clock
from tagger.media.errors import UnreadableError
from tagger.media.frames import is_ordinary
from tagger.media.pixels import turned_size
from tagger.media.video.demuxer import TOLERANCE, Demuxer, Packet
from tagger.media.video.file import Video

Size = tuple[int, int]

FRAME_RATE, SOUND_RATE = 30, 48_000
PICTURE_OPTIONS = {"preset": "veryfast", "crf": "23", "maxrate": "12M", "bufsize": "24M"}
SOUND_BITS = 128_000
_SAMPLES_A_FRAME = SOUND_RATE // FRAME_RATE
_BT709 = 1
_FADE_SAMPLES = SOUND_RATE // 50
"""Sound that starts or ends at full level clicks."""
_JITTER_SAMPLES = SOUND_RATE // 20
_INTERLEAVE_SECONDS = 5
"""How far a file's sound may lie from its pictures."""
_FILTERS_THAT_TURN = {
    2: [("hflip", "")],
    3: [("hflip", ""), ("vflip", "")],
    4: [("vflip", "")],
    5: [("transpose", "cclock_flip")],
    6: [("transpose", "clock")],
    7: [("transpose", "clock_flip")],
    8: [("transpose", "cclock")],
}


def fitting(shape: Size, size: Size) -> Size:
    """The largest of that shape within the size. H.264 needs even numbers."""
    scale = min(size[0] / shape[0], size[1] / shape[1])
    width, height = (max(2 * round(side * scale / 2), 2) for side in shape)
    return min(width, size[0] & ~1), min(height, size[1] & ~1)


@contextmanager
def filming(
    target: Path, size: Size, on_frame: Callable[[int], object] = lambda frames: None
) -> Iterator[Film]:
    """`on_frame` is told how many frames have been written."""
    try:
        # With its index first, a video plays while it loads.
        with av.open(f"file:{target}", "w", "mp4", {"movflags": "faststart"}) as container:
            film = Film(container, size, on_frame)
            yield film
            film.finish()
    except av.FFmpegError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, os.strerror(error.errno), str(target)) from error
        raise TaggerError(f"Cannot make a video: {error.strerror}") from error


class Film:
    def __init__(
        self, container: av.container.OutputContainer, size: Size, on_frame: Callable[[int], object]
    ) -> None:
        if "libx264" not in av.codecs_available:
            raise TaggerError("This build of PyAV cannot write H.264. Install its wheel with pip.")
        self._container, self._size, self._on_frame = container, size, on_frame
        self._pictures = container.add_stream("libx264", FRAME_RATE, PICTURE_OPTIONS)
        assert isinstance(self._pictures, av.VideoStream)
        codec = self._pictures.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_type = *size, "yuv420p", "FRAME"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range, codec.gop_size = ColorRange.MPEG, 2 * FRAME_RATE
        self._sound = container.add_stream("aac", SOUND_RATE, layout="stereo", bit_rate=SOUND_BITS)
        self.frames = self._samples = 0

    def add_photo(self, image: Image.Image, frames: int) -> None:
        picture = self._framed(_in_srgb(image))
        for _ in range(frames):
            self._add_picture(picture)
        self._add_silence(self.frames * _SAMPLES_A_FRAME)

    def add_stretch(self, video: Video, start: float, frames: int) -> None:
        """Where the video is damaged or ends too soon, its last good frame stays on screen."""
        with video.demuxer() as demuxer:
            self._add_stretch(video, demuxer, start, self.frames, self.frames + frames)
        self._add_silence(self.frames * _SAMPLES_A_FRAME)

    def _add_stretch(
        self, video: Video, demuxer: Demuxer, start: float, first: int, end: int
    ) -> None:
        framed, last = self._framer(video), start + (end - first) / FRAME_RATE
        shown: av.VideoFrame | None = None
        span = first * _SAMPLES_A_FRAME, end * _SAMPLES_A_FRAME

        def show_until(time: float) -> None:
            """Each of our frames is the one that was on screen then, whatever the video's rate."""
            until = min(first + math.ceil((time - start - TOLERANCE) * FRAME_RATE), end)
            if shown and self.frames < until:
                picture = framed(shown)
                while self.frames < until:
                    self._add_picture(picture)
                # Or a silent video's pictures would all lie before the sound, and not stream.
                overdue = self.frames - _INTERLEAVE_SECONDS * FRAME_RATE
                self._add_silence(overdue * _SAMPLES_A_FRAME)

        for time, decoded in _decoded(demuxer, start, last):
            if isinstance(decoded, av.VideoFrame):
                show_until(time)
                shown = decoded
            else:
                self._add_sound(decoded, span[0] + round((time - start) * SOUND_RATE), span)
        if shown is None:
            raise UnreadableError(video.name, f"the video is damaged or cut off at {clock(start)}")
        show_until(last + 1)

    def finish(self) -> None:
        for stream in (self._pictures, self._sound):
            self._container.mux(stream.encode(None))

    def _framer(self, video: Video) -> Callable[[av.VideoFrame], av.VideoFrame]:
        """FFmpeg's filters are several times as fast, but leave HDR pale and fields combed."""
        orientation = video.metadata.orientation
        inner = fitting((video.metadata.width, video.metadata.height), self._size)

        @cache
        def filters(width: int, height: int, format: str) -> Graph:
            graph = Graph()
            stored = ":".join(map(str, turned_size(*inner, orientation)))
            steps = [
                ("scale", f"{stored}:out_color_matrix=bt709:out_range=tv"),
                ("format", "yuv420p"),
                *_FILTERS_THAT_TURN.get(orientation, ()),
                ("pad", f"{self._size[0]}:{self._size[1]}:-1:-1"),
                ("buffersink", ""),
            ]
            form = av.VideoFormat(format)
            source = graph.add_buffer(None, width, height, form, time_base=Fraction(1))
            later = [graph.add(name, options or None) for name, options in steps]
            graph.link_nodes(source, *later).configure()
            return graph

        def framed(frame: av.VideoFrame) -> av.VideoFrame:
            if is_ordinary(frame):
                with suppress(av.FFmpegError):  # The other way names the file if it fails too.
                    graph = filters(frame.width, frame.height, frame.format.name)
                    graph.vpush(frame)
                    return graph.vpull()
            return self._framed(video.upright_image(frame, max(inner)))

        return framed

    def _framed(self, image: Image.Image) -> av.VideoFrame:
        padded = ImageOps.pad(image, self._size, Image.Resampling.BICUBIC)
        return av.VideoFrame.from_ndarray(np.asarray(padded), "rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )

    def _add_picture(self, picture: av.VideoFrame) -> None:
        picture.pts, picture.time_base = self.frames, Fraction(1, FRAME_RATE)
        picture.pict_type = PictureType.NONE  # or the source would dictate the key frames
        self._container.mux(self._pictures.encode(picture))
        self.frames += 1
        self._on_frame(self.frames)

    def _add_sound(self, samples: NDArray[np.float32], at: int, span: tuple[int, int]) -> None:
        """samples: (2, any number). What lies outside the span, or is late, is dropped."""
        if self._samples > span[0] and abs(at - self._samples) < _JITTER_SAMPLES:
            at = self._samples
        self._add_silence(min(at, span[1]))
        samples = samples[:, self._samples - min(at, self._samples) :][:, : span[1] - self._samples]
        places = self._samples + np.arange(samples.shape[1])
        gain = (np.minimum(places - span[0], span[1] - places) / _FADE_SAMPLES).clip(0, 1)
        self._add_samples(np.nan_to_num(samples * gain))

    def _add_silence(self, until: int) -> None:
        while self._samples < until:
            self._add_samples(np.zeros((2, min(until - self._samples, SOUND_RATE))))

    def _add_samples(self, samples: NDArray[np.floating]) -> None:
        if samples.size:
            frame = av.AudioFrame.from_ndarray(
                np.ascontiguousarray(samples, np.float32), "fltp", "stereo"
            )
            frame.sample_rate, frame.pts = SOUND_RATE, self._samples
            self._container.mux(self._sound.encode(frame))
            self._samples += frame.samples


def _decoded(
    demuxer: Demuxer, start: float, end: float
) -> Iterator[tuple[float, av.VideoFrame | NDArray[np.float32]]]:
    """Frames and sound with their times, from before the start until past the end."""
    playable = (it for it in demuxer.container.streams.audio if it.codec_context)
    sound = next(playable, None)
    resampler = cache(lambda *_: av.AudioResampler("fltp", "stereo", SOUND_RATE))  # for each form
    demuxer.codec.thread_count, demuxer.codec.thread_type = 0, "AUTO"
    key, has_begun = demuxer.seek(start), False
    needs_pictures, needs_sound = True, sound is not None

    def pictures(packet: Packet | None) -> Iterator[tuple[float, av.VideoFrame]]:
        with suppress(av.FFmpegError):
            for frame in demuxer.codec.decode(packet):
                yield demuxer.seconds(frame.pts, demuxer.stream), frame

    for packet in demuxer.packets():
        time = demuxer.time(packet)
        if packet.stream_index == demuxer.stream.index:
            has_begun = has_begun or (packet.is_keyframe and time >= key - TOLERANCE)
            for shown_at, frame in pictures(packet) if has_begun and needs_pictures else ():
                needs_pictures = shown_at < end
                yield shown_at, frame
        elif sound and packet.stream_index == sound.index and time > start - 1 and needs_sound:
            needs_sound = time < end
            with suppress(av.FFmpegError, ValueError):
                for part in sound.codec_context.decode(packet):
                    part.pts = None  # We place it ourselves.
                    for it in resampler(part.format.name, part.layout.name, part.rate).resample(
                        part
                    ):
                        yield time, np.asarray(it.to_ndarray(), np.float32)
                        time += it.samples / SOUND_RATE
        if not needs_pictures and (not needs_sound or time > end + _INTERLEAVE_SECONDS):
            return
    yield from pictures(None)


def _in_srgb(image: Image.Image) -> Image.Image:
    """A video has no place for a photo's colour profile, without which wide gamuts look dull."""
    if profile := image.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError, OSError):
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb) or image
    return image
