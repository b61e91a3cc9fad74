"""Refusing words that are not UTF-8, which no catalog, sidecar or network can take."""

import os
import re
from typing import Any

from tagger.base.errors import UsageError

_PATH_METAVAR = re.compile("FILE|FOLDER|PATH|GLOB|LIST|OUT|DATASET")


def check_text_of(command: Any) -> None:
    """Makes the command, or each of a group's, check its arguments. A path may hold any bytes."""
    for inner in getattr(command, "commands", {}).values():
        check_text_of(inner)
    if not (run := command.callback):
        return

    def checked(**values: Any) -> Any:
        for parameter in command.params:
            if not _PATH_METAVAR.search(parameter.metavar or ""):
                _check(parameter, values.get(parameter.name))
        return run(**values)

    command.callback = checked


def _check(parameter: Any, value: object) -> None:
    for text in value if isinstance(value, list | tuple) else [value]:
        if isinstance(text, str) and re.search("[\udc80-\udcff]", text):
            name = parameter.opts[0] if parameter.opts[0].startswith("-") else parameter.name
            shown = os.fsencode(text).decode(errors="backslashreplace")
            raise UsageError(f"{name}: '{shown}' is not UTF-8. Check your terminal's encoding")
