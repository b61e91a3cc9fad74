"""The filter options that `query` and every export share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from tagger.catalog.database import Catalog
from tagger.catalog.query import omissions
from tagger.catalog.query.filters import FILTERS, NEAR_MISS, Filter, Query, parse_query
from tagger.catalog.query.search import understood
from tagger.cli.completion import completer
from tagger.cli.printing import plural, say


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Offers every filter as an option, and hands them to the command as its `query`."""
    offered = [_parameter(filter) for filter in FILTERS.values() if filter.help]

    @wraps(command)
    def filtered(**options: Any) -> None:
        if words := options.get("words"):  # The argument of `query`.
            options["search"] = [" ".join(words), *(options["search"] or ())]
        command(query=parse_query(**{it.name: options.pop(it.name) for it in offered}), **options)

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [it.replace(kind=it.KEYWORD_ONLY) for it in own if it.name != "query"] + offered
    filtered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    filtered.__annotations__ = {it.name: it.annotation for it in parameters}
    return filtered


def _parameter(filter: Filter) -> inspect.Parameter:
    option = typer.Option(
        filter.flag,
        metavar=filter.metavar,
        help=filter.help,
        rich_help_panel="Filters",
        autocompletion=filter.choices and completer(filter.choices),
    )
    kind: Any = bool if filter.is_switch else list[str] | None if filter.repeats else str | None
    return inspect.Parameter(
        filter.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if filter.is_switch else None,
        annotation=Annotated[kind, option],
    )


def read_aloud(catalog: Catalog, query: Query) -> Query:
    """With the filters that its line stands for, which it names."""
    query = understood(catalog, query)
    if query.reading:
        say(f"Read as: {query.reading}")
    return query


def mention_near_misses(catalog: Catalog, query: Query, found: int) -> None:
    if close := omissions.count_near_misses(catalog, query, found):
        files = plural(close, "more file" if found else "file")
        verb, them = ("comes", "it") if close == 1 else ("come", "them")
        say(f"{files} {verb} close. Add `--min-score {NEAR_MISS}` for {them}.")
    if meant := omissions.spelling(catalog, query, found):
        say(f"Did you mean: {meant}")
    elif found and query.reading and query.reading.unknown:
        words = ", ".join(query.reading.unknown)
        say(f"Looked for in the picture, as no name or English word that tagger knows: {words}")


def mention_left_out(catalog: Catalog, query: Query) -> None:
    if query.files_from:
        with catalog.read() as connection:
            for sentence in query.files_from.resolve(connection).unscanned:
                say(sentence)
    if undated := omissions.count_undated(catalog, query):
        say(f"The date filter left out {plural(undated, 'file')} with no date.")
    if unplaced := omissions.count_unplaced(catalog, query):
        say(f"The place filter left out {plural(unplaced, 'file')} with no position.")
    if passed := omissions.count_passed_over(catalog, query):
        say(
            f"There are fewer than {query.highlights:,} highlights. Left out as near-duplicates, "
            f"screenshots, documents or rated rejected: {plural(passed, 'file')}."
        )
    for sentence in omissions.other_people(catalog, query):
        say(sentence)
    if undecided := omissions.count_undecided(catalog, query):
        who = " and ".join(query.who) or "the named person"
        say(
            f"In {plural(undecided, 'other file')} it is unclear whether it is "
            f"{who} who does it. Add --undecided for those."
        )
