"""One wording for a phrase, so that `horse`, `Horses` and `a horse` find the same."""

import re
import unicodedata
from functools import cache

ARTICLES = frozenset({"a", "an", "the", "some"})
_COUNTS = frozenset({"two", "three", "four", "five", "six", "2", "3", "4", "5", "6", "many", "of"})
"""After these a plural means what it says, as in `two dogs` and `a group of children`."""
_IRREGULAR = {
    "children": "child",
    "people": "person",
    "men": "man",
    "women": "woman",
    "geese": "goose",
    "mice": "mouse",
    "feet": "foot",
    "leaves": "leaf",
    "skis": "ski",
    "skies": "sky",
    "buses": "bus",
}
_ONLY_PLURAL = frozenset(
    """alps arts athletics billiards binoculars claus clothes darts glasses goggles gymnastics jeans
    lens news pants rapids scissors shorts stairs sunglasses this trousers trunks woods""".split()  # noqa: SIM905
)
"""These are not the plurals of their singulars."""
_ENDINGS = (
    ("ies$", "y"),
    ("ves$", "f"),
    ("ves$", "fe"),
    ("(?<=[sxzho])es$", ""),
    ("(?<=[aiuc])s$", "s"),
)


def words_of(text: str) -> list[str]:
    """In lower case, without punctuation."""
    text = re.sub(r"['\u2019]", "", unicodedata.normalize("NFC", text.lower()))
    return "".join(it if unicodedata.category(it)[0] in "LMN" else " " for it in text).split()


def wording(text: str) -> str:
    """Without articles, and in the singular."""
    words = words_of(text)
    words = [it for it in words if it not in ARTICLES] or words
    counted = next((place for place, it in enumerate(words) if it in _COUNTS), len(words))
    return " ".join([*map(singular, words[:counted]), *words[counted:]])


@cache
def singular(word: str) -> str:
    """Where the ending leaves a choice, the tokenizer stands in for a dictionary: it spells a real
    word in fewer pieces than a false one, such as `beache`, `cooky` or `christma`."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word in _ONLY_PLURAL or not re.fullmatch(r"[a-z]{2,}[^s]s", word):
        return word
    forms = [word[:-1], *(re.sub(*it, word) for it in _ENDINGS if re.search(it[0], word))]
    if len(forms) == 1:
        return forms[0]
    from tagger.vision.text import count_pieces  # Most words can do without loading it.

    return min(forms, key=count_pieces)
