"""Pressing Ctrl-C for another process, on any system."""

import signal
import subprocess
import sys

OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""The `creationflags` of a process that `press_ctrl_c` can reach."""

# Windows sends Ctrl-C to a whole console, and only for a process that is attached to it.
_PRESS = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def press_ctrl_c(process):
    if sys.platform == "win32":
        subprocess.run([sys.executable, "-c", _PRESS, str(process.pid)], check=True)
    else:
        process.send_signal(signal.SIGINT)
