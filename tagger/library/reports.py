"""What a scan or a watcher tells whoever started it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["analysed", "recognised", "unreadable", "skipped"]


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    takes_terminal: bool = False
    """A download's own progress bar may follow."""


@dataclass(frozen=True, slots=True)
class Finished:
    """A file is in the catalog."""

    path: str
    outcome: Outcome
    problem: str | None = None
    fresh: bool = False
    """It arrived while the watcher ran."""


@dataclass(frozen=True, slots=True)
class Progress:
    """Counted from when there last was nothing to do."""

    done: int
    total: int
    listed: int | None
    """Files seen so far, while folders are being listed."""
    videos: Mapping[str, float]
    """How much of each video that workers hold has been analysed."""


@dataclass(slots=True)
class ScanSummary:
    files: int = 0
    """Photos and videos seen in the folders."""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    rescored: int = 0
    gone: int = 0
    waiting: int = 0
    """Left for the next scan: it was stopped, or they were still being written."""
    failed: int = 0
    """Those of earlier scans included."""
    faults: int = 0
    """Those of the failed files that the program is to blame for."""
    placeholders: int = 0
    """Those that have never been on this disk, and so have no tags."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """For each reason, how many files were read and left out, by earlier scans too."""
    sidecars: int = 0
    unreadable_sidecars: int = 0
    seconds: float = 0.0


Report = Callable[[Notice | Finished | Progress], None]
