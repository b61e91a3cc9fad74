"""A worker process, as the main process holds it."""

import os
import pickle
import signal
import subprocess
import threading
from contextlib import suppress

from tagger.base.processes import start_module
from tagger.library.workers.protocol import FILES_PER_WORKER, Exited, Inbox, Order

_BYTES_PER_WORKER = 64 << 20
_KILL_AND_TERM = (9, 15)  # Windows has no name for the first

# One core each: libraries that spread over all cores would only contend.
_ONE_THREAD = dict.fromkeys(
    (
        "MKL_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)
# For glibc. Huge pages speed up the networks, and one heap lets each file reuse the last one's.
_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1"}


class WorkerProcess:
    def __init__(self, inbox: Inbox) -> None:
        self._process = start_module("tagger.library.workers", _HEAP | os.environ | _ONE_THREAD)
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def has_room(self, files: int, size: int) -> bool:
        return files < FILES_PER_WORKER and size < _BYTES_PER_WORKER

    def send(self, order: Order) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has died, which `_listen` reports
            self._process.stdin.write(pickle.dumps(order))
            self._process.stdin.flush()

    def kill(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):  # stuck in the kernel, on a dead share
            self._process.wait(0.5)

    def _listen(self, inbox: Inbox) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            try:
                while True:
                    message = pickle.load(pipe)
                    inbox.put(message if isinstance(message, Exception) else (self, message))
            except (EOFError, pickle.UnpicklingError):
                pass  # it has died
            except Exception as error:
                inbox.put(error)
        code = self._process.wait()
        how = signal.strsignal(-code) if code < 0 else None
        inbox.put((self, Exited(how or f"exit code {code}", was_killed=-code in _KILL_AND_TERM)))
