"""What `export immich` does, for the command line and for scripts."""

from collections.abc import Iterator
from contextlib import contextmanager

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count
from tagger.faces.face import clean_name
from tagger.immich.client import AwayError
from tagger.immich.export import Export, Options, ledger_lock
from tagger.immich.report import Report
from tagger.immich.server import Server, connect
from tagger.settings import ImmichSettings


def export_immich(
    catalog: Catalog, query: Query, album: str | None, options: Options, report: Report
) -> None:
    settings, is_filtered = catalog.settings.immich, query != Query()
    album = None if album is None else _album_to_fill(album, settings, is_filtered)
    if not count(catalog, Query(limit=1)):
        raise TaggerError(f"The catalog {catalog.path} is empty. Run `tagger scan FOLDER`.")
    with exporting(catalog, options, report) as (export, _):
        export.fetch_names()
        if album and is_filtered:
            export.fill_album(album, query)
        elif album:
            export.fill_listed_album(album, revive=True)
        elif is_filtered:
            export.send_tags(query)
        else:
            export.follow_settings()


def remove_immich(
    catalog: Catalog, query: Query, album: str | None, options: Options, report: Report
) -> None:
    album = None if album is None else _named(album)
    with exporting(catalog, options, report) as (export, _):
        export.remove(query, album)


@contextmanager
def exporting(
    catalog: Catalog, options: Options, report: Report
) -> Iterator[tuple[Export, Server]]:
    try:
        with connect(catalog.settings) as server:
            report.on_step("Waiting for the watcher or another export to finish with Immich")
            with ledger_lock(catalog):
                yield Export(catalog, server, report, options), server
    except AwayError as error:
        raise AwayError(f"{error}\nThe same command will go on where this one stopped.") from None


def _named(typed: str) -> str:
    if not (name := clean_name(typed)):
        raise UsageError("--album is empty")
    return name


def _album_to_fill(typed: str, settings: ImmichSettings, is_filtered: bool) -> str:
    name = _named(typed)
    if is_filtered and name in settings.albums:
        raise UsageError(f"The settings give {name!r} its search. Change it there.")
    if not is_filtered and name not in settings.albums:
        raise UsageError(f"Say what belongs in {name!r}, as with `--action swimming`.")
    return name
