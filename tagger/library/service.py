"""Having the system start a watcher at login: a systemd unit or a launchd agent."""

import os
import plistlib
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tagger.base.errors import TaggerError
from tagger.base.paths import SETTINGS_VARIABLE, expanded, settings_path
from tagger.catalog.storage.location import catalog_path

Manager = Literal["systemd", "launchd"]

_UNIT = "tagger.service"
_LABEL = "tagger.watch"
_MARK = "Written by tagger service"
_PASSED_ON = ("TAGGER_CACHE", "TAGGER_WEIGHTS", "HF_HOME")
_STOP_SECONDS = 30  # launchd kills after 20


@dataclass(frozen=True, slots=True)
class Service:
    path: Path
    text: str
    start: tuple[tuple[str, ...], ...]
    stop: tuple[str, ...]
    is_loaded: tuple[str, ...] = ()
    """A command that succeeds until the service has ended, where `stop` does not wait for that."""


def make_service(manager: Manager | None, watch_arguments: Sequence[str]) -> Service:
    """It uses this interpreter, catalog and settings, whatever the system's environment holds."""
    arguments = ["-P", "-m", "tagger", "--catalog", str(catalog_path()), "watch", *watch_arguments]
    if sys.platform == "win32" and not manager:
        windowless = Path(sys.executable).with_name("pythonw.exe")
        raise TaggerError(
            "Windows has neither systemd nor launchd. In Task Scheduler, run this at logon: "
            + subprocess.list2cmdline([windowless, *arguments])
        )
    manager = manager or ("launchd" if sys.platform == "darwin" else "systemd")
    paths = {name: Path(os.environ[name]) for name in _PASSED_ON if os.environ.get(name)}
    paths[SETTINGS_VARIABLE] = settings_path()
    environment = {name: str(expanded(path).absolute()) for name, path in paths.items()}
    return (_systemd if manager == "systemd" else _launchd)(
        [sys.executable, *arguments], environment
    )


def install(service: Service) -> None:
    if _is_installed(service):
        _stop(service)
    service.path.parent.mkdir(parents=True, exist_ok=True)
    service.path.write_text(service.text, encoding="utf-8")
    for command in service.start:
        if complaint := _run(command):
            raise TaggerError(
                f"{service.path} was written, but `{' '.join(command)}` failed: {complaint}"
            )


def remove(service: Service) -> None:
    if not _is_installed(service):
        raise TaggerError(f"{service.path}: no service is installed")
    _stop(service)
    service.path.unlink()


def _stop(service: Service) -> None:
    _run(service.stop)  # which fails if it was not running
    deadline = time.monotonic() + _STOP_SECONDS
    while service.is_loaded and not _run(service.is_loaded):
        if time.monotonic() > deadline:
            raise TaggerError(f"`{' '.join(service.stop)}` did not stop the service")
        time.sleep(0.2)


def _is_installed(service: Service) -> bool:
    if service.path.exists() and _MARK.encode() not in service.path.read_bytes():
        raise TaggerError(f"{service.path}: tagger did not write this file, so it was left alone")
    return service.path.exists()


def _run(command: Sequence[str]) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        return error.strerror
    return (done.stderr.strip() or f"exit code {done.returncode}") if done.returncode else None


def _systemd(command: Sequence[str], environment: Mapping[str, str]) -> Service:
    settings = (f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items())
    words = (_quoted(command[0]), *(_quoted(word).replace("$", "$$") for word in command[1:]))
    lines = (
        f"# {_MARK}",
        "[Unit]",
        "Description=Tag new photos and videos",
        "",
        "[Service]",
        f"ExecStart={' '.join(words)}",
        *settings,
        "Restart=on-failure",
        "RestartSec=60",
        "KillMode=mixed",
        "OOMPolicy=continue",
        "",
        "[Install]",
        "WantedBy=default.target",
    )
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    control = ("systemctl", "--user")
    return Service(
        config / "systemd" / "user" / _UNIT,
        "\n".join(lines) + "\n",
        ((*control, "daemon-reload"), (*control, "enable", _UNIT), (*control, "restart", _UNIT)),
        (*control, "disable", "--now", _UNIT),
    )


def _quoted(word: str) -> str:
    """As systemd reads it: bytes outside plain ASCII are escaped, and % is doubled."""
    plain = set(range(0x20, 0x7F)) - set(b'"\\')
    letters = (chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f'"{"".join(letters)}"'.replace("%", "%%")


def _launchd(command: Sequence[str], environment: Mapping[str, str]) -> Service:
    library = Path.home() / "Library"
    path = library / "LaunchAgents" / f"{_LABEL}.plist"
    agent = {
        "Comment": _MARK,
        "Label": _LABEL,
        "ProgramArguments": command,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 60,
        "LowPriorityIO": True,
        "StandardErrorPath": str(library / "Logs" / "tagger.log"),
    }
    try:
        text = plistlib.dumps(agent).decode()
    except ValueError as error:
        raise TaggerError(f"launchd cannot be given one of these paths: {error}") from error
    # Not `load` and `unload`, which exit with 0 when they fail.
    domain = f"gui/{getattr(os, 'getuid', int)()}"  # Windows, which may print it, has no user ids
    target = f"{domain}/{_LABEL}"
    start = (("launchctl", "enable", target), ("launchctl", "bootstrap", domain, str(path)))
    stop, is_loaded = ("launchctl", "bootout", target), ("launchctl", "print", target)
    return Service(path, text, start, stop, is_loaded)
