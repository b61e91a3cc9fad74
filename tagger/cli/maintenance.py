"""`tagger forget` and `tagger backup`."""

from pathlib import Path
from typing import Annotated

import typer

from tagger.base.errors import TaggerError
from tagger.base.paths import expanded
from tagger.catalog.database import open_catalog
from tagger.catalog.files import forget as forgetting
from tagger.catalog.storage.backup import back_up
from tagger.catalog.storage.location import catalog_path
from tagger.cli.printing import plural, say
from tagger.cli.scan import named_path
from tagger.web.thumbnails import remove_thumbnails


def forget(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", parser=named_path)],
    purge: Annotated[
        bool,
        typer.Option("--purge", help="Leave no trace: drop verdicts and taught examples too."),
    ] = False,
) -> None:
    """Drop files or folders from the catalog. The files themselves are never touched."""
    with open_catalog() as catalog:
        try:
            forgotten = forgetting.forget(catalog, paths, purge)
            _report(forgotten)
            remove_thumbnails(forgotten.purged)
            for action in forgotten.to_relearn:
                from tagger.teaching.relearning import learn_from_verdicts  # loads NumPy

                learn_from_verdicts(catalog, action)
        finally:
            # This also finishes an earlier purge that was interrupted.
            if purge and forgetting.erase_purged(catalog):
                say("Erased what was purged from the catalog's file.")


def _report(forgotten: forgetting.Forgotten) -> None:
    if forgotten.files or not forgotten.purged:
        say(f"Forgot {plural(forgotten.files, 'file')}.")
    if forgotten.verdicts_kept:
        say(f"Kept {plural(forgotten.verdicts_kept, 'verdict')} on their pictures.")
    if forgotten.verdicts_dropped:
        say(f"Dropped {plural(forgotten.verdicts_dropped, 'verdict')}.")
    if forgotten.examples_dropped:
        say(f"Dropped {plural(forgotten.examples_dropped, 'taught example')}.")
    for path in forgotten.returning:
        say(f"{path} is inside a scanned folder. Exclude it, or the next scan will add it again.")


def backup(file: Annotated[Path, typer.Argument(metavar="FILE", parser=named_path)]) -> None:
    """Write a checked copy of the catalog, also while a watcher runs."""
    if not (source := catalog_path()).exists():
        raise TaggerError(f"{source}: there is no catalog to back up yet")
    back_up(source, expanded(file))
    say(f"Backed up the catalog to {file}")
