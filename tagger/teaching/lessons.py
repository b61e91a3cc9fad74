"""Teaching an action, sharpening it with verdicts, and taking it back."""

import shlex
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from tagger.actions.vocabulary import canonical_name, with_implied
from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.tags import taught
from tagger.catalog.tags.taught import TaughtAction
from tagger.catalog.tags.thresholds import load_rules
from tagger.teaching.arrivals import parent_of
from tagger.teaching.examples import ExampleReader, Gathered, list_examples
from tagger.teaching.learning import are_unrelated
from tagger.teaching.study import NoExamplesError, publish, study
from tagger.vision.version import VISION_VERSION

FEWEST_EXAMPLES = 5
LONGEST_NAME = 60
OUTGROWN = 1.5


@dataclass(frozen=True, slots=True)
class Lesson:
    action: str
    examples: int
    counter_examples: int
    left_out: tuple[str, ...]
    """For each file of no use, its name and why."""


def teach(
    catalog: Catalog,
    name: str,
    examples: Iterable[Path | int],
    counter_examples: Iterable[Path | int] = (),
    within: str | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Lesson:
    """Learns an action from photos, folders or file ids, and tags the whole library with it."""
    with catalog.read() as connection:
        name = _free_name(catalog, connection, name)
        within = load_rules(connection, catalog.settings).resolve(within) if within else None
    shown, not_shown = list_examples(examples), list_examples(counter_examples)
    reader = ExampleReader(catalog, report)
    yes, no = reader.gather(shown, positive=True), reader.gather(not_shown, positive=False)
    _check(yes, no)

    with catalog.read() as connection:
        learnt = study(connection, catalog.settings, name, within, yes.examples + no.examples)
    with catalog.write(durable=True) as connection:
        _free_name(catalog, connection, name)
        taught.add_taught(connection, learnt.action)
        taught.store_examples(connection, name, yes.examples + no.examples)
        publish(connection, catalog.settings, learnt)
    return Lesson(name, len(yes.examples), len(no.examples), yes.left_out + no.left_out)


def unteach(catalog: Catalog, name: str) -> int:
    """Returns on how many pictures it has verdicts, which count again if it is taught again."""
    with catalog.write() as connection:
        name = load_rules(connection, catalog.settings).resolve(name)
        actions = taught.load_taught(connection)
        if name not in actions:
            raise UsageError(f"{name} was not taught. The settings file can switch it off.")
        if kinds := [it.name for it in actions.values() if it.within == name]:
            raise UsageError(f"{kinds[0]} was taught within {name}, so undo that first.")
        return taught.remove_taught(connection, name)


def sharpen(catalog: Catalog, action: str) -> None:
    """After verdicts on an action, learns it again, and all that was taught within it."""
    _learn_again(catalog, lambda it: it.name == action or it.within in with_implied([action]))


def keep_current(catalog: Catalog) -> None:
    """Learns again what was learnt by an earlier vision, or from a far smaller library."""

    def is_stale(action: TaughtAction) -> bool:
        with catalog.read() as connection:
            within = parent_of(connection, action.within, catalog.settings)
            size = len(taught.candidates(connection, VISION_VERSION, within))
        return action.vision != VISION_VERSION or size > OUTGROWN * action.library_size

    _learn_again(catalog, is_stale)


def _learn_again(catalog: Catalog, is_due: Callable[[TaughtAction], bool]) -> None:
    with catalog.read() as connection:
        actions = taught.load_taught(connection)
    reader, changed = ExampleReader(catalog), set()
    for action in actions.values():
        if action.within in changed or is_due(action):
            while not _relearn(catalog, action.name, reader):
                pass
            changed.add(action.name)


def _relearn(catalog: Catalog, name: str, reader: ExampleReader) -> bool:
    """False if another process changed the action meanwhile."""
    with catalog.read() as connection:
        if not (action := taught.load_taught(connection).get(name)):
            return True
        examples = [reader.renewed(it) for it in taught.load_examples(connection, name)]
        try:
            learnt = study(connection, catalog.settings, name, action.within, examples)
        except NoExamplesError:
            return True
    with catalog.write() as connection:
        if taught.load_taught(connection).get(name) != action:
            return False
        taught.update_taught(connection, learnt.action)
        if action.vision != VISION_VERSION:
            taught.store_examples(connection, name, examples)
        publish(connection, catalog.settings, learnt)
    return True


def _check(yes: Gathered, no: Gathered) -> None:
    if len(yes.examples) < FEWEST_EXAMPLES:
        need = f"Teaching needs at least {FEWEST_EXAMPLES} different photos of people"
        raise UsageError("\n".join([f"{need}, and got {len(yes.examples)}.", *yes.left_out]))
    counters = {it.identity for it in no.examples}
    if both := [it.name for it in yes.examples if it.identity in counters]:
        raise UsageError(f"{both[0]}: this photo is both an example and a counter-example")
    if are_unrelated([it.scene for it in yes.examples]):
        raise UsageError(
            "These photos have too little in common to learn from. "
            "Choose ones in which the action is plain to see."
        )


def _free_name(catalog: Catalog, connection: Connection, text: str) -> str:
    name = canonical_name(text).strip("_")
    # Commas, bars and slashes mean something in filters, keywords and exported folders.
    plain = all(it in "_'" or unicodedata.category(it)[0] in "LMN" for it in name)
    if not (plain and 0 < len(name) <= LONGEST_NAME):
        raise UsageError(
            f"{text!r} will not do as a name: use up to {LONGEST_NAME} letters, digits and spaces."
        )
    rules = load_rules(connection, catalog.settings)
    if name in rules.taught:
        raise UsageError(
            f"The name {name} is taken: it has been taught already. Confirm or reject photos to "
            f"sharpen it, or start afresh after `tagger teach {shlex.quote(name)} --undo`."
        )
    if name in rules.known:
        raise UsageError(f"The name {name} is taken by a built-in action. Choose another.")
    return name
