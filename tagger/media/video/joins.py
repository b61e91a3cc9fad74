"""MTS and MPEG recordings that were joined end to end, of which each keeps its own clock."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import av

JOINABLE_FORMATS = ("mpegts", "mpeg")

_MAX_BACK_SECONDS, _MAX_STEP_SECONDS = 2, 10
_FIRST_PROBE_BYTES, _PROBE_GROWTH = 4096, 1.25


def on_one_clock(
    packets: Iterator[av.Packet[Any]], picture_index: int, origin: float
) -> Iterator[av.Packet[Any]]:
    """Given a file's packets from its start, moves each recording to the end of the one before."""
    shift, end = 0, origin  # all streams of these formats count in the same ticks
    latest: dict[int, float] = {}
    for packet in packets:
        tick, index = float(packet.time_base), packet.stream_index
        time = ((packet.pts or 0) + shift) * tick
        if index == picture_index:
            if not -_MAX_BACK_SECONDS < time - end < _MAX_STEP_SECONDS:
                shift, time = shift - round((time - end) / tick), end
            end = max(end, time + (packet.duration or 0) * tick)
        elif time <= latest.get(index, -math.inf) or (shift and time > end + _MAX_BACK_SECONDS):
            continue  # sound from the other side of a join
        latest[index] = time
        packet.pts = (packet.pts or 0) + shift
        packet.dts = None if packet.dts is None else packet.dts + shift
        yield packet


def probe_offsets(file_size: int) -> Iterator[int]:
    """Each a little further than the last, so that even a short first recording shows."""
    offset = _FIRST_PROBE_BYTES
    while offset < file_size:
        yield offset
        offset = min(round(offset * _PROBE_GROWTH), (offset + file_size) // 2 + _FIRST_PROBE_BYTES)


def is_break(earlier: float, later: float) -> bool:
    """Between the decoding times at two such offsets. A false alarm costs only time."""
    return not earlier <= later < 2 * earlier + _MAX_STEP_SECONDS
