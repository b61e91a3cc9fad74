"""Who put each asset under a tag or in an album. Immich itself does not say.

A change is noted before it is sent, and settled once it has been seen on the server, so a run may
die at any moment. What appears or vanishes otherwise is the user's doing, and is never touched.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, delete, insert, select

from tagger.catalog.database import Catalog
from tagger.catalog.storage.tables import immich_ledger

State = Literal["adding", "added", "removing", "users"]
Stamps = Mapping[str, str | None]
"""By asset, when Immich last changed it. None for albums, whose changes hold at once."""

_MOST_LOSSES = 3
_UNSETTLED = ("adding", "removing")


class Link(NamedTuple):
    asset: str
    tag: str = ""
    """Empty in an album's ledger."""


class Entry(NamedTuple):
    state: State
    stamp: str | None = None
    """The asset's, when the change was sent. None until Immich has answered the request."""
    losses: int = 0
    """How often Immich has accepted the change and then undone it."""

    @property
    def is_hopeless(self) -> bool:
        return self.losses >= _MOST_LOSSES

    @property
    def is_unanswered(self) -> bool:
        return self.state in _UNSETTLED and self.stamp is None


_ADDED, _USERS = Entry("added"), Entry("users")


@dataclass(slots=True)
class Difference:
    add: list[Link] = field(default_factory=list)
    remove: list[Link] = field(default_factory=list)
    unanswered: list[Link] = field(default_factory=list)
    """Changes of tags that show, though Immich may have died before it queued their storing."""
    unchanged: int = 0
    declined: int = 0
    """Wanted, but taken out by the user."""

    @property
    def assets(self) -> set[str]:
        return {link.asset for link in (*self.add, *self.remove, *self.unanswered)}

    def keep_only(self, assets: set[str]) -> None:
        self.add = [link for link in self.add if link.asset in assets]
        self.remove = [link for link in self.remove if link.asset in assets]
        self.unanswered = [link for link in self.unanswered if link.asset in assets]


class Ledger:
    def __init__(self, catalog: Catalog, album: str = "", *, dry_run: bool) -> None:
        """Of the album with this id, or else of all tags."""
        self.catalog, self._album, self.is_dry_run = catalog, album, dry_run
        rows = select(*immich_ledger.c[*Link._fields, *Entry._fields])
        with catalog.read() as connection:
            found = connection.execute(rows.where(immich_ledger.c.album == album))
            self.entries = {Link(asset, tag): Entry(*rest) for asset, tag, *rest in found}

    def out_of_step(self, wanted: set[Link]) -> set[str]:
        """The assets that may need a change, as far as can be told without asking the server."""
        added = {link for link, entry in self.entries.items() if entry == _ADDED}
        users = {link for link, entry in self.entries.items() if entry == _USERS}
        unsettled = self.entries.keys() - added - users
        return {link.asset for link in ((wanted ^ added) | unsettled) - users}

    def compare(
        self, stamps: Stamps, wanted: set[Link], read: Callable[[], set[Link]]
    ) -> Difference:
        """For the assets in `stamps`: settles what the server shows, and returns what to send."""
        entries = {link: entry for link, entry in self.entries.items() if link.asset in stamps}
        present = read()
        if any(entry == _ADDED and link not in present for link, entry in entries.items()):
            present |= read()  # A listing skips an asset if another goes while it is being read.
        difference, seen = Difference(), {}
        for link in {*entries, *wanted, *present}:
            if link.asset not in stamps:
                continue
            is_wanted, is_present = link in wanted, link in present
            seen[link] = entry = _seen(entries.get(link), is_wanted, is_present, stamps[link.asset])
            if is_wanted == is_present and entry and entry.is_unanswered:
                difference.unanswered.append(link)
            elif is_wanted == is_present:
                difference.unchanged += is_wanted
            elif entry == _USERS:
                difference.declined += is_wanted
            elif not (entry and entry.is_hopeless):
                (difference.add if is_wanted else difference.remove).append(link)
        self.record(seen)
        return difference

    def intend(self, links: Iterable[Link], state: State) -> None:
        def losses(link: Link) -> int:
            return old.losses if (old := self.entries.get(link)) and old.state == state else 0

        self.record({link: Entry(state, None, losses(link)) for link in links})

    def answered(self, links: Iterable[Link], stamps: Stamps) -> None:
        self.record({it: self.entries[it]._replace(stamp=stamps[it.asset]) for it in links})

    def try_again(self) -> None:
        """Retries the changes that were given up, or that Immich never got round to."""
        self.record(
            {link: Entry(it.state) for link, it in self.entries.items() if it.state in _UNSETTLED}
        )

    def record(self, changes: Mapping[Link, Entry | None]) -> None:
        changes = {link: it for link, it in changes.items() if it != self.entries.get(link)}
        gone, rows = [], []
        for link, entry in changes.items():
            if entry:
                self.entries[link] = entry
                rows.append({"album": self._album, **link._asdict(), **entry._asdict()})
            else:
                del self.entries[link]
                gone.append({"album": self._album, **link._asdict()})
        if changes and not self.is_dry_run:
            with self.catalog.write(durable=True) as connection:
                if gone:
                    this = (
                        column == bindparam(column.name) for column in immich_ledger.primary_key
                    )
                    connection.execute(delete(immich_ledger).where(*this), gone)
                if rows:
                    connection.execute(insert(immich_ledger).prefix_with("OR REPLACE"), rows)


def _seen(
    entry: Entry | None, is_wanted: bool, is_present: bool, stamp: str | None
) -> Entry | None:
    """What the entry becomes, given what the server shows now."""
    if entry is None:
        return _USERS if is_present else None
    if entry.state in ("added", "users"):
        return entry if is_present else _USERS
    is_adding = entry.state == "adding"
    if is_wanted == is_present != is_adding:  # It did not take effect, and now need not.
        return _ADDED if is_present else None
    if stamp is not None and entry.stamp in (None, stamp):  # Immich has yet to work through it.
        return entry
    if is_present != is_adding:
        return Entry(entry.state, stamp, entry.losses + 1) if stamp else entry
    if entry.is_hopeless:  # tagger had given up
        return _USERS
    return _ADDED if is_present else None
