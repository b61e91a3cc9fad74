"""Cuts a stretch out of a video without re-encoding it."""

import errno
import io
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import xxhash

from tagger.base.errors import TaggerError
from tagger.media.errors import UnreadableError
from tagger.media.opening import open_media
from tagger.media.video import camcorder
from tagger.media.video.demuxer import TOLERANCE, Demuxer, Packet
from tagger.media.video.file import Video

_SUFFIXES = {
    "asf": ".wmv",
    "avi": ".avi",
    "dv": ".avi",
    "flv": ".flv",
    "matroska": ".mkv",
    "mov": ".mov",
    "mpeg": ".ts",
    "mpegts": ".ts",
    "mxf": ".mov",
}
_KEPT_SUFFIXES = {"mov": (".mp4", ".3gp"), "matroska": (".webm",), "mpegts": (".mts", ".m2ts")}
_FALLBACK_SUFFIX = ".mkv"
_DATE_TAGS = {"creation_time": "creation_time", "com.apple.quicktime.creationdate": "date"}
_LOCATION_TAGS = dict.fromkeys(
    ["location", "LOCATION", "com.apple.quicktime.location.ISO6709"], "location"
)
_INTERLEAVE_SECONDS = 5
_AMR_FRAME_BYTES = (13, 14, 16, 18, 20, 21, 27, 32, 6, 1, 1, 1, 1, 1, 1, 1)  # by frame type
_AMR_FRAME_SECONDS = 0.02


def clip_suffix(source: Path) -> str:
    """The source's own or that of its real container, if FFmpeg will write its codecs there."""
    video = _video(source)
    container, own = video.container_format, source.suffix.lower().replace(".m4v", ".mp4")
    kept = [own] if own in _KEPT_SUFFIXES.get(container, ()) else []
    with video.demuxer() as demuxer:
        return next(
            (it for it in (*kept, _SUFFIXES[container]) if _can_hold(it, demuxer)), _FALLBACK_SUFFIX
        )


def _can_hold(suffix: str, demuxer: Demuxer) -> bool:
    trial = io.BytesIO()
    trial.name = f"trial{suffix}"
    try:
        with av.open(trial, "w") as clip:
            _add_streams(demuxer, clip)
            clip.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def cut(source: Path, start: float, end: float, target: Path, keep_location: bool = False) -> None:
    """The clip has to begin at a key frame. MP4 and QuickTime hide what comes before `start`."""
    video = _video(source)
    try:
        with video.demuxer() as demuxer, av.open(f"file:{target}", "w") as clip:
            tags = demuxer.tags
            for name, copy in (_DATE_TAGS | (_LOCATION_TAGS if keep_location else {})).items():
                if name in tags:
                    clip.metadata[copy] = tags[name]
            key = demuxer.seek(start)
            zero = max(start, key) if video.container_format == "mov" else key
            _copy(demuxer, clip, key, zero, end, keep_location)
    except (av.FFmpegError, ValueError) as error:
        if (code := getattr(error, "errno", None)) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(code, os.strerror(code), str(target)) from error
        reason = getattr(error, "strerror", error)
        raise TaggerError(f"{source}: cannot cut a clip out of it: {reason}") from error


def can_cut_again(source: Path, start: float, end: float, clip: Path) -> bool:
    """Whether this stretch of the source still has every frame and all the sound of the clip."""
    with suppress(TaggerError, OSError, av.FFmpegError), TemporaryDirectory() as scratch:
        cut(source, start, end, again := Path(scratch, f"clip{clip.suffix}"))
        (frames, sounds), (all_frames, all_sounds) = _content(clip), _content(again)
        has_sound = all(sound in all_sounds[index] for index, sound in sounds.items())
        rest = iter(all_frames)  # In order, or a frame that repeats would vouch for a damaged one.
        return has_sound and all(frame in rest for frame in frames)
    return False


def _content(clip: Path) -> tuple[list[bytes], dict[int, bytearray]]:
    """A digest of each frame, and each track of sound whole, since its packets may be regrouped."""
    sounds = defaultdict[int, bytearray](bytearray)
    with _video(clip).demuxer() as demuxer:
        frames = [demuxer.stream.codec_context.extradata or b""]
        for packet in demuxer.container.demux():
            if packet.stream_index == demuxer.stream.index:
                frames.append(xxhash.xxh3_128_digest(bytes(_without_camcorder_message(packet))))
            else:
                sounds[packet.stream_index] += bytes(packet)
    return frames, sounds


def _video(source: Path) -> Video:
    if not isinstance(video := open_media(source), Video):
        raise UnreadableError(str(source), "it is no longer a video")
    return video


def _add_streams(
    demuxer: Demuxer, clip: av.container.OutputContainer
) -> dict[int, av.stream.Stream]:
    # Data streams stay behind: that is where action cameras and drones log their route.
    sound = [
        stream
        for stream in demuxer.container.streams.audio
        if stream.codec_context and stream.codec_context.sample_rate
    ]
    return {
        stream.index: clip.add_stream_from_template(stream, opaque=True)
        for stream in (demuxer.stream, *sound)
    }


def _copy(
    demuxer: Demuxer,
    clip: av.container.OutputContainer,
    key: float,
    zero: float,
    end: float,
    keep_location: bool,
) -> None:
    copies = _add_streams(demuxer, clip)
    begun = False
    for packet in demuxer.packets():
        if packet.stream_index not in copies:
            continue
        time = demuxer.time(packet)
        if time > end + _INTERLEAVE_SECONDS:
            break
        if packet.stream_index == demuxer.stream.index:
            begun = begun or (packet.is_keyframe and time >= key - TOLERANCE)
            # Frames go by the order of decoding, so that none lacks one that it builds on.
            decoded = time if packet.dts is None else demuxer.seconds(packet.dts, demuxer.stream)
            if not begun or time < key - TOLERANCE or decoded >= end:
                continue
            if not keep_location:
                packet = _without_camcorder_message(packet)
        elif not zero <= time < end:
            continue
        shift = round((zero + demuxer.origin) / packet.time_base)
        packet.pts = (packet.pts or 0) - shift
        packet.dts = None if packet.dts is None else packet.dts - shift
        packet.stream = copy = copies[packet.stream_index]
        is_amr = copy.codec_context is not None and copy.codec_context.name == "amrnb"
        clip.mux(list(_amr_frames(packet)) if is_amr else packet)


def _amr_frames(packet: Packet) -> Iterator[Packet]:
    """Phones put several frames of sound in a packet, which FFmpeg refuses to write."""
    data, time = bytes(packet), packet.pts or 0
    while data:
        size = _AMR_FRAME_BYTES[data[0] >> 3 & 15]
        frame = _with_data(packet, data[:size])
        frame.pts = frame.dts = time
        frame.duration = round(_AMR_FRAME_SECONDS / packet.time_base)
        data, time = data[size:], time + frame.duration
        yield frame


def _without_camcorder_message(packet: Packet) -> Packet:
    """Camcorders write their GPS position into the frames, in a message that decoders skip."""
    data = bytes(packet)
    if not data.startswith((b"\0\0\1", b"\0\0\0\1")) or b"MDPM" not in data:
        return packet
    return _with_data(packet, camcorder.MESSAGE.sub(b"", data))


def _with_data(packet: Packet, data: bytes) -> Packet:
    copy = av.Packet(data)
    copy.stream, copy.time_base = packet.stream, packet.time_base
    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
    copy.is_keyframe = packet.is_keyframe
    return copy
