"""`tagger query`."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.query import omissions, search
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.cli import query_formats
from tagger.cli.filters import mention_left_out, mention_near_misses, read_aloud, with_filters
from tagger.cli.printing import say


@with_filters
def query(
    query: Query,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]", help="The same as --search.", show_default=False),
    ] = None,
    format: Annotated[
        Literal["table", "paths", "jsonl", "csv"] | None,
        typer.Option(case_sensitive=False, help="By default a table, or paths in a pipe."),
    ] = None,
    null: Annotated[
        bool, typer.Option("--null", "-0", help="End each path with a zero byte, for xargs -0.")
    ] = False,
    count: Annotated[bool, typer.Option("--count", help="Print only how many match.")] = False,
) -> None:
    """List the files that match. With no filter, every file."""
    if null and format not in (None, "paths"):
        raise UsageError(f"-0 prints paths, so it cannot go with --format {format}")
    format = format or ("table" if sys.stdout.isatty() and not null else "paths")
    with open_catalog() as catalog, _output_named():
        query = read_aloud(catalog, query)
        if count:
            print(found := search.count(catalog, query))
        elif format == "paths":
            found = query_formats.write_paths(search.matches(catalog, query), null)
        else:
            matching = records(catalog, query, people=format == "jsonl")
            found = query_formats.WRITERS[format](matching)
        if not found and not search.count(catalog, Query(limit=1)):
            say(f"The catalog {catalog.path} is empty. Run `tagger scan FOLDER` to fill it.")
            return
        sys.stdout.flush()
        # No error, since a script may well ask whether any file has a keyword.
        for sentence in search.unknown_names(catalog, query):
            say(sentence)
        mention_left_out(catalog, query)
        if not found and format == "table" and not count:
            say("No file matches.")
        mention_near_misses(catalog, query, found)
        if not found and not count:
            _mention_nearest(catalog, query)


def _mention_nearest(catalog: Catalog, query: Query) -> None:
    """On standard error, so that no script takes them for matches."""
    if not (nearest := omissions.nearest(catalog, query)):
        return
    say("The nearest, of which `--min-score 0 --limit 20` lists more:")
    for record in nearest:
        say(f"  {record.match.score if record.match else 0:.2f}  {record.path}")
    if omissions.may_be_foreign(catalog, query):
        say("If the words are not English, try English: other languages work only in part.")


@contextmanager
def _output_named() -> Iterator[None]:
    """The system names no file when a write to a full disk fails."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC and not error.filename:
            error.filename = "standard output"
            # What is still buffered would fail again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
