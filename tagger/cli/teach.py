"""`tagger teach`."""

from pathlib import Path
from typing import Annotated

import typer

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count
from tagger.cli.completion import complete_action
from tagger.cli.printing import plural, say
from tagger.teaching import commands, editing


def teach(
    action: Annotated[
        str, typer.Argument(metavar="ACTION", help="Its name, such as 'milking a cow'.")
    ],
    examples: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", readable=False, help="Photos of it, or their folder."),
    ] = None,
    text: Annotated[
        str | None,
        typer.Option(metavar="PHRASE", help="What it means, if its name does not say."),
    ] = None,
    counter_examples: Annotated[
        list[Path] | None,
        typer.Option(
            "--not",
            metavar="PATH",
            readable=False,
            help="A photo or a folder that only looks like it. Repeat for more.",
        ),
    ] = None,
    within: Annotated[
        str | None,
        typer.Option(
            metavar="ACTION",
            autocompletion=complete_action,
            help="It is a kind of this action: tag only files that carry that.",
        ),
    ] = None,
    rename: Annotated[
        str | None, typer.Option(metavar="NAME", help="Give a taught action this name.")
    ] = None,
    undo: Annotated[
        bool,
        typer.Option("--undo", help="Remove a taught action, or your photos of a built-in one."),
    ] = False,
) -> None:
    """Learn an action from its name, from photos or from both, and tag the library with it.

    Give the name of a taught or built-in action to add photos to it.
    """
    if (
        sum(map(bool, (undo, rename is not None, examples or text or counter_examples or within)))
        > 1
    ):
        raise UsageError(f"{'--undo' if undo else '--rename'} takes only the action's name.")
    with open_catalog() as catalog:
        if undo:
            _remove(catalog, action)
        elif rename is not None:
            _rename(catalog, action, rename)
        else:
            shown, not_shown = examples or (), counter_examples or ()
            _report(catalog, commands.teach(catalog, action, shown, not_shown, within, text, say))


def _remove(catalog: Catalog, action: str) -> None:
    removal = editing.remove_action(catalog, action)
    name, aside = removal.action.name, removal.aside
    if removal.action.built_in:
        say(f"Removed your {plural(len(removal.examples), 'example')} from the built-in {name}.")
        return
    say(f"Removed {name} and its tags.")
    if aside.times:
        again = "it again" if aside.name == name else aside.name
        say(
            f"Your verdicts on {plural(len(aside.times), 'file')} count again if you teach {again}."
        )


def _rename(catalog: Catalog, action: str, new_name: str) -> None:
    renaming = editing.rename_action(catalog, action, new_name)
    old, new = renaming.action.name, renaming.name
    say(f"Renamed {old} to {new}.")
    if aside := renaming.aside.times:
        say(
            f"Your {plural(len(aside), 'verdict')} on the {new} that you removed do not count "
            f"for it. They count again if you teach {renaming.aside.name}."
        )
    if old in catalog.settings.actions:
        say(f"Your settings still name {old}. Rename it there too.")


def _report(catalog: Catalog, taught: commands.Taught) -> None:
    for reason in taught.left_out:
        say(f"Left out {reason}")
    counts = (taught.examples, "example"), (taught.counter_examples, "counter-example")
    photos = [plural(*it) for it in counts if it[0]]
    tagged = plural(count(catalog, Query(actions=((taught.action,),))), "file")
    if taught.change.action.built_in:
        say(
            f"Sharpened the built-in {taught.action} with {' and '.join(photos)}. It tags {tagged}."
        )
    else:
        sources = " and ".join([f"the words {taught.phrase!r}", *photos])
        say(f"Learnt {taught.action} from {sources}, and tagged {tagged}.")
    if taught.waiting:
        more = plural(taught.waiting, "more file")
        say(f"It will judge {more} when `tagger scan` has read them again.")
    say("Confirm or reject its doubtful photos to sharpen it: see Review in `tagger browse`.")
