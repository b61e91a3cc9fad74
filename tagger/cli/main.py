"""Where the `tagger` command starts."""

import gc
import os
import sys
from pathlib import Path

from tagger.cli.failures import failures_explained
from tagger.cli.printing import say

DEBUG_VARIABLE = "TAGGER_DEBUG"


def main() -> None:
    gc.set_threshold(50_000)  # imports and walks make many objects, and next to no garbage
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            raise
        say(f"Error: {type(error).__name__}: {error}")
        say(f"This is a fault in tagger. Run again with {DEBUG_VARIABLE}=1 for details to report.")
        sys.exit(1)
    finally:
        gc.freeze()  # or Python's last collection takes a quarter of a query's time


def _run(words: list[str]) -> None:
    if words[:1] == ["scan"] and all(map(_is_path, words[1:])):
        # There is nothing to parse, and loading Typer takes a fifth of a rescan's time.
        from tagger.cli.running import run_scan
        from tagger.library.options import ScanOptions

        with failures_explained():
            run_scan([Path(word) for word in words[1:]], ScanOptions())
    else:
        from tagger.cli.app import app

        app(prog_name="tagger")


def _is_path(word: str) -> bool:
    return not word.startswith("-") and os.path.lexists(word)
