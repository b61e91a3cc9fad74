"""`tagger confirm` and `tagger reject`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.tags.verdicts import VerdictChange, give_verdicts
from tagger.cli.completion import complete_action
from tagger.cli.printing import plural, say

Action = Annotated[str, typer.Argument(metavar="ACTION", autocompletion=complete_action)]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False)]
Person = Annotated[
    str | None,
    typer.Option(metavar="N|NAME", help="Only this person, by name or as `tagger show` counts."),
]
Undo = Annotated[bool, typer.Option("--undo", help="Withdraw your verdict instead.")]


def confirm(action: Action, files: Files, person: Person = None, undo: Undo = False) -> None:
    """Say that files show an action, whatever the model finds."""
    _judge(action, files, None if undo else True, person)


def reject(action: Action, files: Files, person: Person = None, undo: Undo = False) -> None:
    """Say that files do not show an action, whatever the model finds."""
    _judge(action, files, None if undo else False, person)


def _index_or_name(person: str | None) -> int | str | None:
    if person is None or not re.fullmatch(r"\s*[-+]?\d{1,9}\s*", person):
        return person
    if int(person) < 1:
        raise UsageError(f"--person counts from 1, as `tagger show` does, so it cannot be {person}")
    return int(person) - 1


def _judge(action: str, files: list[Path], confirmed: bool | None, person: str | None) -> None:
    problems: list[TaggerError] = []
    with open_catalog() as catalog:
        change = give_verdicts(catalog, action, files, confirmed, _index_or_name(person), problems)
        for problem in problems:
            say(f"Error: {problem}")
        done = {True: "Confirmed", False: "Rejected", None: "Withdrew your verdict on"}[confirmed]
        if change.changed:
            say(f"{done} {change.action} for {plural(change.changed, 'file')}.")
        elif not problems:
            say(f"You have given no such verdict on {change.action}.")
        if change.changed:
            _learn_from(catalog, change)
    if problems:
        raise typer.Exit(1)


def _learn_from(catalog: Catalog, change: VerdictChange) -> None:
    from tagger.teaching.relearning import learn_from_verdicts  # NumPy, which `--help` can spare

    reach = learn_from_verdicts(catalog, change.action, change.pictures)
    if reach.lost:
        say(f"That took the tag off {plural(reach.lost, 'other file')}.")
    if reach.gained:
        say(f"That gave the tag to {plural(reach.gained, 'other file')}.")
