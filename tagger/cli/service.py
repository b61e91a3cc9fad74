"""`service`."""

from typing import Annotated, Literal

import typer

from tagger.base.errors import TaggerError, UsageError
from tagger.base.paths import expanded
from tagger.cli.printing import say
from tagger.cli.scan import Excludes, Folders, Workers, Xmp
from tagger.library import service as services


def service(
    folders: Folders = None,
    install: Annotated[
        bool, typer.Option("--install", help="Install and start it, instead of printing it.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Stop and remove it.")] = False,
    manager: Annotated[
        Literal["systemd", "launchd"] | None, typer.Option(help="By default, this system's.")
    ] = None,
    xmp: Xmp = None,
    workers: Workers = None,
    excludes: Excludes = None,
) -> None:
    """Print or install a systemd or launchd unit that runs `watch` from login."""
    if install and remove:
        raise UsageError("give --install or --remove, not both")
    if absent := next((it for it in folders or () if not expanded(it).is_dir()), None):
        raise TaggerError(f"{absent}: there is no such folder")
    arguments = [str(expanded(folder).absolute()) for folder in folders or ()]
    arguments += [] if xmp is None else ["--xmp" if xmp else "--no-xmp"]
    arguments += [f"--workers={workers}"] if workers else []
    arguments += [f"--exclude={pattern}" for pattern in excludes or ()]
    unit = services.make_service(manager, arguments)
    if install:
        services.install(unit)
        say(f"Installed {unit.path}. `tagger status` shows whether the watcher runs.")
    elif remove:
        services.remove(unit)
        say(f"Removed {unit.path}")
    else:
        print(unit.text, end="")
        say(f"With --install, this is written to {unit.path} and started.")
