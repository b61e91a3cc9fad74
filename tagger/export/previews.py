"""Upright JPEGs without any metadata, for the exports that are made to be shared."""

import io
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from tagger.catalog.records import Record
from tagger.export.output import Report, check_local
from tagger.media.opening import read_picture

Result = TypeVar("Result")

_THREADS = 4


def preview(source: Path | bytes, long_side: int, time: float | None = None) -> bytes:
    picture = read_picture(source, long_side, time)
    picture.info.clear()
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=84)
    return data.getvalue()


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
