"""Messages that were written for the command line, as the page says them."""

import re

from tagger.catalog.query.filters import FILTERS

_LABELS = {it.flag: f"“{it.label or it.parameter.capitalize()}”" for it in FILTERS.values()}
# A later sentence that quotes a command. A full stop inside the quote does not end it.
_COMMAND_ADVICE = re.compile(r"(?<=\.) [^.`\n]*`tagger [^`]*`(?:[^.`\n]|`[^`]*`)*\.?")
_FLAG = re.compile(r"(?<![\w'/])--[a-z-]+")
# Neither part of a path, nor a file's name, nor quoted from the user.
_ACTION_NAME = re.compile(r"(?<!\S)[^\W_]+(?:_[^\W_]+)+(?=[.,?]?(?:\s|$))")


def without_commands(message: str) -> str:
    """Options become the labels of their fields, and advice to run a command is left out."""
    return _FLAG.sub(lambda it: _LABELS.get(it[0], it[0]), _COMMAND_ADVICE.sub("", message))


def explanation(error: Exception) -> str:
    return _ACTION_NAME.sub(lambda it: it[0].replace("_", " "), without_commands(str(error)))
