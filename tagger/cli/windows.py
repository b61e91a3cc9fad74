"""Gives commands the streams and arguments on Windows that they would get on other systems."""

import errno
import glob
import io
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import platformdirs

from tagger.base.paths import expanded

_TAKE_PATTERNS = ("--exclude", "--unexclude")


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:  # how Windows says that the reader has gone
                raise BrokenPipeError from error
            raise


def prepare_streams() -> None:
    """`pythonw.exe` has no streams, so results are dropped and messages go to a log file."""
    if sys.stdout is None:
        sys.stdout = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    elif not sys.stdout.isatty():
        pipe = io.BufferedWriter(_Pipe(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(pipe, "utf-8", "backslashreplace")
    if sys.stderr is None:
        log = platformdirs.user_log_path("tagger", ensure_exists=True) / "tagger.log"
        sys.stderr = log.open("a", encoding="utf-8", errors="backslashreplace")


def expand_wildcards(words: Sequence[str]) -> Iterator[str]:
    """Windows' shells leave `*` and `?` to the program.

    Typer's own expansion would turn the pattern of `--exclude` into file names, and would take
    `IMG[1].jpg` for `IMG1.jpg`.
    """
    for before, word in zip(("", *words), words, strict=False):
        if before in _TAKE_PATTERNS or not {"*", "?"} & set(word):
            yield word
        else:
            pattern = str(expanded(word)).replace("[", "[[]")
            yield from sorted(glob.glob(pattern, recursive=True)) or [word]  # noqa: PTH207
