"""The first step for every file: reading it and its sidecars, without decoding it."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import xxhash

from tagger.base.errors import TaggerError, program_fault
from tagger.export.marks import DRAWING_MARK, reel_seal
from tagger.library.discovery.listing import storable
from tagger.library.workers.protocol import Changed, Failed, Open, Opened, Skipped
from tagger.media.errors import UnreadableError, reading
from tagger.media.kinds import PHOTO_EXTENSIONS, RAW_EXTENSIONS, SOURCE_CODE_EXTENSIONS, kind_of
from tagger.media.limits import HUGE_FILE_BYTES
from tagger.media.opening import Media, open_media
from tagger.media.photo import Photo
from tagger.media.sidecars import read_sidecars

_SAMPLE_BYTES = 4096


@dataclass(frozen=True, slots=True)
class OpenFile:
    order: Open
    source: Path | bytes
    media: Media
    opened: Opened


def open_file(
    order: Open, on_fetched: Callable[[], None] = lambda: None
) -> OpenFile | Failed | Changed | Skipped:
    path = Path(order.path)
    if has_changed(order) or (order.fingerprint and fingerprint(order) != order.fingerprint):
        return Changed(order.file_id)
    try:
        with reading(order.path):
            # Of a video or a RAW file, only parts are needed.
            is_plain = path.suffix.lower() in PHOTO_EXTENSIONS - RAW_EXTENSIONS
            at_once = is_plain and order.size <= HUGE_FILE_BYTES
            source = order.data or (path.read_bytes() if at_once else path)
            on_fetched()
            if isinstance(source, bytes) and DRAWING_MARK in source[:1024] and not order.analyse:
                return Skipped(order.file_id, "drawn by tagger")
            if (
                source is path
                and kind_of(path) == "video"
                and not order.analyse
                and reel_seal(path)
            ):
                return Skipped(order.file_id, "a reel that tagger made")
            if _is_source_code(path) and not order.analyse:
                return Skipped(order.file_id, "source code with the extension of a video")
            media = open_media(source, order.path, [path.with_name(it) for it in order.sidecars])
            if order.orientation and isinstance(media, Photo):
                media.turn(order.orientation)
            if order.has_changed and isinstance(media, Photo):
                media.ignore_thumbnail()
            own = media.metadata
            sidecar = read_sidecars(path, order.sidecars, own.date, own.position, own.duration)
    except Exception as error:
        return failure(order, error)
    if has_changed(order):
        return Changed(order.file_id)
    if sidecar and sidecar.withheld and not order.analyse:
        return Skipped(order.file_id, sidecar.withheld)
    turned, setup = media.turned_identities(), media.setup if isinstance(media, Photo) else 0
    opened = Opened(order.file_id, media.identity, media.metadata, sidecar, turned, setup)
    return OpenFile(order, source, media, opened)


def _is_source_code(path: Path) -> bool:
    if path.suffix.lower() not in SOURCE_CODE_EXTENSIONS:
        return False
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
    return bool(head) and b"\0" not in head  # which text never holds, and a video soon does


def fingerprint(order: Open) -> int:
    """The same on two machines only if opening the file would give the same on both.

    It covers samples of the content, the sidecars' sizes and times, and the time zone, in which
    some dates are read. A machine that cannot read the file gets a value that matches none.
    """
    digest = xxhash.xxh3_64(_time_zone())
    try:
        with open(order.path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path is too slow)
            for offset in (0, order.size // 2, max(order.size - _SAMPLE_BYTES, 0)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
        for name in order.sidecars:
            info = Path(order.path).with_name(name).stat()
            digest.update(b"%d %d" % (info.st_size, info.st_mtime_ns))
    except OSError:
        digest.update(os.urandom(8))
    return digest.intdigest()


@cache
def _time_zone() -> bytes:
    quarters = range(946_684_800, 2_000_000_000, 91 * 86400)  # from the year 2000
    return repr([time.localtime(moment).tm_gmtoff for moment in quarters]).encode()


def has_changed(order: Open) -> bool:
    if order.data:
        return False
    try:
        now = Path(order.path).stat()
    except OSError:
        return True
    return (now.st_size, storable(now.st_mtime_ns)) != (order.size, order.mtime_ns)


def failure(order: Open, error: BaseException) -> Failed | Changed:
    if has_changed(order):
        return Changed(order.file_id)
    if isinstance(error, UnreadableError):
        return Failed(order.file_id, error.reason, error.lasting)
    if isinstance(error, TaggerError | MemoryError):
        reason = f"the analysis failed: {str(error) or 'there is not enough memory'}"
        return Failed(order.file_id, reason, lasting=False)
    return Failed(order.file_id, program_fault(error), lasting=False)
