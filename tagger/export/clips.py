"""`export clips`: a folder for each action, or for a search, with the segments cut from videos."""

import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from tagger.base.errors import UsageError
from tagger.base.timecode import joined_spans
from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.records import Record
from tagger.export.folder import output_folder
from tagger.export.manifest import ExportedFile
from tagger.export.originals import intact_originals
from tagger.export.remux import can_cut_again, clip_suffix, cut
from tagger.export.report import Report
from tagger.export.selection import Selection

Stretch = tuple[str, float, float]
"""The folder, start and end of a clip."""

_MARGIN = 1.0
"""In seconds. Frames are analysed about twice as far apart, and each stands for its share."""


def export_clips(
    catalog: Catalog, query: Query, out: Path, *, keep_location: bool = False
) -> Report:
    if query.kind == "photo":
        raise UsageError("Clips are cut from videos, so they cannot go with --kind photo")
    selection = Selection(catalog, replace(query, kind="video"))
    report = selection.report

    with output_folder(out, "clips", report, _has_its_time) as folder:
        for record in selection.records():
            if not (stretches := _stretches(selection, record)):
                lacking = "matching frame" if selection.phrases else "tagged segment"
                report.notes[f"Left out for having no {lacking}"] += 1
                continue
            with report.attempt(record):
                selection.open(record)
                suffix = clip_suffix(record.path)
                is_held_by = partial(_is_spare, catalog, record.identity.hex())
                for group, start, end in _one_for_each_name(stretches):
                    name = f"{record.path.stem} {_moment(start)}-{_moment(end)}{suffix}"
                    make = partial(cut, record.path, start, end, keep_location=keep_location)
                    with report.attempt(record):
                        version = f"{start} {end} {keep_location}"
                        folder.place(group, name, record, make, version, is_held_by=is_held_by)
                        report.exported += 1
        folder.prune(
            selection.owns if selection.phrases else selection.includes,
            lambda entry, clip: _is_spare(catalog, entry.picture, clip),
        )
    return report


def _stretches(selection: Selection, record: Record) -> list[Stretch]:
    if not (selection.search and selection.phrases):
        return [
            (it.action, it.start, it.end) for it in record.segments if selection.includes(it.action)
        ]
    spans, length = record.match.spans if record.match else (), record.duration or math.inf
    widened = ((max(start - _MARGIN, 0), min(end + _MARGIN, length)) for start, end in spans)
    tagged = ((it.start, it.end) for it in record.segments if it.action in selection.typed_actions)
    return [(selection.search, *it) for it in joined_spans([*widened, *tagged])]


def _one_for_each_name(stretches: list[Stretch]) -> list[Stretch]:
    """A name gives times to the second, so two short stretches within one are joined."""
    named: dict[tuple[str, str, str], Stretch] = {}
    for group, start, end in stretches:
        _, first, last = named.get(key := (group, _moment(start), _moment(end)), ("", start, end))
        named[key] = group, min(first, start), max(last, end)
    return list(named.values())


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
