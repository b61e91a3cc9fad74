"""Comparing words as people type them: in any case, without accents, and with slips."""

import re
import unicodedata
from string import ascii_lowercase

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
"""Scripts that put no space between words, or none before a word's endings: Thai and Lao, Burmese,
Khmer, Japanese, Chinese and Korean."""

_ACCENTS = re.compile("[\u0300-\u036f]")
_UNMARKED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"}
)


def bare(text: str) -> str:
    """`Zürich` as `zurich`."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", apart)).translate(_UNMARKED)


def bare_words(text: str) -> list[str]:
    """The runs of letters and of digits: `DSC_0412a` has three."""
    return re.findall(r"[^\W\d_]+|\d+", bare(text))


def one_slip_from(word: str) -> list[str]:
    """With two letters swapped, one added, one dropped or one changed: the likelier first."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    spellings = [
        *(head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1),
        *(head + letter + tail for head, tail in cuts for letter in ascii_lowercase),
        *(head + tail[1:] for head, tail in cuts),
        *(head + letter + tail[1:] for head, tail in cuts for letter in ascii_lowercase),
    ]
    return [it for it in dict.fromkeys(spellings) if it != word]
