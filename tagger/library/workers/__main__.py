"""Where a worker process starts. Orders come on standard input, and answers go to its output."""

import ctypes
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress

from tagger.base.errors import TaggerError, program_fault
from tagger.library.workers.protocol import Exited, Message


def main() -> None:
    if sys.platform == "linux":
        # Even a decoder that hangs with the interpreter's lock held must not outlive a killed scan.
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
    # Whatever a library prints must not land among the answers.
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    answering = threading.Lock()

    def answer(message: Message | TaggerError) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with answering, suppress(OSError):
            answers.write(data)
            answers.flush()

    def die(error: BaseException | None) -> None:
        """Without this message, the death would be blamed on the file that was being read."""
        answer(Exited(program_fault(error or Exception())))
        os._exit(1)

    threading.excepthook = lambda failure: die(failure.exc_value)
    try:
        # Here, so that a broken installation is reported too.
        from tagger.library.workers.worker import WorkerLoop

        WorkerLoop(orders, answer).run()
    except BaseException as error:
        die(error)


if __name__ == "__main__":
    main()
