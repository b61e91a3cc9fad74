"""Failures that users are told about in plain words."""

import shlex
import sys

_PROGRAM_FAULT = "a fault in tagger or one of its libraries"


class TaggerError(Exception):
    """The job cannot be done. The message names the file and the cause."""


class UsageError(TaggerError):
    """What the user asked for makes no sense, such as an unknown action or a malformed date."""


def program_fault(error: BaseException) -> str:
    """The reason to give for a file when the program is to blame."""
    return f"{_PROGRAM_FAULT} ({type(error).__name__}: {error})"


def is_program_fault(reason: str | None) -> bool:
    return _PROGRAM_FAULT in (reason or "")


def install_command(*packages: str) -> str:
    """What to type, in any folder, to add an extra's packages to the Python that runs tagger."""
    words = [sys.executable, "-m", "pip", "install", "--upgrade", *packages]
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if " " in word else word for word in words)
    return shlex.join(words)
