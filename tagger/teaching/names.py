"""Which action a name means to `teach`, and which names are free."""

import unicodedata

from tagger.actions.vocabulary import canonical_name, plain_name, vocabulary
from tagger.actions.wording import wording
from tagger.base.errors import UsageError
from tagger.catalog.tags.thresholds import TagRules

LONGEST_NAME = 60


def own_name(rules: TagRules, text: str) -> str:
    """A built-in action also goes by its phrase, and with articles, so that it gets no twin."""
    if (name := plain_name(text).strip("_")) in rules.taught:
        return name
    if (name := canonical_name(text).strip("_")) in rules.known:
        return name
    words = wording(text)
    twins = (it for it in vocabulary().values() if words in map(wording, (it.name, it.phrase)))
    return next((it.name for it in twins if it.name not in rules.taught), name)


def free_name(rules: TagRules, text: str) -> str:
    name = own_name(rules, text)
    # Commas, bars and slashes mean something in filters, keywords and exported folders.
    plain = all(it in "_'" or unicodedata.category(it)[0] in "LMN" for it in name)
    if not (plain and 0 < len(name) <= LONGEST_NAME):
        raise UsageError(
            f"{text!r} will not do as a name: use up to {LONGEST_NAME} letters, digits and spaces."
        )
    if name in rules.known:
        owner = "an action that you taught" if name in rules.taught else "a built-in action"
        raise UsageError(f"The name {name} is taken by {owner}. Choose another.")
    return name


def spare_name(name: str, taken: set[str]) -> str:
    """For verdicts that must leave a name, since it is about to mean something else."""
    names = (f"old_{name[: LONGEST_NAME - 10]}" + f"_{it}" * (it > 1) for it in range(1, 10**5))
    return next(it for it in names if it not in taken)
