"""What the catalog wants each file's sidecars to say, and what it last wrote there."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tagger.catalog.database import Catalog
from tagger.catalog.exported import Written, load_written
from tagger.catalog.filters import Query
from tagger.catalog.reading import tags_of
from tagger.export.xmp.seeds import Levels, keyword_levels
from tagger.settings import Settings

_BATCH = 1000


class Wanted(NamedTuple):
    id: int
    path: str
    name: str
    keywords: tuple[Levels, ...]
    regions_of: int | None
    written: Written | None

    @property
    def is_stale(self) -> bool:
        if not (written := self.written):
            return bool(self.keywords or self.regions_of)
        return self.has_new_boxes or (written.path, written.keywords) != (self.path, self.keywords)

    @property
    def has_new_boxes(self) -> bool:
        before = self.written and (self.written.path, self.written.regions_of)
        return self.regions_of is not None and before != (self.path, self.regions_of)

    def remembered(self, sidecar: str, exists: bool) -> tuple[Levels, ...]:
        """A file that has moved starts afresh, and so does a sidecar that an app has added."""
        written = self.written
        known = (
            written and written.path == self.path and (sidecar in written.sidecars or not exists)
        )
        return written.keywords if written and known else ()


def wanted_by_query(catalog: Catalog, settings: Settings, query: Query) -> Iterator[Wanted]:
    found = tags_of(catalog, query)
    while batch := list(islice(found, _BATCH)):
        with catalog.read() as connection:
            written = load_written(connection, [match.file_id for match, _ in batch])
        for match, tags in batch:
            words = (settings.keyword(tag.action) for tag in tags)
            keywords = tuple(sorted({keyword_levels(settings.keyword_root, it) for it in words}))
            boxes = match.picture_id if settings.xmp.regions else None
            id, path = match.file_id, match.path
            yield Wanted(id, path, path.rpartition(os.sep)[2], keywords, boxes, written.get(id))


def wanted_by_id(catalog: Catalog, settings: Settings, ids: Iterable[int]) -> Iterator[Wanted]:
    remaining = iter(ids)
    while batch := tuple(islice(remaining, _BATCH)):
        yield from wanted_by_query(catalog, settings, Query(file_ids=batch))
