"""A folder for each action, of links to the files, copies of them, or clips cut from videos."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.exported import placeholders
from tagger.catalog.pictures.store import find_picture
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.query.search import matches
from tagger.catalog.tags.thresholds import load_rules
from tagger.export.folder import OutputFolder
from tagger.export.output import Report, check_local
from tagger.export.remux import clip_suffix, cut


def export_links(catalog: Catalog, query: Query, out: Path, *, copy: bool = False) -> Report:
    named, in_cloud = _scope(catalog, query)
    report = Report()

    def make(source: Path, target: Path) -> None:
        if copy:
            check_local(source, in_cloud)
            shutil.copy2(source, target)
        else:
            target.unlink()
            target.symlink_to(source)

    with OutputFolder(out, "links") as folder:
        for record in records(catalog, query, people=False):
            for action in (tag.action for tag in record.tags if not named or tag.action in named):
                with report.attempt(record.path):
                    version = str(record.path.stat().st_mtime_ns if copy else record.path)
                    folder.place(
                        action, record.path.name, record, partial(make, record.path), version
                    )
                    report.exported += 1
        report.removed = folder.prune(named, _has_original(catalog, in_cloud))
    return report


def export_clips(
    catalog: Catalog, query: Query, out: Path, *, keep_location: bool = False
) -> Report:
    if query.kind == "photo":
        raise UsageError("Clips are cut from videos, so they cannot go with --kind photo")
    named, in_cloud = _scope(catalog, query)
    report = Report()

    with OutputFolder(out, "clips") as folder:
        for record in records(catalog, replace(query, kind="video"), people=False):
            for segment in (it for it in record.segments if not named or it.action in named):
                with report.attempt(record.path):
                    check_local(record.path, in_cloud)
                    span = f"{_moment(segment.start)}-{_moment(segment.end)}"
                    name = f"{record.path.stem} {span}{clip_suffix(record.path)}"
                    version = f"{segment.start} {segment.end} {keep_location}"
                    cutter = partial(
                        cut, record.path, segment.start, segment.end, keep_location=keep_location
                    )
                    folder.place(segment.action, name, record, cutter, version)
                    report.exported += 1
        report.removed = folder.prune(named, _has_original(catalog, in_cloud))
    return report


def _scope(catalog: Catalog, query: Query) -> tuple[set[str], frozenset[str]]:
    """The actions that the query names, and the files that must not be opened."""
    with catalog.read() as connection:
        rules = load_rules(connection, catalog.settings)
        named = {rules.resolve(name) for group in query.actions for name in group}
        return named, placeholders(connection)


def _has_original(catalog: Catalog, in_cloud: frozenset[str]) -> Callable[[bytes], bool]:
    def check(identity: bytes) -> bool:
        with catalog.read() as connection:
            picture = find_picture(connection, identity)
        found = list(matches(catalog, Query(picture_ids=(picture,)))) if picture else []
        return any(it.path not in in_cloud and Path(it.path).is_file() for it in found)

    return check


def _moment(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:02}m{rest:02}s"
