"""Work that waits on disks, kept off the thread that feeds the workers."""

import threading
import time
from collections.abc import Callable, Hashable

from tagger.library.messages import Inbox

_LONGEST_REST = 30.0


class Chores:
    """Done in order on one thread, which a dead share may block without blocking an exit."""

    def __init__(self, inbox: Inbox, delay: float = 0.0, share: float = 1.0) -> None:
        """`share` of a core is the most that a flood of chores gets."""
        self._inbox, self._delay, self._share = inbox, delay, share
        self._pending: dict[Hashable, Callable[[], None]] = {}
        self._changed = threading.Condition()
        self._is_busy = self._is_closed = False
        threading.Thread(target=self._work, daemon=True).start()

    def add(self, chore: Callable[[], None], key: Hashable = None) -> None:
        """A chore replaces a waiting one with the same key."""
        with self._changed:
            self._pending[key or chore] = chore
            self._changed.notify()

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not self._pending and not self._is_busy

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._is_closed)
                if self._changed.wait_for(lambda: self._is_closed, self._delay):
                    return
                chores, self._pending, self._is_busy = self._pending, {}, True
            start = time.thread_time()
            for chore in chores.values():
                try:
                    if not self._is_closed:
                        chore()
                except Exception as error:
                    self._inbox.put(error)
            self._is_busy = False
            self._inbox.put(None)
            time.sleep(min((time.thread_time() - start) * (1 / self._share - 1), _LONGEST_REST))
