"""`tagger query`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from tagger.base.errors import UsageError
from tagger.catalog.query.filters import Query
from tagger.cli import query_formats
from tagger.cli.filters import name_unknown_folders, with_filters
from tagger.cli.printing import say


class Format(StrEnum):
    table = "table"
    paths = "paths"
    jsonl = "jsonl"
    csv = "csv"


@with_filters
def query(
    query: Query,
    format: Annotated[
        Format | None,
        typer.Option(case_sensitive=False, help="By default a table, or paths in a pipe."),
    ] = None,
    null: Annotated[
        bool, typer.Option("--null", "-0", help="End each path with a zero byte, for xargs -0.")
    ] = False,
    count: Annotated[bool, typer.Option("--count", help="Print only how many match.")] = False,
) -> None:
    """List the files that match. With no filter, every file."""
    from tagger.catalog.database import open_catalog
    from tagger.catalog.query import search

    if null and format not in (None, Format.paths):
        raise UsageError(f"-0 prints paths, so it cannot go with --format {format}")
    format = format or (Format.table if sys.stdout.isatty() and not null else Format.paths)
    with open_catalog() as catalog:
        if count:
            print(found := search.count(catalog, query))
        elif format is Format.paths:
            found = query_formats.write_paths(search.matches(catalog, query), null)
        else:
            from tagger.catalog.query.results import records

            matching = records(catalog, query, people=format is Format.jsonl)
            found = query_formats.WRITERS[format](matching)
        if not found and not search.count(catalog, Query(limit=1)):
            say(f"The catalog {catalog.path} is empty. Run `tagger scan FOLDER` to fill it.")
            return
        if not found or len(query.folders) > 1:
            name_unknown_folders(catalog, query)
        if not found and format is Format.table and not count:
            say("No file matches.")
