"""`tagger actions`."""

import json
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer
from rich.table import Column, Table

from tagger.catalog.database import open_catalog
from tagger.catalog.tags.counts import action_counts
from tagger.cli.printing import console, safe, say


class Format(StrEnum):
    table = "table"
    json = "json"


def actions(
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """List the actions that tagger knows, and how many files show each."""
    with open_catalog() as catalog:
        counts = sorted(action_counts(catalog), key=lambda action: -action.count)
        for name in catalog.settings.actions.keys() - {action.name for action in counts}:
            say(f"The settings name {name}, which is not an action of this catalog.")
    if format is Format.json:
        print(json.dumps([asdict(action) for action in counts], indent=2))
        return
    table = Table(
        Column("action", no_wrap=True, min_width=max(len(it.name) for it in counts)),
        Column("files", justify="right", no_wrap=True),
        Column("threshold", justify="right", no_wrap=True),
        "meaning",
        box=None,
        pad_edge=False,
    )
    for action in counts:
        threshold = f"{action.threshold:.2f}" if action.threshold else "-"
        table.add_row(
            safe(action.name),
            f"{action.count:,}",
            threshold if action.enabled else "off",
            "taught by you" if action.source == "taught" else action.meaning,
            style=None if action.count else "dim",
        )
    output = console()
    if not output.is_terminal:
        output.width = 200  # one line an action, for grep
    output.print(table)
