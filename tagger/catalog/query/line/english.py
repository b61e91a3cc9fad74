"""Which words are ordinary English, as `turkey` is and `Lisbon` is not, and which are glue."""
# ruff: noqa: SIM905

import gzip
from functools import cache, lru_cache

from tagger.actions.vocabulary import vocabulary
from tagger.base.paths import MODELS

GLUE = frozenset(
    """a all an and any anything are around at both but by called during either everything files
    find folder for from give i in is just list me my named near of on only our please search show
    showing shows some stuff taken that the to together was we were where which while who
    with""".split()
)
"""Words that say nothing of a picture at either end of a phrase."""


@lru_cache(1024)
def is_english(word: str) -> bool:
    """Of a bare word. Names count only where they are also written in lower case."""
    return f"\n{word}\n" in _listed() or word in action_words()


def singulars(word: str) -> list[str]:
    """The word, and what it may be the plural of."""
    endings = ("ies", "y"), ("es", ""), ("s", "")
    cut = (word.removesuffix(old) + new for old, new in endings if word.endswith(old))
    return [word, *(it for it in cut if len(it) > 2 and is_english(it) and word[-2:] != "ss")]


def english_among(words: list[str]) -> list[str]:
    known = set(_listed().split())
    return [it for it in words if it in known]


@cache
def action_words() -> frozenset[str]:
    named = (f"{it.name.replace('_', ' ')} {it.phrase.lower()}" for it in vocabulary().values())
    return frozenset(" ".join(named).split())


@cache
def _listed() -> str:
    """One text, since searching it for a few words is quicker than making a set."""
    return "\n" + gzip.decompress((MODELS / "words" / "english.txt.gz").read_bytes()).decode()
