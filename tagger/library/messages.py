"""What the main process and a worker say to each other.

A file is opened first, which tells its identity. Only if the catalog lacks that picture is it
analysed. A worker holds a few files at once, so it never waits for an answer or for the disk.
"""

from dataclasses import dataclass
from queue import SimpleQueue
from typing import TYPE_CHECKING, Protocol

from tagger.library.reports import Notice
from tagger.library.terms import Terms

if TYPE_CHECKING:
    from tagger.analysis.results import Analysis
    from tagger.media.metadata import Metadata
    from tagger.vision.networks import Networks
    from tagger.xmp.read.user_metadata import UserMetadata

FILES_IN_HAND = 4


@dataclass(frozen=True, slots=True)
class Load:
    networks: "Networks"
    terms: Terms


@dataclass(frozen=True, slots=True)
class Open:
    file_id: int
    path: str
    size: int
    mtime_ns: int
    sidecars: tuple[str, ...]
    """Their names."""


@dataclass(frozen=True, slots=True)
class Analyse:
    file_id: int


@dataclass(frozen=True, slots=True)
class Drop:
    file_id: int


@dataclass(frozen=True, slots=True)
class Fetched:
    """The disk has answered, so a hang from here on is a decoder's."""

    file_id: int


@dataclass(frozen=True, slots=True)
class Opened:
    file_id: int
    identity: bytes
    metadata: "Metadata"
    notes: "UserMetadata | None"
    """What its sidecars say."""


@dataclass(frozen=True, slots=True)
class Advanced:
    file_id: int
    fraction: float


@dataclass(frozen=True, slots=True)
class Analysed:
    file_id: int
    analysis: "Analysis"


@dataclass(frozen=True, slots=True)
class Failed:
    file_id: int
    reason: str
    lasting: bool = True
    """The fault is in the content, so trying again is pointless until that changes."""


@dataclass(frozen=True, slots=True)
class Changed:
    """The file is no longer as it was listed: it is being written, or it is gone."""

    file_id: int


@dataclass(frozen=True, slots=True)
class Ours:
    """A picture that tagger drew."""

    file_id: int


@dataclass(frozen=True, slots=True)
class Started:
    """Sent once the worker runs, and again once it has its networks."""


@dataclass(frozen=True, slots=True)
class Exited:
    how: str
    was_killed: bool = False
    """From outside, which may have nothing to do with what it was reading."""


Order = Load | Open | Analyse | Drop
Answer = Opened | Advanced | Analysed | Failed | Changed | Ours


@dataclass(frozen=True, slots=True)
class Surveyed:
    """From a walk: a folder's rows have changed."""

    due: int
    """How many files have joined the backlog."""
    touched: tuple[int, ...]
    """Files that have moved, or whose sidecars have changed."""


News = Answer | Fetched | Started | Exited


class Worker(Protocol):
    def has_room(self, files: int, size: int) -> bool:
        """For one more, while it holds so many files of so many bytes."""

    def send(self, order: Order) -> None: ...

    def kill(self) -> None: ...


# An exception ends the run. `None` only wakes it.
Inbox = SimpleQueue[tuple[Worker, News] | Surveyed | Notice | Exception | None]
