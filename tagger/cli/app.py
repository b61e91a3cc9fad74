"""The `tagger` command: finds the subcommand, and turns failures into messages and exit codes."""

import gc
import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperGroup

from tagger.catalog.location import CATALOG_VARIABLE, catalog_path
from tagger.cli.printing import say
from tagger.errors import TaggerError, UsageError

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
DEBUG_VARIABLE = "TAGGER_DEBUG"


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
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            _drop_output()
            raise typer.Exit(0) from None
        except (TaggerError, OSError, MemoryError) as error:
            for line in _explained(error):
                say(line)
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def _explained(error: Exception) -> list[str]:
    if isinstance(error, OSError) and error.strerror:
        return [
            f"Error: {error.filename}: {error.strerror}"
            if error.filename
            else f"Error: {error.strerror}"
        ]
    return f"Error: {str(error) or 'out of memory'}".split("\n")


def _drop_output() -> None:
    """Python would flush again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
