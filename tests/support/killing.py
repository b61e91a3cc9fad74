"""Runs commands in processes of their own, which can be killed at a chosen write."""

import itertools
import multiprocessing
import os
import sys

import psutil
from sqlalchemy import Engine, event

from tests.support.cli import tagger

_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.symlink", "os.link", "sqlite3.connect"}
_CRASHED = 70

_context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
if sys.platform != "win32":  # A fork with all this loaded starts in milliseconds.
    _LOADED = ["cli.export", "cli.scan", "library.full_scan", "sidecars.export", "export.links"]
    _context.set_forkserver_preload([__name__, "pytest", *(f"tagger.{it}" for it in _LOADED)])


def run_until(arguments, last_moment=None):
    """The exit code, or None if it was killed. Moments come before and after each change to disk.

    An exception that the command lets through fails the test.
    """
    process = _context.Process(target=_run, args=(arguments, dict(os.environ), last_moment))
    process.start()
    process.join()
    assert process.exitcode != _CRASHED, arguments
    return process.exitcode if process.exitcode in (0, 1, 2) else None


def _run(arguments, environment, last_moment):
    os.environ.update(environment)
    moments, this_process = itertools.count(0, 2), psutil.Process()

    def kill_on_return(frame, kind, _):
        if kind == "c_return":
            this_process.kill()

    def on_change(*_):
        if (moment := next(moments)) == last_moment:
            this_process.kill()
        elif moment + 1 == last_moment:
            sys.setprofile(kill_on_return)

    def on_event(name, details):
        if name in _CHANGES or (name == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            on_change()

    if last_moment is not None:
        sys.dont_write_bytecode = True
        sys.addaudithook(on_event)
        event.listen(Engine, "commit", on_change)
    try:
        code = tagger(*arguments).exit_code
    except Exception:
        sys.excepthook(*sys.exc_info())
        code = _CRASHED
    os._exit(code)
