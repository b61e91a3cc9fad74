"""A typed line as words, commas and phrases in quotes."""

import re
from typing import NamedTuple

from tagger.base.spelling import bare

_TOKEN = re.compile(
    r"""["“„«](?P<quoted>[^"“”„«»]*)(?:["”“»]|$)
    | (?<!\S)['\u2018](?P<single>[^'\u2019]+)['\u2019](?![^\s,])
    | (?<!\S)-(?=[^\W\d]|["“])
    | [,;&|]
    | [^\s,;&|"“”„«»]+""",
    re.VERBOSE,
)
_SIGNS = {";": ",", "&": "and", "+": "and", "|": "or", "/": "or"}
_DASHES = str.maketrans("\u2013\u2014", "--")


class Token(NamedTuple):
    text: str
    key: str
    """In lower case, without accents or the punctuation around it. A quoted phrase has `"`."""
    start: int
    end: int

    @property
    def is_quoted(self) -> bool:
        return self.key == '"'


def tokens_of(line: str) -> list[Token]:
    found = []
    for match in _TOKEN.finditer(line):
        if (quoted := match["quoted"] or match["single"]) or match["quoted"] is not None:
            text, key = (quoted or "").strip(), '"'
        elif match[0] == "-" and line[match.end() : match.end() + 1].strip():
            text, key = "-", "without"
        else:
            text = match[0].strip("()[]{}!?.:#")
            key = _SIGNS.get(text) or bare(text).translate(_DASHES)
        if text:
            found.append(Token(text, key, *match.span()))
    return found
