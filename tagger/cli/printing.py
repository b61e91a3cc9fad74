"""Putting users' text on a terminal without letting it act as markup or control codes."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

LOG_SECONDS = 10.0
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


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[float], None]]:
    """Takes the share that is done. Where there is no terminal, says it now and then."""
    if sys.stderr.isatty():
        from rich.progress import Progress

        with Progress(console=console(stderr=True), transient=True) as bar:
            task = bar.add_task(doing, total=1)
            yield lambda share: bar.update(task, completed=share)
        return
    said_at = time.monotonic()

    def log(share: float) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > LOG_SECONDS:
            said_at = time.monotonic()
            say(f"{doing}: {share:.0%}")

    yield log


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
