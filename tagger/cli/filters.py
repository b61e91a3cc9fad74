"""The filter options that `query` and every export share."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tagger.base.paths import expanded
from tagger.catalog.query.filters import LIKE_LIMIT, NEAR_KM, Query, parse_query
from tagger.cli.completion import complete_action, complete_object
from tagger.cli.printing import say

if TYPE_CHECKING:
    from tagger.catalog.database import Catalog


def _option(kind: Any, flag: str, metavar: str | None, text: str, **more: Any) -> Any:
    option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Filters", **more)
    return Annotated[kind, option]


_ONE, _MANY = str | None, list[str] | None
_ACTIONS: dict[str, Any] = {"autocompletion": complete_action}
_OPTIONS = {
    "action": _option(
        _MANY, "--action", "A", "Tagged with A. Repeat for all, or A,B for either.", **_ACTIONS
    ),
    "without": _option(_MANY, "--without", "A", "Not tagged with A.", **_ACTIONS),
    "object": _option(
        _MANY, "--object", "O", "Shows this object, such as horse.", autocompletion=complete_object
    ),
    "min_score": _option(_ONE, "--min-score", "P", "In place of the action's threshold, 0 to 1."),
    "people": _option(_ONE, "--people", "N", "Shows N people, or N+ for at least N."),
    "after": _option(_ONE, "--after", "DATE", "Taken in or after 2024, 2024-07 or 2024-07-14."),
    "before": _option(_ONE, "--before", "DATE", "Taken before DATE began."),
    "keyword": _option(_MANY, "--keyword", "TEXT", "One of your own keywords has these words."),
    "rating": _option(_ONE, "--rating", "N", "You gave it N stars or more."),
    "camera": _option(_ONE, "--camera", "TEXT", "The camera's name contains TEXT."),
    "folder": _option(list[Path] | None, "--in", "FOLDER", "Anywhere inside this folder."),
    "near": _option(_ONE, "--near", "LAT,LON", "Taken near this position."),
    "within": _option(_ONE, "--within", "KM", f"How near: {NEAR_KM:g} km by default."),
    "kind": _option(_ONE, "--kind", "photo|video", "Only photos, or only videos."),
    "like": _option(
        Path | None,
        "--like",
        "FILE",
        f"The {LIKE_LIMIT} files, or --limit, with people most like the main person there.",
    ),
    "unique": _option(bool, "--unique", None, "One file a shot: fold copies, RAW and Live Photos."),
    "sort": _option(
        _ONE, "--sort", "score|taken|path", "By default score with --action, or taken."
    ),
    "limit": _option(_ONE, "--limit", "N", "At most N files."),
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Offers every filter as an option, and hands them to the command as its `query`."""

    @wraps(command)
    def filtered(**options: Any) -> None:
        filters = {name: options.pop(name) for name in _OPTIONS}
        command(query=parse_query(**filters), **options)

    own = inspect.signature(command, eval_str=True).parameters.values()
    named = inspect.Parameter.KEYWORD_ONLY
    parameters = [it.replace(kind=named) for it in own if it.name != "query"] + [
        inspect.Parameter(name, named, default=False if name == "unique" else None, annotation=it)
        for name, it in _OPTIONS.items()
    ]
    filtered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    filtered.__annotations__ = {it.name: it.annotation for it in parameters}
    return filtered


def name_unknown_folders(catalog: "Catalog", query: Query) -> None:
    """Those of `--in` that can match nothing. One on an offline drive is known."""
    from tagger.catalog.query.search import count

    for folder in query.folders:
        if count(catalog, Query(folders=(folder,), sort="path", limit=1)):
            continue
        if os.path.isdir(expanded(folder)):  # noqa: PTH112  (false where it cannot tell)
            say(f"The catalog has no file in {folder}. Run `tagger scan` on it first.")
        else:
            say(f"There is no folder {folder}.")
