"""The built-in actions."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from tagger.base.paths import MODELS

ACTIONS_FILE = MODELS / "actions.tsv"
FITTED_FILE = MODELS / "words" / "fitted.safetensors"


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


def with_implied(actions: Iterable[str]) -> frozenset[str]:
    named = frozenset(actions)
    implied = (vocabulary()[name].implies for name in named if name in vocabulary())
    return named | {name for name in implied if name}


def go_together(one: str, other: str) -> bool:
    """Whether one person can do both at once. All other actions are rivals."""
    for first, second in ((one, other), (other, one)):
        companions = vocabulary()[first].goes_with if first in vocabulary() else ()
        if second in companions or second in with_implied([first]):
            return True
    return False
