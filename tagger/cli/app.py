"""The commands of `tagger`, and the options that come before them."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from tagger.catalog.storage.location import CATALOG_VARIABLE, catalog_path
from tagger.cli.failures import failures_explained
from tagger.cli.text_arguments import check_text_of

# Each is imported when it is asked for, so that no command waits for another's libraries.
# The list in `tagger --help` imports none, and shows these summaries.
COMMANDS = {
    "scan": ("tagger.cli.scan:scan", "Tag the photos and videos in folders."),
    "watch": ("tagger.cli.scan:watch", "Scan, then keep tagging files as they arrive."),
    "query": ("tagger.cli.query:query", "List the files that match."),
    "show": ("tagger.cli.show:show", "Show who does what in one file."),
    "browse": ("tagger.cli.browse:browse", "Open the library in your web browser."),
    "export": ("tagger.cli.export:app", "Take the tags to other apps and other people."),
    "confirm": ("tagger.cli.verdicts:confirm", "Say that files show an action."),
    "reject": ("tagger.cli.verdicts:reject", "Say that files do not show an action."),
    "teach": ("tagger.cli.teach:teach", "Teach a new action from words or photos."),
    "actions": ("tagger.cli.actions:actions", "List the actions, and how many files show each."),
    "status": ("tagger.cli.status:status", "Show folders, counts and files that failed."),
    "forget": ("tagger.cli.maintenance:forget", "Drop files or folders from the catalog."),
    "backup": ("tagger.cli.maintenance:backup", "Write a copy of the catalog."),
    "service": ("tagger.cli.service:service", "Run the watcher at every login."),
    "train": ("tagger.cli.training:train", "Train an action model."),
    "evaluate": ("tagger.cli.training:evaluate", "Measure a model on labelled photos."),
}


@cache
def _load(name: str) -> Any:
    module, attribute = COMMANDS[name][0].split(":")
    command = getattr(import_module(module), attribute)
    holder = typer.Typer(add_completion=False)
    if isinstance(command, typer.Typer):
        holder.add_typer(command, name=name)
    else:
        holder.command(name)(command)
    check_text_of(loaded := typer.main.get_group(holder).commands[name])
    return loaded


class _Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = {name: TyperCommand(name, help=it[1]) for name, it in COMMANDS.items()}
        self._is_listing = False

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self._is_listing = True
        try:
            super().format_help(ctx, formatter)
        finally:
            self._is_listing = False

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        summary = self.commands.get(cmd_name)
        return _load(cmd_name) if summary and not self._is_listing else summary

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
