"""A video file: its metadata, identity and frames."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from tagger.base.timecode import clock
from tagger.media.errors import FormatError, UnreadableError, reading
from tagger.media.formats.encoded import digest_of
from tagger.media.frames import frame_image
from tagger.media.metadata import Embedded, Metadata
from tagger.media.partial_metadata import completed, from_xmp
from tagger.media.pixels import turned_size, upright
from tagger.media.video.atoms import read_user_data
from tagger.media.video.camcorder import read_avchd_log, read_dv_log
from tagger.media.video.demuxer import TOLERANCE, Demuxer, Packet, open_binary, open_demuxer
from tagger.media.video.fingerprint import read_fingerprint
from tagger.media.video.sampling import Sampler
from tagger.media.video.tags import VideoTags
from tagger.xmp.user_metadata import embedded_metadata

_PACKETS_TO_FIRST_FRAME = 1000
_COVER_SECONDS = 2.5
_MISSING_SECONDS = 1.5
_LATE_SECONDS = 0.5
_HEADER_BYTES, _TAIL_BYTES = 1 << 20, (1 << 20, 1 << 25)
_CLUSTER = b"\x1fC\xb6u"
_CLUSTER_START = re.compile(_CLUSTER + rb".{1,14}\xe7[\x81-\x88]", re.DOTALL)  # then its time
# By the signs of a, b, c and d in the display matrix.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class Video:
    def __init__(self, name: str, source: Path | bytes, container_format: str) -> None:
        self.name = name
        self.container_format = container_format
        self._source = source
        self._scaler = VideoReformatter()
        with open_binary(source) as file:
            self._fingerprint = read_fingerprint(file, container_format)
            atoms = read_user_data(file) if container_format == "mov" else {}
        if not self._fingerprint.has_index:
            raise FormatError("the video has no index: it is cut off or still being written")
        with self.demuxer() as demuxer:
            tags = demuxer.tags
            packets = islice(demuxer.pictures(), _PACKETS_TO_FIRST_FRAME)
            first = list(islice(packets, 1))
            frame = next(_frames(demuxer, chain(first, packets)), None)
            if frame is None:
                raise FormatError("no picture in it can be decoded: it is damaged or cut off")
            read_log = read_dv_log if demuxer.codec.name == "dvvideo" else read_avchd_log
            log = read_log(bytes(first[0]))
            self._pixel_shape = float(demuxer.stream.sample_aspect_ratio or 1)
            orientation = _orientation(frame)
            size = turned_size(round(frame.width * self._pixel_shape), frame.height, orientation)
            declared = _declared_duration(demuxer)
            picture = Metadata(
                "video", *size, orientation, duration=self._length(demuxer, declared)
            )
        self.embedded = Embedded(xmp=tags.get("xmp", "").encode() or None)
        own = VideoTags(container_format, tags, atoms)
        xmp = from_xmp(embedded_metadata(self.embedded.xmp), "xmp")
        self.metadata = completed(picture, name, [log, own.capture(), xmp, own.annotations()])
        self._stored_size, self._seconds = turned_size(*size, orientation), round(declared or 0, 1)
        self.identity = self.turned_identities()[orientation]

    def turned_identities(self) -> dict[int, bytes]:
        """What its identity would be in each orientation."""
        shapes = ((turned_size(*self._stored_size, it), it, self._seconds) for it in range(1, 9))
        return {it[1]: digest_of([self._fingerprint.digest, repr(it).encode()]) for it in shapes}

    def _length(self, demuxer: Demuxer, declared: float | None) -> float | None:
        """Matroska and ASF may declare when they end, not how long they are, or nothing at all."""
        start = demuxer.origin
        if self.container_format not in ("matroska", "asf") or (declared and start < _LATE_SECONDS):
            return declared
        end = self._matroska_end() if self.container_format == "matroska" else None
        if not declared:
            return end and end - start
        is_length = declared <= start or declared < (end or 0) - _LATE_SECONDS
        return declared if is_length else declared - start

    def _matroska_end(self) -> float | None:
        """From the header and the last clusters alone, which together are a file that plays."""
        with open_binary(self._source) as file:
            header = file.read(_HEADER_BYTES).partition(_CLUSTER)[0]
            size = file.seek(0, os.SEEK_END)
            for length in _TAIL_BYTES:
                file.seek(max(size - length, 0))
                if tail := _CLUSTER_START.search(data := file.read()):
                    break
            else:
                return None
        shortened = header + data[tail.start() :]
        with suppress(UnreadableError), open_demuxer(self.name, shortened, "matroska") as demuxer:
            ends = (
                ((packet.pts or 0) + (packet.duration or 0)) * float(packet.time_base or 0)
                for packet in demuxer.packets()
            )
            return max(ends, default=None)
        return None

    def demuxer(self) -> AbstractContextManager[Demuxer]:
        return open_demuxer(self.name, self._source, self.container_format)

    @contextmanager
    def sampler(self, spacing: float, key_gap: float) -> Iterator[Sampler]:
        with self.demuxer() as demuxer, self.demuxer() as key_demuxer:
            yield Sampler(demuxer, key_demuxer, spacing, key_gap)

    def outcome(self, sampler: Sampler, first_damage: float | None) -> tuple[float, str | None]:
        """Once it is read through: how long it turned out to be, and what was wrong with it."""
        read = max(sampler.end, sampler.sound_end)
        declared = self.metadata.duration or read
        if self._fingerprint.cut_off or declared - read > _MISSING_SECONDS:
            return read, f"the video is cut off at {clock(sampler.end)}, or still being written"
        problem = None if first_damage is None else f"the video is damaged at {clock(first_damage)}"
        return (declared if read - declared < _MISSING_SECONDS else read), problem

    def image(self, long_side: int, time: float | None = None) -> Image.Image:
        """The frame on screen at `time`. Without one, an early key frame, past any fade-in."""
        with reading(self.name), self.demuxer() as demuxer:
            early = min(_COVER_SECONDS, (self.metadata.duration or 0) / 2)
            key = demuxer.seek(early if time is None else time)
            time = max(key, 0) if time is None else time
            packets = dropwhile(
                lambda packet: not packet.is_keyframe or demuxer.time(packet) < key,
                demuxer.pictures(),
            )
            shown = None
            for frame in _frames(demuxer, packets):
                early_by = time - demuxer.seconds(frame.pts, demuxer.stream)
                shown = frame if early_by > -TOLERANCE or not shown else shown
                if early_by < TOLERANCE:
                    break
            if shown is None:
                raise FormatError(f"the video is damaged or cut off at {clock(time)}")
            return self.upright_image(shown, long_side)

    def upright_image(self, frame: av.VideoFrame, long_side: int) -> Image.Image:
        width, height = frame.width * self._pixel_shape, frame.height
        scale = min(1, long_side / max(width, height))
        size = max(1, round(width * scale)), max(1, round(height * scale))
        with reading(self.name):
            # FFmpeg would scale each field of an interlaced frame apart. Halving blends them.
            scaled = (size[0], height) if frame.interlaced_frame else size
            image = frame_image(frame, scaled, self._scaler)
            if frame.interlaced_frame:
                image = image.reduce((1, 2)).resize(size)
        return upright(image, self.metadata.orientation)


def _frames(demuxer: Demuxer, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):
            yield from demuxer.codec.decode(packet)


def _orientation(frame: av.VideoFrame) -> int:
    if not (matrix := frame.side_data.get("DISPLAYMATRIX")):
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    unit = max(abs(a), abs(b), 1), max(abs(c), abs(d), 1)
    signs = round(a / unit[0]), round(b / unit[0]), round(c / unit[1]), round(d / unit[1])
    return _ORIENTATIONS.get(signs, 1)


def _declared_duration(demuxer: Demuxer) -> float | None:
    """For a cut-off AVI, FFmpeg would estimate what is left."""
    if demuxer.container.format.name == "avi" and demuxer.stream.frames:
        return demuxer.stream.frames * float(demuxer.stream.time_base or 0)
    return (demuxer.container.duration or 0) / av.time_base or None
