"""`tagger show`."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from tagger.base.timecode import clock
from tagger.catalog.database import open_catalog
from tagger.catalog.files.lookup import NotCataloguedError
from tagger.catalog.query.results import record_of
from tagger.catalog.records import PersonRecord, Record, Tag
from tagger.cli.printing import for_terminal, safe, say
from tagger.faces.face import is_one_name

WORTH_A_MENTION = 0.1


def show(
    file: Annotated[Path, typer.Argument(metavar="FILE", readable=False)],
    draw: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Draw people, parts, objects and tags on a copy."),
    ] = None,
    format: Annotated[Literal["text", "json"], typer.Option(case_sensitive=False)] = "text",
) -> None:
    """Say who does what in one file."""
    record = _record(file)
    if format == "json":
        print(json.dumps(record.as_json()))
    else:
        typer.echo(b"".join(for_terminal(safe(line)) for line in _lines(record)), nl=False)
    if draw:
        from tagger.export.drawing import draw_file

        draw_file(record, draw)
        say(f"Drew {draw}")


def _record(file: Path) -> Record:
    with open_catalog() as catalog:
        try:
            return record_of(catalog, file)
        except NotCataloguedError:
            if not file.is_file():
                raise
        from tagger.api import analyse

        say(f"{file} is not in the catalog. Analysing it, without storing the result.")
        return analyse(file, catalog.settings.model)


def _lines(record: Record) -> Iterator[str]:
    yield str(record.path)
    facts = [
        f"{record.kind}, {record.width} x {record.height}",
        record.duration and clock(record.duration),
        record.taken_text + (f" ({record.taken_source})" if record.taken_source else ""),
        record.camera,
        record.place,
        record.latitude is not None and f"{record.latitude:.5f}, {record.longitude:.5f}",
        record.rating and f"rated {record.rating}",
        ", ".join(record.labels),
    ]
    yield "  |  ".join(fact for fact in facts if fact)
    yield ""
    yield f"Tags:      {_tags(record.tags) or 'none'}"
    if record.keywords:
        yield f"Keywords:  {', '.join(record.keywords)}"
    if record.description:
        yield f"Caption:   {' '.join(record.description.split())}"
    if record.objects and record.kind == "photo":
        yield f"Objects:   {_counted(it.name for it in record.objects)}"
    for verdict in record.verdicts:
        who = ""
        if verdict.person is not None:
            who = f" for {record.people[verdict.person].name or f'person {verdict.person + 1}'}"
        said = "confirmed" if verdict.confirmed else "rejected"
        yield f"Verdict:   you {said} {verdict.action}{who}"
    if record.segments:
        yield ""
        yield from _timeline(record)
    yield ""
    if not record.people:
        yield "Nobody was found in it."
    for number, person in enumerate(record.people, 1):
        yield from _person(record, number, person)
    shown = [person.name for person in record.people if person.name]
    if unplaced := [it for it in record.names if not any(is_one_name(it, own) for own in shown)]:
        yield f"Also in it: {', '.join(unplaced)} (unclear as which person)"


def _person(record: Record, number: int, person: PersonRecord) -> Iterator[str]:
    if person.time is not None and not person.tags:
        return  # a video's frames hold many bystanders
    side = ("left", "centre", "right")[min(max(int(person.box.centre[0] * 3), 0), 2)]
    when = "" if person.time is None else f", at {clock(person.time)}"
    name = f", {person.name}" if person.name else ""
    idle = "known only by their face" if person.is_started else "no action"
    yield f"Person {number}{name} ({side}{when}): {_tags(person.tags) or idle}"
    settled = {it.action for it in person.tags} | {it.action for it in record.verdicts}
    doubts = sorted(person.scores.items(), key=lambda item: -item[1])
    near = [
        f"{it} {score:.2f}"
        for it, score in doubts
        if score >= WORTH_A_MENTION and it not in settled
    ]
    if near:
        yield f"  not tagged: {', '.join(near[:3])}"
    if person.objects:
        yield f"  with: {_counted(record.objects[index].name for index in person.objects)}"
    if person.parts:
        yield f"  parts: {', '.join(person.parts)}"


def _timeline(record: Record) -> Iterator[str]:
    length = record.timeline_length
    names = max(len(segment.action) for segment in record.segments)
    width = min(max(shutil.get_terminal_size().columns - names - 30, 16), 60)
    yield f"{'':{names}}  0:00{clock(length):>{width - 2}}"
    for it in record.segments:
        start = min(int(it.start / length * width), width - 1)
        bar = "." * start + "#" * max(round(it.end / length * width) - start, 1)
        times = f"{clock(it.start)} to {clock(it.end)}"
        yield f"{it.action:{names}}  [{bar:.<{width}}]  {times}  {it.score:.2f}"


def _tags(tags: Iterable[Tag]) -> str:
    notes = {"model": "", "taught": " (taught)", "user": " (you)"}
    return ", ".join(f"{tag.action} {tag.score:.2f}{notes[tag.source]}" for tag in tags)


def _counted(names: Iterable[str]) -> str:
    return ", ".join(f"{it} x{n}" if n > 1 else it for it, n in Counter(names).items())
