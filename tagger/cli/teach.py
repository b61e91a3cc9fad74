"""`tagger teach`."""

from pathlib import Path
from typing import Annotated

import typer

from tagger.base.errors import UsageError
from tagger.cli.completion import complete_action
from tagger.cli.printing import plural, say


def teach(
    action: Annotated[str, typer.Argument(metavar="ACTION", help="A name for the new action.")],
    examples: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", readable=False, help="5 to 20 photos, or their folder."),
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
    undo: Annotated[bool, typer.Option("--undo", help="Remove a taught action.")] = False,
) -> None:
    """Learn a new action from a few photos, and tag the library with it."""
    from tagger.actions.vocabulary import canonical_name
    from tagger.catalog.database import open_catalog
    from tagger.catalog.query.filters import Query
    from tagger.catalog.query.search import count
    from tagger.teaching import lessons

    if undo and (examples or counter_examples or within):
        raise UsageError("--undo takes only the action's name.")
    with open_catalog() as catalog:
        if undo:
            judged = lessons.unteach(catalog, action)
            say(f"Removed {canonical_name(action)} and its tags.")
            if judged:
                say(f"Your verdicts on {plural(judged, 'file')} count again if you teach it again.")
            return
        lesson = lessons.teach(catalog, action, examples or (), counter_examples or (), within, say)
        tagged = count(catalog, Query(actions=((lesson.action,),)))
    for reason in lesson.left_out:
        say(f"Left out {reason}")
    sources = plural(lesson.examples, "example")
    if lesson.counter_examples:
        sources += f" and {plural(lesson.counter_examples, 'counter-example')}"
    say(f"Learnt {lesson.action} from {sources}, and tagged {plural(tagged, 'file')}.")
    say("Confirm or reject its doubtful photos to sharpen it: see Review in `tagger browse`.")
