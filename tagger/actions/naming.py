"""Which action a user's words name."""

import difflib
import re
import shlex
from collections.abc import Collection
from contextlib import suppress

from tagger.actions.vocabulary import canonical_name, vocabulary
from tagger.actions.wording import wording
from tagger.base.errors import TaggerError, UsageError

_UNSAID = re.compile(r"^(person|someone|somebody) |\b(playing|doing) (?!in |on |with )|\btheir ")
"""`soccer` and `people playing soccer` name `playing_soccer`. `dog` is no `playing_with_dog`."""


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


def actions_named(text: str, known: Collection[str]) -> list[str]:
    """The known actions whose name or phrase a search's words are, in any order."""
    words = _telling_words(text)
    phrases = {it.name: it.phrase for it in vocabulary().values()}
    # Only those that begin alike are read closely, since a plural may need the tokenizer.
    starts = [word[:3] for word in words]
    return [
        name
        for name in (sorted(known) if words else ())
        if any(
            all(it in said for it in starts) and _telling_words(said) == words
            for said in (name, phrases.get(name, name).lower())
        )
    ]


def _telling_words(text: str) -> frozenset[str]:
    return frozenset(_UNSAID.sub("", wording(text)).split())
