"""`scan` and `watch`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from tagger.cli.running import run_scan, run_watcher
from tagger.library.options import ScanOptions

_BY_DEFAULT = "By default, every folder scanned before."


def named_path(text: str) -> Path:
    """An unset shell variable must not mean the current folder, with all that is below it."""
    if not text:
        raise typer.BadParameter("a path is empty")
    return Path(text)


Folders = Annotated[
    list[Path] | None, typer.Argument(metavar="FOLDER", parser=named_path, help=_BY_DEFAULT)
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Worker processes. By default one a usable core."),
]
Excludes = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude",
        metavar="GLOB",
        help="Skip files and folders that match. Adds to those remembered for these folders.",
    ),
]
Unexcludes = Annotated[
    list[str] | None,
    typer.Option("--unexclude", metavar="GLOB", help="Remove one of the remembered excludes."),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME_OR_FOLDER", help="default, paper, or one you trained.")
]
Xmp = Annotated[bool | None, typer.Option("--xmp/--no-xmp", help="Keep XMP sidecars current.")]
Weights = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Take the pretrained networks from here, not the hub."),
]
Device = Annotated[
    str, typer.Option(metavar="NAME", help="Run the networks on cpu, cuda, coreml or directml.")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Analyse on the workers of this Dask scheduler."),
]


def _command(is_watching: bool, summary: str) -> Callable[..., None]:
    """Builds `scan` or `watch`, which take the same options."""
    argument = typer.Argument(
        metavar="FOLDER" if is_watching else "PATH", parser=named_path, help=_BY_DEFAULT
    )

    def command(
        paths: Annotated[list[Path] | None, argument] = None,
        xmp: Xmp = None,
        workers: Workers = None,
        excludes: Excludes = None,
        unexcludes: Unexcludes = None,
        model: Model = None,
        weights: Weights = None,
        device: Device = "cpu",
        cluster: Cluster = None,
    ) -> None:
        patterns = tuple(excludes or ()), tuple(unexcludes or ())
        options = ScanOptions(workers, *patterns, model, xmp, weights, device, cluster)
        (run_watcher if is_watching else run_scan)(paths or (), options)

    command.__doc__ = summary
    return command


scan = _command(is_watching=False, summary="Tag what is new or changed, then exit.")
watch = _command(is_watching=True, summary="Catch up, then tag each arrival until stopped.")
