"""What an export to Immich did, or would do."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from tagger.catalog.query.filters import Query


class Change(NamedTuple):
    place: str
    """The tag or the album."""
    verb: str
    path: str
    """The asset's, on the server."""


@dataclass(slots=True)
class Report:
    on_step: Callable[[str], object] = lambda text: None
    """Is told what is being done, for a progress line."""
    tallies: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For the tags and each album: the counts of `add`, `remove`, `unchanged` and `declined`."""
    planned: list[Change] = field(default_factory=list)
    """Only in a dry run."""
    searches: dict[str, Query] = field(default_factory=dict)
    """For each album of the settings that was filled, as its search was read."""
    renamed: int = 0
    """Files whose names have changed."""
    notes: Counter[str] = field(default_factory=Counter)
    """How many files each remark is about, or 0."""
    warnings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """What the user may want to mend, with the files that each is about. A watcher says these."""
    problems: list[str] = field(default_factory=list)
    """Why a part of the job was not done."""

    def plan(self, title: str, verb: str, place: str, path: str) -> None:
        self.tallies[title][verb] += 1
        self.planned.append(Change(place, verb, path))

    def warning_line(self, text: str) -> str:
        paths = self.warnings[text]
        more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        return f"{min(paths)}{more}: {text}." if paths else f"{text}."
