"""Teaching an action, and keeping it up to date."""

import shlex
import time
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from tagger.actions.features import Floats
from tagger.actions.phrases import embed_phrase
from tagger.actions.similarity import mean_embedding
from tagger.actions.vocabulary import canonical_name, plain_name, vocabulary, with_implied
from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.tags import taught
from tagger.catalog.tags.taught import Example, TaughtAction
from tagger.catalog.tags.thresholds import TagRules, load_rules
from tagger.teaching.classifier import Classifier
from tagger.teaching.examples import ExampleReader, list_examples
from tagger.teaching.fitting import coherence
from tagger.teaching.learning import learn, store_scores
from tagger.teaching.tagging import broader_tag
from tagger.vision.embeddings import unit, vectors

RESERVED_NAMES = 60
LONGEST_NAME = 60
OUTGROWN = 1.2
CHANCE_COHERENCE, ENOUGH_TO_TELL = 0.09, 5
"""Photos drawn at random have about 0.05, and those of one activity 0.15 to 0.7."""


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
    whole library with it. An action that was taught before keeps its earlier examples."""
    if text is not None and not (text := " ".join(text.split())):
        raise UsageError("The text is empty. Give a few words, such as 'milking a cow'.")
    shown, not_shown = list_examples(examples), list_examples(counter_examples)
    with catalog.read() as connection:
        rules = load_rules(connection, catalog.settings)
        earlier = taught.load_taught(connection).get(own_name(rules, name))
    within = rules.resolve(within) if within else None
    if earlier:
        _check_addition(earlier, within, bool(shown or not_shown or text))
        action = replace(earlier, phrase=text or earlier.phrase)
    else:
        action = TaughtAction(free_name(rules, name), within, text or _as_phrase(name))
    reader = ExampleReader(catalog, report)
    yes, no = reader.read(shown, positive=True), reader.read(not_shown, positive=False)
    if shown and not yes.examples:
        raise UsageError("\n".join(["None of these photos can be an example.", *yes.left_out]))
    _check_examples(yes.examples, no.examples)

    now = time.time_ns()
    added = {it.identity: replace(it, added=now) for it in yes.examples + no.examples}
    while (stored := _learn(catalog, reader, action, earlier, list(added.values()))) is None:
        with catalog.read() as connection:
            if not (earlier := taught.load_taught(connection).get(action.name)):
                free_name(load_rules(connection, catalog.settings), name)
        action = replace(action, taught_at=earlier.taught_at if earlier else time.time())
    replaced = [it for it in stored if it.identity in added]
    change = ExampleChange(action, not earlier, now, replaced)
    learnt = ({it.identity: it for it in stored} | added).values()
    with catalog.read() as connection:
        waiting = len(taught.outdated_pictures(connection))
    count = sum(it.positive for it in learnt)
    left_out = yes.left_out + no.left_out
    return Taught(action.name, change, action.phrase, count, len(learnt) - count, left_out, waiting)


def learn_from_verdicts(catalog: Catalog, action: str) -> None:
    """Learns the action again, if it was taught, and all that was taught within it."""
    _learn_again(
        ExampleReader(catalog),
        lambda _, it: it.name == action or it.within in with_implied([action]),
    )


def learn_from_new_pictures(catalog: Catalog) -> None:
    """Learns again what was learnt from a smaller library, or without some of its verdicts."""

    def is_due(connection: Connection, action: TaughtAction) -> bool:
        within = broader_tag(connection, action.within, catalog.settings)
        size = len(taught.embedded_pictures(connection, within))
        judged = len(taught.judged_pictures(connection, action.name))
        return size > OUTGROWN * action.library_size or judged != action.judged

    _learn_again(ExampleReader(catalog), is_due)


def upgrade_actions(catalog: Catalog, report: Callable[[str], None], weights: Path | None) -> None:
    """Learns again what was learnt on other embeddings, from the examples' stored copies."""
    _learn_again(ExampleReader(catalog, report, weights), lambda _, it: not it.is_current)


def _learn_again(reader: ExampleReader, is_due: Callable[[Connection, TaughtAction], bool]) -> None:
    catalog, changed = reader.catalog, set()
    with catalog.read() as connection:
        names = list(taught.load_taught(connection))
    for name in names:
        while name not in changed:
            with catalog.read() as connection:
                action = taught.load_taught(connection).get(name)
                if not (action and (action.within in changed or is_due(connection, action))):
                    break
            if _learn(catalog, reader, action, action) is not None:
                changed.add(name)


def _learn(
    catalog: Catalog,
    reader: ExampleReader,
    action: TaughtAction,
    earlier: TaughtAction | None,
    added: Sequence[Example] = (),
) -> list[Example] | None:
    """Returns its earlier examples, or None if another process has changed it meanwhile."""
    with catalog.read() as connection:
        stored = taught.load_examples(connection, action.name)
    if earlier and not earlier.is_current:
        added = [*map(reader.analysed_again, stored), *added]
    examples = list({it.identity: it for it in (*stored, *added)}.values())
    phrase = _phrase_embedding(reader, action.phrase, earlier)
    with catalog.read() as connection:
        learnt = learn(connection, catalog.settings, action, phrase, examples)
    with catalog.write(durable=True) as connection:
        if taught.load_taught(connection).get(action.name) != earlier:
            return None
        taught.store_taught(connection, learnt.action, added)
        store_scores(connection, catalog.settings, learnt)
    return stored


def _phrase_embedding(reader: ExampleReader, phrase: str, earlier: TaughtAction | None) -> Floats:
    """A verdict need not load the text network."""
    if earlier and earlier.is_current and earlier.phrase == phrase:
        return Classifier.from_bytes(earlier.classifier).prior.phrase
    return embed_phrase(phrase, reader.weights, reader.report)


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
    pictures = unit(vectors(it.embedding for it in yes) - mean_embedding())
    if len(yes) >= ENOUGH_TO_TELL and coherence(pictures) < CHANCE_COHERENCE:
        raise UsageError(
            "These photos have too little in common to learn from. "
            "Choose ones in which the action is plain to see."
        )


def _as_phrase(name: str) -> str:
    return " ".join(name.replace("_", " ").split())


def own_name(rules: TagRules, text: str) -> str:
    name = plain_name(text).strip("_")
    return name if name in rules.taught else canonical_name(text).strip("_")


def free_name(rules: TagRules, text: str) -> str:
    name = own_name(rules, text)
    # Commas, bars and slashes mean something in filters, keywords and exported folders.
    plain = all(it in "_'" or unicodedata.category(it)[0] in "LMN" for it in name)
    if not (plain and 0 < len(name) <= LONGEST_NAME):
        raise UsageError(
            f"{text!r} will not do as a name: use up to {LONGEST_NAME} letters, digits and spaces."
        )
    # Names that were free before the vocabulary grew stay free.
    if name in rules.known - (set(list(vocabulary())[RESERVED_NAMES:]) - rules.taught):
        owner = "an action that you taught" if name in rules.taught else "a built-in action"
        raise UsageError(f"The name {name} is taken by {owner}. Choose another.")
    return name
