"""Teaching an action."""

import shlex
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tagger.actions.concept import coherence
from tagger.actions.fitted import fitted_for
from tagger.actions.matcher import matcher
from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.tags import taught, unlabelled
from tagger.catalog.tags.taught import Example, TaughtAction
from tagger.catalog.tags.thresholds import load_rules
from tagger.teaching.examples import ExampleReader, list_examples
from tagger.teaching.names import free_name, own_name
from tagger.teaching.relearning import learn_action
from tagger.vision.embeddings import vectors

ENOUGH_TO_TELL = 5
"""From so many examples on, it shows whether they have anything in common."""


@dataclass(frozen=True, slots=True)
class ExampleChange:
    """What it takes to undo a teaching, or the removal of examples."""

    action: TaughtAction
    is_new: bool
    added: int | None
    """The time of the examples that it added."""
    removed: Sequence[Example]
    """Also those that it replaced, by adding the same photo again."""


@dataclass(frozen=True, slots=True)
class Taught:
    action: str
    change: ExampleChange
    phrase: str
    examples: int
    counter_examples: int
    left_out: tuple[str, ...]
    """For each file of no use, its name and why."""
    waiting: int
    """How many pictures it cannot tag until a scan has read them again."""


def teach(
    catalog: Catalog,
    name: str,
    examples: Iterable[Path | int] = (),
    counter_examples: Iterable[Path | int] = (),
    within: str | None = None,
    text: str | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Taught:
    """Learns an action from its name or `text`, and from photos, folders or file ids. Tags the
    whole library with it. A built-in action, or one that was taught before, gains the examples."""
    if text is not None and not (text := " ".join(text.split())):
        raise UsageError("The text is empty. Give a few words, such as 'milking a cow'.")
    shown, not_shown = list_examples(examples), list_examples(counter_examples)
    action, earlier = _action(catalog, name, within, text, bool(shown or not_shown))
    reader = ExampleReader(catalog, report)
    yes, no = reader.read(shown, positive=True), reader.read(not_shown, positive=False)
    if shown and not yes.examples:
        raise UsageError("\n".join(["None of these photos can be an example.", *yes.left_out]))
    _check_examples(yes.examples, no.examples)

    now = time.time_ns()
    added = {it.identity: replace(it, added=now) for it in yes.examples + no.examples}
    while (stored := learn_action(reader, action, earlier, list(added.values()))) is None:
        action, earlier = _action(catalog, name, within, text, True)
    replaced = [it for it in stored if it.identity in added]
    change = ExampleChange(action, not (earlier or action.built_in), now, replaced)
    learnt = ({it.identity: it for it in stored} | added).values()
    with catalog.read() as connection:
        waiting = len(unlabelled.outdated_pictures(connection))
    count = sum(it.positive for it in learnt)
    left_out = yes.left_out + no.left_out
    return Taught(action.name, change, action.phrase, count, len(learnt) - count, left_out, waiting)


def _action(
    catalog: Catalog, name: str, within: str | None, text: str | None, has_photos: bool
) -> tuple[TaughtAction, TaughtAction | None]:
    """What is to be learnt, and what is stored of it."""
    with catalog.read() as connection:
        rules = load_rules(connection, catalog.settings)
        own = own_name(rules, name)
        earlier = taught.load_learnt(connection, own).get(own)
    within = rules.resolve(within) if within else None
    if own in rules.known - rules.taught:
        if within or text or not has_photos:
            raise UsageError(
                f"The name {own} is taken by a built-in action, whose meaning stays. "
                "Give it only photos, to sharpen it, or choose another name."
            )
        return earlier or taught.correction_of(own), earlier
    if not earlier:
        return TaughtAction(free_name(rules, name), within, text or _as_phrase(name)), None
    _check_addition(earlier, within, has_photos or bool(text))
    return replace(earlier, phrase=text or earlier.phrase), earlier


def _check_addition(earlier: TaughtAction, within: str | None, adds: bool) -> None:
    undo = f"`tagger teach {shlex.quote(earlier.name)} --undo`"
    if within not in (None, earlier.within):
        raise UsageError(f"To teach {earlier.name} within {within}, start afresh after {undo}.")
    if not adds:
        raise UsageError(
            f"{earlier.name} has been taught already. Give it photos or other words, or start "
            f"afresh after {undo}."
        )


def _check_examples(yes: Sequence[Example], no: Sequence[Example]) -> None:
    counters = {it.identity for it in no}
    if both := [it.name for it in yes if it.identity in counters]:
        raise UsageError(f"{both[0]}: this photo is both an example and a counter-example")
    pictures = matcher().centred(vectors(it.embedding for it in yes))
    if len(yes) >= ENOUGH_TO_TELL and coherence(pictures) < fitted_for("learner")["chance"]:
        raise UsageError(
            "These photos have too little in common to learn from. "
            "Choose ones in which the action is plain to see."
        )


def _as_phrase(name: str) -> str:
    return " ".join(name.replace("_", " ").split())
