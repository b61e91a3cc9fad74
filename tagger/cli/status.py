"""`tagger status`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

import typer

from tagger.base.errors import is_program_fault
from tagger.catalog.database import open_catalog
from tagger.cli.printing import plural, safe
from tagger.library.status import Status
from tagger.library.status import status as read_status


def status(
    style: Annotated[
        Literal["text", "json"], typer.Option("--format", help="How to print it.")
    ] = "text",
) -> None:
    """Show folders, counts, the backlog, the watcher, and each file that failed."""
    with open_catalog() as catalog:
        now = read_status(catalog)
    if style == "json":
        print(json.dumps(_as_json(now), indent=2))
    else:
        print(*map(safe, _as_lines(now)), sep="\n")


def _as_json(now: Status) -> dict[str, Any]:
    fields = asdict(now)
    for folder in fields["folders"]:
        folder["scanned_at"] = folder["scanned_at"] and _clock(folder["scanned_at"], "T")
    return fields


def _as_lines(now: Status) -> Iterator[str]:
    counts = now.counts
    yield f"Catalog   {now.catalog} ({now.catalog_bytes / 1e6:,.1f} MB)"
    yield f"Watcher   {f'running (process {now.watcher})' if now.watcher else 'not running'}"
    yield f"Library   {plural(counts.photos, 'photo')}, {plural(counts.videos, 'video')}"
    yield f"Backlog   {plural(counts.waiting, 'file')}"
    if now.outdated:
        yield f"Outdated  {plural(now.outdated, 'picture')} tagged by another model"
    if counts.placeholders:
        yield f"Cloud     {plural(counts.placeholders, 'placeholder')}, never opened"
    for reason, count in now.skipped.items():
        yield f"Skipped   {plural(count, 'file')}: {reason}"
    if counts.missing:
        yield f"Missing   {plural(counts.missing, 'file')}, left out of results"
    if now.vanished_keywords:
        lost = plural(now.vanished_keywords, "keyword")
        yield f"Sidecars  {lost} removed by another program; `tagger export xmp` restores them"
    yield ""
    yield "Folders" if now.folders else "No folders yet. Start with `tagger scan ~/Pictures`."
    for folder in now.folders:
        facts = [plural(folder.files, "file")]
        if folder.scanned_at and not folder.offline:
            facts.append(f"scanned {_clock(folder.scanned_at, ' ')}")
        if folder.excludes:
            facts.append(f"excluding {' '.join(folder.excludes)}")
        yield f"  {folder.path}: {', '.join(facts)}"
    roots = {folder.path for folder in now.folders}
    if others := [it for it in now.excludes if it.place not in roots]:
        yield ""
        yield "Also excluded"
        for it in others:
            yield f"  {it.pattern} {'everywhere, by' if it.in_settings else 'in'} {it.place}"
    faults = [it for it in now.failed if is_program_fault(it.reason)]
    sections = {
        "Folders offline": now.offline,
        "Failed": [it for it in now.failed if not is_program_fault(it.reason)],
        "Not read through a fault in tagger, and tried again by each scan": faults,
        "Unreadable sidecars, whose last keywords and ratings still count": now.unreadable_sidecars,
    }
    for title, problems in sections.items():
        if problems:
            yield ""
            yield f"{title} ({len(problems):,})"
            yield from (f"  {problem.path}: {problem.reason}" for problem in problems)


def _clock(timestamp: float, separator: str) -> str:
    return datetime.fromtimestamp(timestamp).isoformat(separator, "seconds")
