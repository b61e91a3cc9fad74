"""`python -m tagger.cli.rebuild_vision`, for maintainers. It needs the `train` extra."""

from pathlib import Path
from typing import Annotated

import typer

from tagger.cli.printing import say
from tagger.training.heads.rebuild import rebuild_vision


def main(
    data: Annotated[Path, typer.Argument(help="Holds everyday/, stanford40/ and extra/.")],
    out: Path,
    every: Annotated[int, typer.Option(min=1, help="Use every nth photo, for a trial.")] = 1,
) -> None:
    """Train the vision head, and write it with its int8 ranges and the basis of --like."""
    rebuild_vision(data, out, say, every)


if __name__ == "__main__":
    typer.run(main)
