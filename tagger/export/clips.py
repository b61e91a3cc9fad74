"""`export clips`: a folder for each action, with the segments cut from videos."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query
from tagger.export.folder import output_folder
from tagger.export.manifest import ExportedFile
from tagger.export.originals import intact_originals
from tagger.export.remux import can_cut_again, clip_suffix, cut
from tagger.export.report import Report
from tagger.export.selection import Selection


def export_clips(
    catalog: Catalog, query: Query, out: Path, *, keep_location: bool = False
) -> Report:
    if query.kind == "photo":
        raise UsageError("Clips are cut from videos, so they cannot go with --kind photo")
    selection = Selection(catalog, replace(query, kind="video"))
    report = selection.report

    with output_folder(out, "clips", report, _has_its_time) as folder:
        for record in selection.records():
            segments = [it for it in record.segments if selection.includes(it.action)]
            if not segments:
                report.notes["Left out for having no tagged segment"] += 1
                continue
            with report.attempt(record):
                selection.open(record)
                suffix = clip_suffix(record.path)
                is_held_by = partial(_is_spare, catalog, record.identity.hex())
                for it in segments:
                    name = f"{record.path.stem} {_moment(it.start)}-{_moment(it.end)}{suffix}"
                    make = partial(cut, record.path, it.start, it.end, keep_location=keep_location)
                    with report.attempt(record):
                        version = f"{it.start} {it.end} {keep_location}"
                        folder.place(it.action, name, record, make, version, is_held_by=is_held_by)
                        report.exported += 1
        folder.prune(
            selection.includes, lambda entry, clip: _is_spare(catalog, entry.picture, clip)
        )
    return report


def _is_spare(catalog: Catalog, picture: str, clip: Path, *_: Path) -> bool:
    """Whether the library still has all of the clip. Its name gives its times to the second."""
    start, end = (60 * int(m) + int(s) for m, s in re.findall(r"(\d+)m(\d\d)s", clip.name)[-2:])
    originals = intact_originals(catalog, bytes.fromhex(picture))
    return any(can_cut_again(it.path, max(start - 1, 0), end + 1, clip) for it in originals)


def _has_its_time(entry: ExportedFile, clip: Path) -> bool:
    return entry.stamp.endswith(f"/{clip.stat().st_mtime_ns}")


def _moment(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:02}m{rest:02}s"
