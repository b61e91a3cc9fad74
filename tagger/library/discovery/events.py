"""The system's reports of changed files. They only say where to look; sweeps catch the rest."""

import errno
import logging
import math
import os
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from tagger.base.paths import is_within
from tagger.export.marks import IGNORE_MARKER
from tagger.library.discovery.listing import affects_listing
from tagger.library.discovery.scheduler import WalkScheduler
from tagger.library.discovery.volumes import Volumes, absence_of
from tagger.media.sidecar_names import is_sidecar
from tagger.media.takeout import is_json

# Not opening and closing: reading a photo must not look like a change.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.DirAttribEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
    events.FileAttribEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]
_LIMITS = {
    errno.ENOSPC: "there are more folders than fs.inotify.max_user_watches allows",
    errno.EMFILE: "fs.inotify.max_user_instances is used up",
}
# watchdog stops observing a folder that is moved into one just made, or made inside one that is
# then moved. Of the first it warns, in words that mean nothing to a user.
_RACE_SECONDS = 5.0
warnings.filterwarnings("ignore", "Callback with id", RuntimeWarning, "watchdog")


class FileEvents(events.FileSystemEventHandler, logging.Handler):
    def __init__(
        self,
        tops: Sequence[str],
        walks: WalkScheduler,
        on_failure: Callable[[str], None],
    ) -> None:
        logging.Handler.__init__(self, logging.WARNING)
        self._tops, self._walks, self._on_failure = tops, walks, on_failure
        self._observers: dict[str, BaseObserver] = {}
        self._places: dict[str, tuple[object, object]] = {}
        """For each top, the mounts around it and its inode."""
        self._is_away: dict[str, bool] = {}
        self._folder_made = dict.fromkeys(tops, -math.inf)
        self._folder_moved = dict.fromkeys(tops, -math.inf)
        self._has_raced: set[str] = set()
        self._has_failed = False
        logging.getLogger("watchdog").addHandler(self)

    def renew(self) -> None:
        """Starts observing, and starts again where that has failed or the drive was remounted."""
        volumes = Volumes()
        for top in self._tops:
            place = volumes.around(top), _identity(top)
            if self._places.get(top) != place or self._may_miss_events(top):
                self._stop(top)
                self._places[top] = place
                if place[1]:
                    self._start(top)
            self._is_away[top] = bool(absence_of(top))

    @property
    def need_renewal(self) -> bool:
        return any(map(self._may_miss_events, self._tops))

    def has_any_moved(self) -> bool:
        """Whether a drive has come or gone. A share in good order is not asked, so it may sleep."""
        volumes = Volumes()
        for top, (mounts, identity) in list(self._places.items()):
            may_ask = self._is_away.get(top) or volumes.is_local(top)
            if volumes.around(top) != mounts or (may_ask and _identity(top) != identity):
                return True
        return False

    def close(self) -> None:
        logging.getLogger("watchdog").removeHandler(self)
        for top in self._tops:
            self._stop(top)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if event.is_directory and event.event_type in ("created", "deleted", "moved"):
            self._note_race(os.fsdecode(event.src_path), is_made=event.event_type == "created")
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            folder, name = os.path.split(path)
            if path in self._tops:
                self._walks.hint(path, deep=True, witnessed=False)
            elif name == IGNORE_MARKER:
                self._walks.hint(folder, deep=True)
            elif not event.is_directory and affects_listing(name):
                self._walks.hint(folder, deep=False, urgent=not (is_sidecar(name) or is_json(name)))
            elif event.is_synthetic or name.startswith("."):
                continue
            elif event.is_directory or event.event_type in ("created", "deleted", "moved"):
                # A link to a folder counts as a file, and on Windows so does a deleted folder.
                self._walks.hint(path, deep=True)

    def emit(self, record: logging.LogRecord) -> None:
        """watchdog logs a line for each new folder that it cannot observe."""
        arguments = record.args if isinstance(record.args, tuple) else ()
        for error in arguments:
            if isinstance(error, OSError):
                self._fail(error)

    def _note_race(self, folder: str, is_made: bool) -> None:
        for top in (top for top in self._tops if is_within(folder, top)):
            times = self._folder_made, self._folder_moved
            own, other = times if is_made else reversed(times)
            own[top] = time.monotonic()
            if own[top] - other[top] < _RACE_SECONDS:
                self._has_raced.add(top)

    def _start(self, top: str) -> None:
        self._has_raced.discard(top)
        self._folder_made[top] = math.inf  # while it starts, any move may lose events
        observer = Observer()
        try:
            observer.schedule(self, top, recursive=True, event_filter=_KINDS)
            observer.start()
        except OSError as error:
            self._fail(error)
        else:
            self._observers[top] = observer
        self._folder_made[top] = time.monotonic()

    def _stop(self, top: str) -> None:
        if observer := self._observers.pop(top, None):
            with suppress(OSError):
                observer.stop()

    def _may_miss_events(self, top: str) -> bool:
        if not (observer := self._observers.get(top)):
            return False
        threads = (observer, *observer.emitters)
        return top in self._has_raced or not all(it.is_alive() for it in threads)

    def _fail(self, error: OSError) -> None:
        if not self._has_failed:
            self._has_failed = True
            self._on_failure(_LIMITS.get(error.errno or 0) or str(error.strerror or error).lower())


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        info = Path(folder).stat()
    except OSError:
        return None
    return info.st_dev, info.st_ino
