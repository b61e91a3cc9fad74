"""Where `tagger` starts: its commands, and the options that come before them."""

import gc
import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperGroup

from tagger.catalog.storage.location import CATALOG_VARIABLE, catalog_path
from tagger.cli.failures import failures_explained
from tagger.cli.printing import say

DEBUG_VARIABLE = "TAGGER_DEBUG"

# Each is imported when it is asked for, so that no command waits for another's libraries.
COMMANDS = {
    "scan": "tagger.cli.scan:scan",
    "watch": "tagger.cli.scan:watch",
    "query": "tagger.cli.query:query",
    "show": "tagger.cli.show:show",
    "browse": "tagger.cli.browse:browse",
    "export": "tagger.cli.export:app",
    "confirm": "tagger.cli.verdicts:confirm",
    "reject": "tagger.cli.verdicts:reject",
    "teach": "tagger.cli.teach:teach",
    "actions": "tagger.cli.actions:actions",
    "status": "tagger.cli.status:status",
    "forget": "tagger.cli.status:forget",
    "backup": "tagger.cli.status:backup",
    "service": "tagger.cli.service:service",
    "train": "tagger.cli.training:train",
    "evaluate": "tagger.cli.training:evaluate",
}


@cache
def _load(name: str) -> Any:
    module, attribute = COMMANDS[name].split(":")
    command = getattr(import_module(module), attribute)
    holder = typer.Typer(add_completion=False)
    if isinstance(command, typer.Typer):
        holder.add_typer(command, name=name)
    else:
        holder.command(name)(command)
    return typer.main.get_group(holder).commands[name]


class _Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Names alone, for the list in the help and for suggestions after a typo.
        self.commands = cast(Any, dict.fromkeys(COMMANDS))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: Any) -> Any:
        with failures_explained():
            return super().invoke(ctx)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tagger {version('action-tagger')}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _tagger(
    catalog: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=f"The catalog. By default ${CATALOG_VARIABLE}, else one in your data folder.",
        ),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Records who is doing what in your photos and videos."""
    if catalog:
        os.environ[CATALOG_VARIABLE] = str(catalog_path(catalog))


def main() -> None:
    gc.set_threshold(50_000)  # imports and walks make many objects, and next to no garbage
    try:
        app(prog_name="tagger")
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
