"""The filter options that `query` and every export share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import FILTERS, Filter, Query, parse_query
from tagger.catalog.query.meant import namesakes
from tagger.catalog.query.search import count_undated, count_undecided
from tagger.cli.completion import completer
from tagger.cli.printing import plural, say


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Offers every filter as an option, and hands them to the command as its `query`."""
    offered = [_parameter(filter) for filter in FILTERS.values() if filter.help]

    @wraps(command)
    def filtered(**options: Any) -> None:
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


def mention_left_out(catalog: Catalog, query: Query) -> None:
    if query.files_from:
        with catalog.read() as connection:
            for sentence in query.files_from.resolve(connection).unscanned:
                say(sentence)
    if undated := count_undated(catalog, query):
        say(f"The date filter left out {plural(undated, 'file')} with no date.")
    with catalog.read() as connection:
        for sentence in filter(None, [namesakes(connection, text) for text in query.who]):
            say(sentence)
    if undecided := count_undecided(catalog, query):
        say(
            f"In {plural(undecided, 'other file')} it is unclear whether it is "
            f"{' and '.join(query.who)} who does it. Add --undecided for those."
        )
