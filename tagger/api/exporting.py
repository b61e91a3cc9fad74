"""For scripts: the exports. Each takes the filters of `query`, and its command's options."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from tagger.base.errors import UsageError
from tagger.base.paths import expanded
from tagger.catalog.database import Catalog
from tagger.catalog.query import values
from tagger.catalog.query.filters import Query, parse_query
from tagger.export import clips, coco, gallery, links, reel
from tagger.export.checks import checked_query
from tagger.export.report import Report
from tagger.immich import commands as immich
from tagger.immich.export import Options as ImmichOptions
from tagger.immich.report import Report as ImmichReport
from tagger.sidecars import export as sidecars
from tagger.sidecars.batch import Outcome

Out = str | os.PathLike[str]


def export_links(
    catalog: Catalog, out: Out, *, copy: bool = False, flat: bool = False, **filters: Any
) -> Report:
    query = _query(catalog, filters)
    return _told(links.export_links(catalog, query, _path(out), copy=copy, flat=flat))


def export_html(
    catalog: Catalog, out: Out, *, title: str = "Gallery", names: bool = False, **filters: Any
) -> Report:
    return _told(
        gallery.export_gallery(catalog, _query(catalog, filters), _path(out), title, names=names)
    )


def export_clips(
    catalog: Catalog, out: Out, *, keep_location: bool = False, **filters: Any
) -> Report:
    query = _query(catalog, filters)
    return _told(clips.export_clips(catalog, query, _path(out), keep_location=keep_location))


def export_reel(catalog: Catalog, out: Out, *, length: float = 60, **filters: Any) -> Report:
    return _told(reel.export_reel(catalog, _query(catalog, filters), _path(out), length))


def export_coco(
    catalog: Catalog, out: Out, *, full_paths: bool = False, names: bool = False, **filters: Any
) -> Report:
    query = _query(catalog, filters)
    return _told(coco.export_coco(catalog, query, _path(out), full_paths=full_paths, names=names))


def export_xmp(
    catalog: Catalog,
    *,
    naming: Literal["full", "stem"] | None = None,
    regions: bool = False,
    set_rating: int | None = None,
    set_label: str | None = None,
    dry_run: bool = False,
    **filters: Any,
) -> Outcome:
    outcome = sidecars.export_xmp(
        catalog,
        _query(catalog, filters),
        naming=naming,
        regions=regions,
        set_rating=set_rating,
        set_label=set_label,
        dry_run=dry_run,
    )
    _warn(outcome.problems, stacklevel=3)
    return outcome


def remove_xmp(
    catalog: Catalog, *, any_catalog: bool = False, dry_run: bool = False, **filters: Any
) -> Outcome:
    query = parse_query(**filters)
    if not sidecars.selects_whole_folders(query):  # The catalog may have forgotten those.
        query = checked_query(catalog, query)
    outcome = sidecars.remove_xmp(catalog, query, any_catalog=any_catalog, dry_run=dry_run)
    _warn(outcome.problems, stacklevel=3)
    return outcome


def export_immich(
    catalog: Catalog,
    *,
    album: str | None = None,
    dry_run: bool = False,
    refresh: bool = False,
    **filters: Any,
) -> ImmichReport:
    # The names in the filters are checked only once Immich's have been fetched.
    query, report = parse_query(**filters), ImmichReport()
    immich.export_immich(catalog, query, album, ImmichOptions(dry_run, refresh), report)
    return _told_of_immich(report)


def remove_immich(
    catalog: Catalog, *, album: str | None = None, dry_run: bool = False, **filters: Any
) -> ImmichReport:
    query, report = parse_query(**filters), ImmichReport()
    immich.remove_immich(catalog, query, album, ImmichOptions(dry_run), report)
    return _told_of_immich(report)


def _query(catalog: Catalog, filters: dict[str, Any]) -> Query:
    return checked_query(catalog, parse_query(**filters))


def _path(out: Out) -> Path:
    try:
        return expanded(values.path(out))
    except ValueError as error:
        raise UsageError(f"out {error}") from error


def _told(report: Report) -> Report:
    _warn(report.problems, stacklevel=4)
    return report


def _told_of_immich(report: ImmichReport) -> ImmichReport:
    _warn([*map(report.warning_line, report.warnings), *report.problems], stacklevel=4)
    return report


def _warn(problems: Iterable[str], stacklevel: int) -> None:
    for problem in dict.fromkeys(problems):
        warnings.warn(problem, stacklevel=stacklevel)
