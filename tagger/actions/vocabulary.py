"""The built-in actions, and the ways people spell them."""

import csv
import difflib
import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from tagger.base.errors import TaggerError, UsageError
from tagger.base.paths import MODELS

ACTIONS_FILE = MODELS / "actions.tsv"
RIVALS_FILE = MODELS / "words" / "rivals.tsv"


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    implies: str | None
    willow: str | None
    stanford40: str | None
    meaning: str
    phrase: str
    """What follows "a person" in a caption of it."""
    goes_with: frozenset[str]
    """Actions that people do at the same time. One of the two naming the other is enough."""


@cache
def vocabulary() -> dict[str, Action]:
    with ACTIONS_FILE.open(encoding="utf-8", newline="") as table:
        return {
            row["action"]: Action(
                row["action"],
                row["implies"] or None,
                row["willow"] or None,
                row["stanford40"] or None,
                row["meaning"],
                row["phrase"],
                frozenset(row["goes_with"].split()),
            )
            for row in csv.DictReader(table, delimiter="\t")
        }


def plain_name(text: str) -> str:
    """`Riding Horse` and `riding-horse` as `riding_horse`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", text.strip().casefold()))


@cache
def _benchmark_names() -> dict[str, str]:
    return {
        plain_name(alias): action.name
        for action in vocabulary().values()
        for alias in (action.willow, action.stanford40)
        if alias
    }


def canonical_name(text: str) -> str:
    """Our spelling of any action's name, known or not."""
    name = plain_name(text)
    return _benchmark_names().get(name, name)


def resolve_action(text: str, known: Collection[str]) -> str:
    """The known action that the user means."""
    name = canonical_name(text)
    if name in known:
        return name
    words = difflib.get_close_matches(
        name, {word for it in known for word in it.split("_")}, 1, 0.85
    )
    # The table's order puts the trained actions first.
    ordered = dict.fromkeys([*(it for it in vocabulary() if it in known), *sorted(known)])
    with_word = [it for it in ordered if words and words[0] in it.split("_")][:3]
    nearest = (
        with_word
        or difflib.get_close_matches(name, list(known), n=3, cutoff=0.85)
        or _by_meaning(name, known)
    )
    if nearest:
        raise UsageError(f"There is no action {text!r}. Did you mean {' or '.join(nearest)}?")
    search = f"tagger query {shlex.quote(name.replace('_', ' '))}"
    raise UsageError(
        f"There is no action {text!r}. `tagger actions` lists them, and `{search}` searches for it."
    )


def _by_meaning(name: str, known: Collection[str]) -> list[str]:
    """Before the first scan, by spelling: a hint is not worth a download."""
    from tagger.actions.phrases import nearest_action  # NumPy, which a right name can do without
    from tagger.vision.prepare import text_network

    with suppress(TaggerError, OSError):
        if text_network().is_ready:
            return list(filter(None, [nearest_action(name, known)]))
    return difflib.get_close_matches(name, list(known), n=3, cutoff=0.7)


def with_implied(actions: Iterable[str]) -> frozenset[str]:
    named = frozenset(actions)
    implied = (vocabulary()[name].implies for name in named if name in vocabulary())
    return named | {name for name in implied if name}
