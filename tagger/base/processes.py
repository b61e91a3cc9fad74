"""Starts another Python process, to talk to through pipes."""

import subprocess
import sys
from collections.abc import Mapping


def start_module(module: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
    """A fresh interpreter: `multiprocessing` would make it import the caller's main module too."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # decoders chatter there
        env=env,
        # Ctrl-C is for the main process alone, which then ends its workers.
        process_group=None if sys.platform == "win32" else 0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
