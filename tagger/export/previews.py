"""Upright JPEGs that tell nothing of the original but its colours, and so can be shared."""

import io
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from PIL import Image

from tagger.base.errors import TaggerError
from tagger.catalog.records import Record
from tagger.export.output import Report, check_local
from tagger.media.opening import read_picture

Result = TypeVar("Result")

_THREADS = 4


def preview(source: Path | bytes, long_side: int, time: float | None = None) -> bytes:
    return as_jpeg(read_picture(source, long_side, time), long_side)


def as_jpeg(image: Image.Image, long_side: int) -> bytes:
    """Keeps the colour profile, without which wide-gamut photos look dull, and nothing else."""
    profile = image.info.get("icc_profile")
    image.thumbnail((long_side, long_side), Image.Resampling.LANCZOS)
    image.info.clear()
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=85, icc_profile=profile)
    return encoded.getvalue()


def in_parallel(
    work: Callable[[Record], Result],
    records: Iterable[Record],
    placeholders: Collection[str],
    report: Report,
) -> Iterator[Result]:
    """The results in order, less those of files that failed. Decoders release the GIL."""

    def guarded(record: Record) -> list[Result]:
        with report.attempt(record.path):
            check_local(record.path, placeholders)
            return [work(record)]
        return []

    pending: deque[Future[list[Result]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for record in records:
            pending.append(pool.submit(guarded, record))
            if len(pending) > _THREADS:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
    # With the library offline, an empty export would take the place of a good one.
    if report.problems and not report.exported:
        raise TaggerError("\n".join(["Nothing was exported.", *report.problems]))
