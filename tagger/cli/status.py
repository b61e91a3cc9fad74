"""`status`, `forget` and `backup`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tagger.base.errors import TaggerError, is_program_fault
from tagger.base.paths import expanded
from tagger.catalog.storage.location import catalog_path
from tagger.cli.printing import plural, safe, say
from tagger.cli.scan import named_path

if TYPE_CHECKING:
    from tagger.library.status import Status


def status(
    style: Annotated[
        Literal["text", "json"], typer.Option("--format", help="How to print it.")
    ] = "text",
) -> None:
    """Show folders, counts, the backlog, the watcher, and each file that failed."""
    from tagger.catalog.database import open_catalog
    from tagger.library.status import status

    with open_catalog() as catalog:
        now = status(catalog)
    if style == "json":
        print(json.dumps(_as_json(now), indent=2))
    else:
        print(*map(safe, _as_lines(now)), sep="\n")


def forget(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", parser=named_path)],
    purge: Annotated[bool, typer.Option("--purge", help="Drop your verdicts on them too.")] = False,
) -> None:
    """Drop files or folders from the catalog. The files themselves are never touched."""
    from tagger.catalog.database import open_catalog
    from tagger.catalog.files.forget import forget

    with open_catalog() as catalog:
        forgotten = forget(catalog, paths, purge)
    say(f"Forgot {plural(forgotten.files, 'file')}.")
    if forgotten.verdicts_kept:
        say(f"Kept {plural(forgotten.verdicts_kept, 'verdict')} on their pictures.")
    if forgotten.verdicts_dropped:
        say(f"Dropped {plural(forgotten.verdicts_dropped, 'verdict')}.")
    for path in forgotten.returning:
        say(f"{path} is inside a scanned folder. Exclude it, or the next scan will add it again.")


def backup(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Write a consistent copy of the catalog, also while a watcher runs."""
    from tagger.catalog.database import open_catalog

    if not catalog_path().exists():
        raise TaggerError(f"{catalog_path()}: there is no catalog to back up yet")
    with open_catalog() as catalog:
        catalog.backup(expanded(file))
    say(f"Backed up the catalog to {file}")


def _as_json(now: "Status") -> dict[str, Any]:
    fields = asdict(now)
    for folder in fields["folders"]:
        folder["scanned_at"] = folder["scanned_at"] and _clock(folder["scanned_at"], "T")
    return fields


def _as_lines(now: "Status") -> Iterator[str]:
    counts = now.counts
    yield f"Catalog   {now.catalog} ({now.catalog_bytes / 1e6:,.1f} MB)"
    yield f"Watcher   {f'running (process {now.watcher})' if now.watcher else 'not running'}"
    yield f"Library   {plural(counts.photos, 'photo')}, {plural(counts.videos, 'video')}"
    yield f"Backlog   {plural(counts.waiting, 'file')}"
    if now.outdated:
        yield f"Outdated  {plural(now.outdated, 'picture')} tagged by another model"
    if counts.placeholders:
        yield f"Cloud     {plural(counts.placeholders, 'placeholder')}, never opened"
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
    }
    for title, problems in sections.items():
        if problems:
            yield ""
            yield f"{title} ({len(problems):,})"
            yield from (f"  {problem.path}: {problem.reason}" for problem in problems)


def _clock(timestamp: float, separator: str) -> str:
    return datetime.fromtimestamp(timestamp).isoformat(separator, "seconds")
