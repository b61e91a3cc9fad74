"""A gallery that opens in any browser, with no server, and names no folder or position."""

import base64
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from tagger.base.timecode import clock
from tagger.catalog.database import Catalog
from tagger.catalog.files.exported import placeholders
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.records import Record
from tagger.export.folder import OutputFolder
from tagger.export.output import SEAL, Report, write_sealed
from tagger.export.previews import in_parallel, preview
from tagger.settings import Settings

LARGE, SMALL, EMBEDDED = 1600, 640, 1000
"""Long sides. A gallery in one file has a single size for the grid and the large view."""

Pictures = Callable[[Record, float | None], tuple[str, str]]
"""Gives the addresses of a small and a large picture. The large may be empty."""


def export_gallery(catalog: Catalog, query: Query, out: Path, title: str) -> Report:
    """A name that ends in .html gets one file. Any other is a folder with `index.html`."""
    with catalog.read() as connection:
        in_cloud = placeholders(connection)
    settings, report = catalog.settings, Report()

    def write(page: Path, pictures: Pictures) -> None:
        tile = partial(_tile, settings, pictures)
        tiles = in_parallel(tile, records(catalog, query), in_cloud, report)
        write_sealed(page, _page(title, tiles, report))

    if out.suffix.lower() in (".html", ".htm"):
        write(out, _embedded)
    else:
        with OutputFolder(out, "gallery") as folder:
            write(out / "index.html", partial(_placed, folder))
            report.removed = folder.prune()
    return report


def _embedded(record: Record, time: float | None) -> tuple[str, str]:
    data = base64.b64encode(preview(record.path, EMBEDDED, time))
    return f"data:image/jpeg;base64,{data.decode()}", ""


def _placed(folder: OutputFolder, record: Record, time: float | None) -> tuple[str, str]:
    def place(ending: str, source: Path, side: int, time: float | None) -> Path:
        return folder.place(
            "pictures",
            name + ending,
            record,
            lambda it: it.write_bytes(preview(source, side, time)),
        )

    name = f"{record.id}" if time is None else f"{record.id}-{time * 1000:.0f}"
    large = place(".jpg", record.path, LARGE, time)
    small = place("-small.jpg", large, SMALL, None)
    return f"{small.parent.name}/{small.name}", f"{large.parent.name}/{large.name}"


def _page(title: str, tiles: Iterable[tuple[list[str], str]], report: Report) -> Iterator[str]:
    assets = files("tagger.export")
    top, bottom = map(Template, assets.joinpath("gallery.html").read_text("utf-8").split("$tiles"))
    style, script = (assets.joinpath(f"gallery.{it}").read_text("utf-8") for it in ("css", "js"))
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


def _tile(settings: Settings, pictures: Pictures, record: Record) -> tuple[list[str], str]:
    keywords = list(dict.fromkeys(settings.keyword(tag.action) for tag in record.tags))
    best = max(record.segments, key=lambda segment: segment.score, default=None)
    time = best.time if best else None
    small, large = pictures(record, time)
    name = escape(record.path.name)
    taken = f"{record.taken.day} {record.taken:%B %Y}" if record.taken else ""
    badge = f'<span class="length">{clock(record.duration)}</span>' if record.duration else ""
    return keywords, (
        f'<figure style="--aspect:{record.width / record.height:.3f}"'
        f' data-tags="{escape("|".join(keywords))}"><a href="{large or "#"}">'
        f'<img src="{small}" alt="{name}" loading="lazy"></a>{badge}'
        f"<figcaption>{escape(', '.join(keywords))}</figcaption><template>"
        f'<div class="people">{_people(record, time, settings)}</div>'
        f"<h2>{name}</h2><p>{taken}</p>{_details(record, time, settings, pictures)}"
        "</template></figure>\n"
    )


def _people(record: Record, time: float | None, settings: Settings) -> str:
    return "".join(
        f'<div style="inset:{box.y1:.1%} {1 - box.x2:.1%} {1 - box.y2:.1%} {box.x1:.1%}"><span>'
        f"{escape(', '.join(settings.keyword(tag.action) for tag in person.tags))}</span></div>"
        for person in record.people
        if person.tags and person.time == time and (box := person.box.clipped())
    )


def _details(record: Record, cover: float | None, settings: Settings, pictures: Pictures) -> str:
    rows = [
        f"<li>{escape(settings.keyword(tag.action))} <b>{tag.score:.0%}</b></li>"
        for tag in record.tags
    ]
    length = record.timeline_length
    # The cover's picture is not repeated: in a gallery of one file it would count twice.
    stills = {it.time: pictures(record, it.time) for it in record.segments if it.time != cover}
    segments = []
    for it in record.segments:
        small, large = stills.get(it.time, ("", ""))
        segments.append(
            f'<li><button data-large="{large}"><img src="{small}" alt="">'
            f"<span>{escape(settings.keyword(it.action))}</span>"
            f"<small>{clock(it.start)} to {clock(it.end)}</small><i><i style="
            f'"left:{it.start / length:.1%};width:{(it.end - it.start) / length:.1%}"></i></i>'
            f"<template>{_people(record, it.time, settings)}</template></button></li>"
        )
    return f'<ul class="tags">{"".join(rows)}</ul><ol class="segments">{"".join(segments)}</ol>'
