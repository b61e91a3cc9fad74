"""Where `tagger` starts."""

import gc
import os
import sys
from pathlib import Path

from tagger.cli.failures import failures_explained
from tagger.cli.printing import say

DEBUG_VARIABLE = "TAGGER_DEBUG"


def main() -> None:
    gc.set_threshold(50_000)  # imports and walks make many objects, and next to no garbage
    words = sys.argv[1:]
    if sys.platform == "win32":
        from tagger.cli import windows

        windows.prepare_streams()
        words = list(windows.expand_wildcards(words))
    try:
        _run(words)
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
    """A scan without options has nothing to parse, and Typer takes longer to load than a rescan."""
    if words[:1] == ["scan"] and all(word and word[0] != "-" for word in words):
        from tagger.cli.running import run_scan
        from tagger.library.options import ScanOptions

        with failures_explained():
            run_scan(list(map(Path, words[1:])), ScanOptions())
    else:
        from tagger.cli.app import app

        app(words, prog_name="tagger")
