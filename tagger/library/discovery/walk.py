"""Going through the folders of a library. It knows no catalog."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tagger.base.clutter import holds_originals, reason_to_skip
from tagger.base.excludes import Exclude
from tagger.library.discovery.listing import Listing, list_folder
from tagger.library.discovery.skip_rules import SkipRules
from tagger.library.discovery.volumes import Volume, Volumes
from tagger.library.reports import Notice
from tagger.media.kinds import kind_of


@dataclass(frozen=True, slots=True)
class Listed:
    path: str
    volume: Volume
    listing: Listing
    unchanged: int = 0
    """How many photos and videos the listing leaves out, since the catalog has them as they are."""


class Walker:
    def __init__(self, roots: list[str], excludes: list[Exclude], stop: threading.Event) -> None:
        self.roots, self.excludes, self._stop = roots, excludes, stop
        self.rules = {root: SkipRules(root, excludes) for root in roots}
        self.skipped: set[str] = set()
        """The folders of which the user is to hear that they were skipped."""
        self._volumes = Volumes()
        self._unchanged: dict[str, Listed] = {}

    def walk(
        self, top: str, rules: SkipRules, deep: bool
    ) -> Iterator[tuple[str, Listed | OSError]]:
        """It enters no other root, since that has its own rules."""
        stack: list[tuple[str, Volume | None]] = [(top, None)]
        while stack and not self._stop.is_set():
            path, above = stack.pop()
            seen = self._unchanged.pop(path, None) or self.look(path, rules, above)
            yield path, seen
            if deep and isinstance(seen, Listed):
                # The last name comes first, as folders are often named by date.
                stack.extend(
                    (inner, None if is_link else seen.volume)
                    for inner, is_link in sorted(seen.listing.folders)
                    if inner not in self.rules
                )

    def look(self, path: str, rules: SkipRules, above: Volume | None = None) -> Listed | OSError:
        try:
            volume = self._volumes.of(path, above)
            return Listed(path, volume, list_folder(path, rules, volume.counts_blocks))
        except OSError as error:
            return error

    def keep_unchanged(self, seen: Listed) -> None:
        """The next walk need not list this folder again."""
        without_files = replace(seen.listing, media=[], sidecars=[])
        kept = Listed(seen.path, seen.volume, without_files, len(seen.listing.media))
        self._unchanged[seen.path] = kept

    def pass_by(self, paths: list[str], rules: SkipRules) -> list[str]:
        """Notes which of them to tell of. Returns those whose exclude a rename could end."""
        for path in paths:
            is_store = holds_originals(path.rpartition(os.sep)[2]) and path not in self.rules
            is_news = path == rules.root or is_store or reason_to_skip(path)
            if is_news and not rules.excludes(path):
                self.skipped.add(path)
        # A share may have been excluded because it does not answer.
        return [it for it in paths if rules.may_lose(it) and not self._volumes.is_mount(it)]


def notices_of_skipped(folders: Iterable[str]) -> Iterator[Notice]:
    """A program's store is not counted: macOS would ask the user for leave to look into it."""
    for folder in sorted(folders):
        if holds_originals(Path(folder).name):
            advice = "Name it to have it scanned."
            yield Notice(f"Skipped {folder}: another program's library. {advice}")
        elif count := sum(bool(kind_of(it)) for _, _, names in os.walk(folder) for it in names):
            files = "1 file" if count == 1 else f"{count:,} files"
            reason = reason_to_skip(folder) or "the settings exclude it"
            yield Notice(f"Skipped {files} in {folder}: {reason}.")
