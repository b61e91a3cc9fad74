"""Frames about evenly spread over a whole video, for as little decoding as its key frames allow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

import av

from tagger.media.video.demuxer import Demuxer, Packet

_FLEETING_SECONDS = 0.07
_MAX_WAITING_PACKETS = 600
_SHRUNK_FROM = 1000
"""Shrinking a frame this large hides its blocks as well as the decoder's filter would."""


@dataclass(frozen=True, slots=True)
class Sample:
    time: float
    decode: Callable[[], av.VideoFrame | None]
    """Key frames cost nothing until this is called. None for a damaged frame."""


class Sampler:
    """Reads the file once from start to end, and holds a few seconds of it at most.

    Where key frames are within `key_gap` of each other, they alone are offered. Across a longer
    gap there is no way but to decode through it.
    """

    def __init__(
        self, demuxer: Demuxer, key_demuxer: Demuxer, spacing: float, key_gap: float
    ) -> None:
        self._demuxer = demuxer
        self._keys = key_demuxer.codec  # a second decoder, since they are asked for out of turn
        if min(demuxer.codec.width, demuxer.codec.height) >= _SHRUNK_FROM:
            self._keys.options = {**self._keys.options, "skip_loop_filter": "all"}
        self._spacing = spacing
        self._key_gap = key_gap
        self._offered = -float("inf")
        self._shown: tuple[float, av.VideoFrame] | None = None
        self.progress = 0.0
        self.end = 0.0
        """Of the pictures read so far, in seconds."""
        self.sound_end = 0.0
        demuxer.codec.thread_type, demuxer.codec.thread_count = "AUTO", 2

    def samples(self, on_progress: Callable[[float], None]) -> Iterator[Sample]:
        for sample in self._samples():
            on_progress(self.progress)
            yield sample

    def _samples(self) -> Iterator[Sample]:
        group: list[Packet] = []
        decoding = False
        for packet in self._pictures():
            time = self._demuxer.time(packet)
            if group and (
                time - self._demuxer.time(group[0]) > self._key_gap
                or len(group) > _MAX_WAITING_PACKETS
            ):
                yield from chain.from_iterable(map(self._decode, group))
                group, decoding = [], True
            if packet.is_keyframe:
                yield from self._finish(time) if decoding else self._key_frame(group, time)
                group, decoding = [packet], False
            elif decoding:
                yield from self._decode(packet)
            else:
                group.append(packet)
        if group and self.end - self._demuxer.time(group[0]) > self._key_gap:
            yield from chain.from_iterable(map(self._decode, group))
            decoding = True
        yield from self._finish(self.end) if decoding else self._key_frame(group, self.end)

    def _pictures(self) -> Iterator[Packet]:
        demuxer = self._demuxer
        for packet in demuxer.packets():
            self.progress = max(self.progress, min((packet.pos or 0) / demuxer.file_size, 1))
            lasts = (packet.duration or 0) * float(packet.time_base or 0)
            if packet.stream_index != demuxer.stream.index:
                self.sound_end = max(self.sound_end, demuxer.time(packet) + lasts)
                continue
            self.end = max(self.end, demuxer.time(packet) + lasts)
            yield packet

    def _key_frame(self, group: list[Packet], until: float) -> Iterator[Sample]:
        if not group or not group[0].is_keyframe or until - self._offered <= 1.1 * self._spacing:
            return
        time = self._demuxer.time(group[0])
        if time < 0:  # an edit list hides the start of this group
            if until > 0:
                yield from chain.from_iterable(map(self._decode, group))
                yield from self._finish(until)
            return
        self._offered = time
        yield Sample(time, partial(first_frame, self._keys, group))

    def _decode(self, packet: Packet | None) -> Iterator[Sample]:
        demuxer = self._demuxer
        if packet:
            # Short frames that no other depends on are skipped: the next will do as well.
            fleeting = 0 < (packet.duration or 0) * float(packet.time_base or 0) < _FLEETING_SECONDS
            demuxer.codec.skip_frame = "NONREF" if fleeting else "DEFAULT"
        try:
            frames = demuxer.codec.decode(packet)
        except av.FFmpegError:
            self._shown = None
            if packet:
                yield from self._offer(demuxer.time(packet), None)
            return
        for frame in frames:
            time = demuxer.seconds(frame.pts, demuxer.stream)
            yield from self._held_until(time)
            self._shown = time, frame
            yield from self._offer(time, frame)

    def _finish(self, until: float) -> Iterator[Sample]:
        yield from self._decode(None)
        self._demuxer.codec.flush_buffers()
        yield from self._held_until(until)
        self._shown = None

    def _held_until(self, time: float) -> Iterator[Sample]:
        """At a variable frame rate one frame may stay for long. Its end is worth a sample too."""
        if self._shown and time - self._shown[0] > 2 * self._spacing:
            since, frame = self._shown
            self._offered = time - self._spacing
            yield Sample(since + self._spacing, lambda: frame)
            yield Sample(self._offered, lambda: frame)

    def _offer(self, time: float, frame: av.VideoFrame | None) -> Iterator[Sample]:
        if time >= 0 and time - self._offered >= 0.95 * self._spacing:
            self._offered = time
            yield Sample(time, lambda: frame)


def first_frame(codec: av.VideoCodecContext, group: list[Packet]) -> av.VideoFrame | None:
    """From the key frame alone, or with the help of those after it where it is a gradual one."""
    for packets in (group[:1], group):
        codec.flush_buffers()
        with suppress(av.FFmpegError):
            for packet in (*packets, None):
                if frames := codec.decode(packet):
                    return None if group[0].is_corrupt else frames[0]
    return None
