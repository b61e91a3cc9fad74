"""A worker process, as the main process holds it."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from tagger.library.workers.protocol import FILES_PER_WORKER, Exited, Message, Order, Worker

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
    def __init__(self, deliver: Callable[[tuple[Worker, Message] | Exception], object]) -> None:
        # A fresh interpreter: `multiprocessing` would make it import the caller's main module too.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tagger.library.workers"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # decoders chatter there
            env=_HEAP | os.environ | _ONE_THREAD,
            # Ctrl-C is for the main process alone, which then ends its workers.
            process_group=None if sys.platform == "win32" else 0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        threading.Thread(target=self._write_orders, daemon=True).start()
        threading.Thread(target=self._listen, args=(deliver,), daemon=True).start()

    def has_room(self, files: int, size: int) -> bool:
        return files < FILES_PER_WORKER and size < _BYTES_PER_WORKER

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def kill(self) -> None:
        self._process.kill()
        self._orders.put(None)

    def wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):  # stuck in the kernel, on a dead share
            self._process.wait(0.5)

    def _write_orders(self) -> None:
        """On a thread, since an order with a whole photo fills the pipe of a worker that hangs."""
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:  # `_listen` reports its death
            for order in iter(self._orders.get, None):
                pickle.dump(order, pipe, pickle.HIGHEST_PROTOCOL)
                pipe.flush()

    def _listen(self, deliver: Callable[[tuple[Worker, Message] | Exception], object]) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            try:
                while True:
                    message = pickle.load(pipe)
                    deliver(message if isinstance(message, Exception) else (self, message))
            except (EOFError, pickle.UnpicklingError):
                pass  # it has died
            except Exception as error:
                deliver(error)
        code = self._process.wait()
        how = signal.strsignal(-code) if code < 0 else None
        deliver((self, Exited(how or f"exit code {code}", was_killed=-code in _KILL_AND_TERM)))
