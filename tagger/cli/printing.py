"""Putting users' text on a terminal without letting it act as markup or control codes."""

import os
import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

# Control codes, line and direction changes, and the stand-ins for bytes that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str | os.PathLike[str]) -> str:
    return _UNSAFE.sub(_escaped, os.fspath(text))


def _escaped(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code & 0xFF:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]


def for_terminal(line: str) -> bytes:
    """In the terminal's encoding, which may lack some letters."""
    return f"{line}\n".encode(sys.stdout.encoding, "backslashreplace")


def say(message: str) -> None:
    """One line for the user, on standard error."""
    print(safe(message), file=sys.stderr, flush=True)


def console(stderr: bool = False) -> "Console":
    """Prints text as it is. Style comes from `rich.text.Text` and `style=`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
