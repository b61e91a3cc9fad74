"""A gallery that opens in any browser, with no server, and names no folder or position."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from tagger.base.errors import TaggerError
from tagger.base.timecode import clock
from tagger.catalog.database import Catalog
from tagger.catalog.poster import poster_of
from tagger.catalog.query.filters import Query
from tagger.catalog.records import PersonRecord, Record, SegmentRecord
from tagger.export.cuts import Cut
from tagger.export.film import FRAME_RATE
from tagger.export.folder import OutputFolder, output_folder
from tagger.export.gallery_videos import (
    IN_A_FOLDER,
    IN_ONE_FILE,
    played_at,
    played_cuts,
    write_cuts,
)
from tagger.export.previews import as_jpeg, picture_of
from tagger.export.report import Report
from tagger.export.sealed import SEAL, write_sealed
from tagger.export.selection import Selection
from tagger.settings import Settings

LARGE, SMALL, EMBEDDED = 1600, 640, 1000
"""Long sides. A gallery in one file has a single size for the grid and the large view."""
LABELS_SCRIPT = Path(__file__).with_name("labels.js")

Pictures = Callable[[Record, float | None], tuple[str, str]]
"""Gives the addresses of a small and a large picture. The large may be empty."""
Videos = Callable[[Record], tuple[str, list[Cut]]]
"""Gives the address of a video that browsers play, and which parts of the original it has."""


def export_gallery(
    catalog: Catalog, query: Query, out: Path, title: str, *, names: bool = False
) -> Report:
    """A name that ends in .html gets one file. Any other is a folder with `index.html`."""
    selection = Selection(catalog, query)
    report = selection.report

    def tiles(page: Path, pictures: Pictures, videos: Videos) -> Iterator[tuple[list[str], str]]:
        yield from selection.in_parallel(
            lambda it: _tile(selection, pictures, videos, it if names else _nameless(it))
        )
        _refuse_to_shrink(page, report)

    def write(page: Path, pictures: Pictures, videos: Videos) -> None:
        if not (page.is_file() and selection.is_empty()):
            pieces = _page(title, tiles(page, pictures, videos), report)
            write_sealed(page, pieces, selection.strictest_mode())

    if out.suffix.lower() in (".html", ".htm"):
        write(out, partial(_embedded, selection), partial(_embedded_video, selection))
    else:
        with output_folder(out, "gallery", report) as folder:
            videos = partial(_placed_video, selection, folder)
            write(out / "index.html", partial(_placed, selection, folder), videos)
            folder.prune()
    return report


def _nameless(record: Record) -> Record:
    return replace(record, names=(), people=tuple(replace(it, name=None) for it in record.people))


def _refuse_to_shrink(page: Path, report: Report) -> None:
    """Raises if the earlier page shows a file that still matches but cannot be read now."""
    if not (report.failed and page.is_file()):
        return
    with page.open(encoding="utf-8") as lines:
        shown = {name for line in lines for name in re.findall('alt="([^"]*)" loading', line)}
    names = (escape(it.path.name).encode(errors="replace").decode() for it in report.failed)
    if not shown.isdisjoint(names):
        advice = (
            f"{page} was left as it is, since it shows files that cannot be read now. "
            "Connect their drive or run `tagger scan`, or export under another name."
        )
        raise TaggerError("\n".join([advice, *report.problems]))


def _embedded(selection: Selection, record: Record, time: float | None) -> tuple[str, str]:
    jpeg = as_jpeg(picture_of(selection.open(record), EMBEDDED, time), EMBEDDED)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}", ""


def _placed(
    selection: Selection, folder: OutputFolder, record: Record, time: float | None
) -> tuple[str, str]:
    picture = cache(lambda: picture_of(selection.open(record), LARGE, time))

    def place(name: str, side: int) -> str:
        path = folder.place(
            "pictures", name, record, lambda it: it.write_bytes(as_jpeg(picture(), side))
        )
        return f"{path.parent.name}/{path.name}"

    stem = f"{record.id}" if time is None else f"{record.id}-{time * 1000:.0f}"
    return place(f"{stem}-small.jpg", SMALL), place(f"{stem}.jpg", LARGE)


def _embedded_video(selection: Selection, record: Record) -> tuple[str, list[Cut]]:
    cuts = played_cuts(record, selection.found_for(record), IN_ONE_FILE)
    with TemporaryDirectory() as scratch:
        write_cuts(selection.open(record), cuts, IN_ONE_FILE, path := Path(scratch, "video.mp4"))
        return f"data:video/mp4;base64,{base64.b64encode(path.read_bytes()).decode()}", cuts


def _placed_video(
    selection: Selection, folder: OutputFolder, record: Record
) -> tuple[str, list[Cut]]:
    cuts = played_cuts(record, selection.found_for(record), IN_A_FOLDER)
    path = folder.place(
        "pictures",
        f"{record.id}.mp4",
        record,
        lambda it: write_cuts(selection.open(record), cuts, IN_A_FOLDER, it),
        repr([(it.start, it.frames) for it in cuts]),
    )
    return f"{path.parent.name}/{path.name}", cuts


def _page(title: str, tiles: Iterable[tuple[list[str], str]], report: Report) -> Iterator[str]:
    assets = files("tagger.export")
    top, bottom = map(Template, assets.joinpath("gallery.html").read_text("utf-8").split("$tiles"))
    style, script = (assets.joinpath(f"gallery.{it}").read_text("utf-8") for it in ("css", "js"))
    script = LABELS_SCRIPT.read_text("utf-8") + script
    yield top.substitute(seal=SEAL, title=escape(title), style=style)
    counts: Counter[str] = Counter()
    for keywords, tile in tiles:
        counts.update(keywords)
        report.exported += 1
        yield tile
    buttons = "".join(
        f'<button value="{escape(word)}" aria-pressed="false">{escape(word)} <b>{n:,}</b></button>'
        for word, n in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    )
    yield bottom.substitute(count=f"{report.exported:,}", buttons=buttons, script=script)


def _tile(
    selection: Selection, pictures: Pictures, videos: Videos, record: Record
) -> tuple[list[str], str]:
    settings = selection.rules.settings
    keywords = list(dict.fromkeys(settings.keyword(tag.action) for tag in record.tags))
    time = poster_of(record, selection.found_for(record)).time
    small, large = pictures(record, time)
    name = escape(record.path.name)
    taken = f"{record.taken.day} {record.taken:%B %Y}" if record.taken else ""
    if record.taken_precision in ("year", "month"):
        taken = record.taken_text
    names = f"<p>{escape(', '.join(record.names))}</p>" if record.names else ""
    badge = f'<span class="length">{clock(record.duration)}</span>' if record.duration else ""
    video, cuts = videos(record) if record.kind == "video" else ("", [])
    played, whole = sum(it.frames for it in cuts) / FRAME_RATE, record.duration or 0
    excerpt = f"<p>Plays the best {clock(played)} of {clock(whole)}</p>" * (played < whole - 1)
    return keywords, (
        f'<figure style="--aspect:{record.width / record.height:.3f}"'
        f' data-tags="{escape("|".join(keywords))}" data-video="{video}"><a href="{large or "#"}">'
        f'<img src="{small}" alt="{name}" loading="lazy"></a>{badge}'
        f"<figcaption>{escape(', '.join(keywords))}</figcaption><template>"
        f'<div class="people">{_people(record, time, settings)}</div>'
        f"<h2>{name}</h2><p>{taken}</p>{names}{excerpt}"
        f"{_details(record, time, selection, pictures, cuts)}</template></figure>\n"
    )


def _people(record: Record, time: float | None, settings: Settings) -> str:
    return "".join(
        f'<div style="inset:{box.y1:.1%} {1 - box.x2:.1%} {1 - box.y2:.1%} {box.x1:.1%}"><span>'
        f"{escape(_label(person, settings))}</span></div>"
        for person in record.people
        if (person.tags or person.name) and person.time == time and (box := person.box.clipped())
    )


def _label(person: PersonRecord, settings: Settings) -> str:
    doings = ", ".join(settings.keyword(tag.action) for tag in person.tags)
    return " · ".join(filter(None, [person.name, doings]))


def _details(
    record: Record, cover: float | None, selection: Selection, pictures: Pictures, cuts: list[Cut]
) -> str:
    """A row's `data-tags` are the keywords under whose filter its frame is the video's cover."""
    settings, length = selection.rules.settings, record.timeline_length
    tags = [
        f"<li>{escape(settings.keyword(tag.action))} <b>{tag.score:.0%}</b></li>"
        for tag in record.tags
    ]
    stretches = [(settings.keyword(it.action), it) for it in record.segments]
    if (match := record.match) and match.time is not None:
        for start, end in match.spans:
            time = match.time if start <= match.time <= end else start
            stretches.append(("Matches the search", SegmentRecord("", start, end, 0.0, time)))
    posters = {settings.keyword(it.action): poster_of(record, [it.action]) for it in record.tags}
    # The cover's picture is not repeated: in a gallery of one file it would count twice.
    stills = {time: pictures(record, time) for time in {it.time for _, it in stretches} - {cover}}
    rows = []
    for label, it in stretches:
        small, large = stills.get(it.time, ("", ""))
        keywords = "|".join(word for word, poster in posters.items() if poster.segment == it)
        at = played_at(cuts, it.start, it.end)
        rows.append(
            f'<li><button data-large="{large}" data-tags="{escape(keywords)}"'
            f' data-at="{"" if at is None else round(at, 2)}">'
            f'<img src="{small}" alt=""><span>{escape(label)}</span>'
            f"<small>{clock(it.start)} to {clock(it.end)}</small><i><i style="
            f'"left:{it.start / length:.1%};width:{(it.end - it.start) / length:.1%}"></i></i>'
            f"<template>{_people(record, it.time, settings)}</template></button></li>"
        )
    return f'<ul class="tags">{"".join(tags)}</ul><ol class="segments">{"".join(rows)}</ol>'
