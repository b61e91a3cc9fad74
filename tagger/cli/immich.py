"""`tagger export immich`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count
from tagger.cli.filters import mention_left_out, read_aloud, with_filters
from tagger.cli.printing import console, for_terminal, plural, safe, say

if TYPE_CHECKING:
    from tagger.immich.export import Export
    from tagger.immich.report import Report
    from tagger.immich.server import Server

_MOST_PREFIXES = 10
_DONE = {"add": "added", "remove": "removed"}


@with_filters
def immich(
    query: Query,
    album: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Fill this album with what matches, and send no tags."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Test the address and the key, and count what matches.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would change, and change nothing there.")
    ] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take back all that this catalog added.")
    ] = False,
    refresh: Annotated[
        bool,
        typer.Option("--refresh", help="Read all faces again, and retry tags that did not last."),
    ] = False,
) -> None:
    """Send tags and albums to an Immich server, and fetch the names of its faces."""
    from tagger.immich.commands import export_immich, remove_immich
    from tagger.immich.export import Options

    with open_catalog() as catalog:
        settings = catalog.settings.immich
        if check:
            if query != Query() or album is not None or remove:
                raise UsageError("--check takes no filter, --album or --remove")
            _check(catalog)
            return
        with _shown_report() as report:
            run = remove_immich if remove else export_immich
            run(catalog, query, album, Options(dry_run, refresh), report)
        mention_left_out(catalog, read_aloud(catalog, query))
        for name, search in report.searches.items():
            say(f'Album "{name}" shows: {search.reading or "what its filters match"}')
            mention_left_out(catalog, search)
    for place, verb, path in sorted(report.planned):
        typer.echo(for_terminal(f"{verb} {safe(place)}: {safe(path)}"), nl=False)
    if remove and settings.is_watched and not dry_run:
        say("A watcher will add these again, unless you set `watch = false` under [immich].")
    _conclude(report, list(_summary(report, dry_run)) or ["There is nothing to change in Immich."])


@contextmanager
def _shown_report() -> Iterator["Report"]:
    """One whose steps a terminal shows."""
    from tagger.immich.report import Report

    if sys.stderr.isatty():
        from rich.text import Text

        with console(stderr=True).status("") as status:
            yield Report(lambda text: status.update(Text(safe(text))))
    else:
        yield Report()


def _check(catalog: Catalog) -> None:
    from tagger.immich.commands import exporting
    from tagger.immich.export import Options

    _ask_for_key(catalog)
    with (
        _shown_report() as report,
        exporting(catalog, Options(dry_run=True), report) as (export, server),
    ):
        lines = list(_findings(catalog, export, server, report))
    for line in lines:
        typer.echo(for_terminal(safe(line)), nl=False)
    _conclude(report, [])


def _ask_for_key(catalog: Catalog) -> None:
    """If there is none yet. It is kept only once the server has accepted it."""
    from tagger.immich.keys import NoKeyError, key_path, parse_key, read_keys, save_key
    from tagger.immich.server import connect

    try:
        read_keys()
    except NoKeyError:
        if sys.stdin.isatty() and catalog.settings.immich.url:
            typed = typer.prompt("Immich's API key (not shown)", hide_input=True, err=True)
            with connect(catalog.settings, [key := parse_key(typed, "What you typed")]):
                save_key(key)
            say(f"The key is kept in {key_path()}.")


def _findings(
    catalog: Catalog, export: "Export", server: "Server", report: "Report"
) -> Iterator[str]:
    from tagger.immich.account import OPTIONAL_PERMISSIONS, PERMISSIONS

    found = export.matches
    yield f"Server    Immich {server.version} at {server.url}"
    for account in server.accounts:
        own = [it for it in account.assets.values() if it.is_shown]
        strays = [it.path for it in own if it.id not in found.files]
        yield f"Account   {account.name}, with {plural(len(own), 'asset')}"
        if strays:
            yield f"          {len(strays):,} match no file in the catalog, such as {min(strays)}"
        purposes = [it for it in PERMISSIONS if it != "tags" or catalog.settings.immich.tags]
        if not [purpose for purpose in purposes if not export.may(account, purpose)]:
            yield "          The key has the permissions that it needs"
        for permission, loss in OPTIONAL_PERMISSIONS.items():
            if not account.may(permission):
                yield f"          Without {permission}, {loss}"
    total = count(catalog, Query())
    yield f"Files     {total - len(found.unmatched):,} of {total:,} match an asset"
    for (theirs, ours), assets in found.prefixes.most_common(_MOST_PREFIXES):
        yield f"Paths     Immich's {theirs} is {ours}, for {plural(assets, 'asset')}"
    if not found.files:
        report.problems.append(
            "Nothing matches. Scan Immich's media folder or its external libraries first. If you "
            "scanned a copy of a library, say where it is under [immich.paths] in the settings."
        )


def _summary(report: "Report", dry_run: bool) -> Iterator[str]:
    if report.renamed:
        yield f"Names: {plural(report.renamed, 'file')} updated."
    for title, tally in report.tallies.items():
        words = {"add": "to add", "remove": "to remove"} if dry_run else _DONE
        parts = [f"{tally[verb]:,} {word}" for verb, word in words.items() if tally[verb]]
        parts.append(f"{tally['unchanged']:,} unchanged")
        if tally["declined"]:
            parts.append(f"{tally['declined']:,} left out as removed in Immich")
        yield f"{title}: {', '.join(parts)}."


def _conclude(report: "Report", summary: list[str]) -> None:
    for note, files in report.notes.items():
        say(f"{note}: {plural(files, 'file')}." if files else f"{note}.")
    for line in (
        *map(report.warning_line, report.warnings),
        *summary,
        *dict.fromkeys(report.problems),
    ):
        say(line)
    if report.problems:
        raise typer.Exit(1)
