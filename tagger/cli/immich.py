"""`tagger export immich`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count
from tagger.cli.filters import mention_left_out, read_aloud, with_filters
from tagger.cli.printing import console, for_terminal, plural, safe, say
from tagger.settings import ImmichSettings, album_name

if TYPE_CHECKING:
    from tagger.immich.export import Export, Options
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
    from tagger.immich.export import Options

    with open_catalog() as catalog:
        settings, is_filtered = catalog.settings.immich, query != Query()
        if check:
            if is_filtered or album is not None or remove:
                raise UsageError("--check takes no filter, --album or --remove")
            _check(catalog)
            return
        if album is not None:
            album = _checked_album(album, settings, is_filtered, remove)
        if not (remove or count(catalog, Query(limit=1))):
            raise TaggerError(f"The catalog {catalog.path} is empty. Run `tagger scan FOLDER`.")
        with _exporting(catalog, Options(dry_run, refresh)) as (export, _, report):
            if remove:
                export.remove(query, album)
            else:
                export.fetch_names()
                if album:
                    query = query if is_filtered else export.search_of(album)
                    export.fill_album(album, query)
                elif is_filtered:
                    export.send_tags(query)
                else:
                    export.follow_settings()
        mention_left_out(catalog, read_aloud(catalog, query))
        for name, search in report.searches.items():
            say(f'Album "{name}" shows: {search.reading or "what its filters match"}')
            mention_left_out(catalog, search)
    for place, verb, path in sorted(report.planned):
        typer.echo(for_terminal(f"{verb} {safe(place)}: {safe(path)}"), nl=False)
    if remove and settings.is_watched and not dry_run:
        say("A watcher will add these again, unless you set `watch = false` under [immich].")
    _conclude(report, list(_summary(report, dry_run)) or ["There is nothing to change in Immich."])


def _checked_album(typed: str, settings: ImmichSettings, is_filtered: bool, remove: bool) -> str:
    if not (name := album_name(typed)):
        raise UsageError("--album is empty")
    if not remove and is_filtered and name in settings.albums:
        raise UsageError(f"The settings give {name!r} its search. Change it there.")
    if not remove and not is_filtered and name not in settings.albums:
        raise UsageError(f"Say what belongs in {name!r}, as with `--action swimming`.")
    return name


@contextmanager
def _exporting(
    catalog: Catalog, options: "Options"
) -> Iterator[tuple["Export", "Server", "Report"]]:
    from tagger.immich.client import AwayError
    from tagger.immich.export import Export, ledger_lock
    from tagger.immich.report import Report
    from tagger.immich.server import connect

    try:
        with connect(catalog.settings) as server, _progress() as show:
            show("Waiting for the watcher or another export to finish with Immich")
            with ledger_lock(catalog):
                report = Report(show)
                yield Export(catalog, server, report, options), server, report
    except AwayError as error:
        raise AwayError(f"{error}\nThe same command will go on where this one stopped.") from None


@contextmanager
def _progress() -> Iterator[Callable[[str], object]]:
    if sys.stderr.isatty():
        from rich.text import Text

        with console(stderr=True).status("") as status:
            yield lambda text: status.update(Text(safe(text)))
    else:
        yield lambda text: None


def _check(catalog: Catalog) -> None:
    from tagger.immich.export import Options

    _ask_for_key(catalog)
    with _exporting(catalog, Options(dry_run=True)) as (export, server, report):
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
