"""Albums that follow a search. Each is remembered by its id, so the user may rename it."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import immich_albums, immich_ledger
from tagger.immich import answers
from tagger.immich.account import Account
from tagger.immich.client import ASSETS_PER_WRITE
from tagger.immich.ledger import Entry, Ledger, Link, State
from tagger.immich.report import Report

_STRAYS = (
    "still holds what tagger added, though the files are now excluded, forgotten or gone. "
    "You can take them out in Immich"
)


class Known(NamedTuple):
    id: str
    made_here: bool


class Albums:
    def __init__(self, catalog: Catalog, account: Account, report: Report, dry_run: bool) -> None:
        self._catalog, self._account, self._report = catalog, account, report
        self._is_dry_run, self._call = dry_run, account.client.call
        rows = select(*immich_albums.c["name", "id", "made_here"])
        with catalog.read() as connection:
            found = connection.execute(rows.where(immich_albums.c.account == account.id))
            self.known = {name: Known(*rest) for name, *rest in found}

    def is_in_step(self, name: str, assets: set[str], wanted: set[str]) -> bool:
        """As far as can be told without asking the server."""
        if name not in self.known:
            return not wanted
        return assets.isdisjoint(self._ledger(name).out_of_step(set(map(Link, wanted))))

    def fill(self, name: str, assets: Collection[str], wanted: set[str], *, revive: bool) -> None:
        """Makes tagger's own share of the album the wanted ones, among these assets."""
        if name in self.known and self.known[name].id not in self._on_server:
            if not revive:
                self._report.warnings[
                    f"{_title(name)} was deleted in Immich. Take it out of the settings, or make "
                    "it again with `tagger export immich --album NAME`"
                ] = set()
                return
            self._forget(name)
        if name not in self.known and wanted:
            self._adopt_or_create(name)
        if name in self.known:
            self._warn_of_strays(name, self._send(name, assets, wanted), assets)
        else:  # There is nothing to put in it, or this is a dry run.
            self._report.tallies[_title(name)]["unchanged"] += 0
            self._plan(name, "add", wanted)

    def take_back(self, name: str, assets: Collection[str], *, tidy: bool) -> None:
        """With `tidy` the album goes too, if tagger made it and the user has never touched it."""
        id, made_here = self.known[name]
        if not (album := self._on_server.get(id)):
            self._forget(name)
            return
        is_unedited = not self._send(name, assets, set()).entries and album["albumName"] == name
        is_private = not (album["shared"] or album["hasSharedLink"] or album["description"])
        if not tidy or self._is_dry_run or self._members(id):
            return
        if made_here and is_unedited and is_private and self._account.may("album.delete"):
            self._call("DELETE", f"/albums/{id}", type(None))
            self._forget(name)
            self._report.notes[f"{_title(name)} was deleted, as it was empty"] = 0
        else:
            self._report.notes[f"{_title(name)} is empty now. You can delete it in Immich"] = 0

    def _warn_of_strays(self, name: str, ledger: Ledger, matched: Collection[str]) -> None:
        """The user may have excluded them, and an album may be shared."""
        ours = {link.asset for link, entry in ledger.entries.items() if entry.state == "added"}
        strays = filter(None, map(self._account.assets.get, ours.difference(matched)))
        for asset in (it for it in strays if it.is_shown):
            self._report.warnings[f"{_title(name)} {_STRAYS}"].add(asset.path)

    @cached_property
    def _on_server(self) -> dict[str, answers.Album]:
        listed = self._call("GET", "/albums?isOwned=true", list[answers.Album])
        return {it["id"]: it for it in listed}

    def _adopt_or_create(self, name: str) -> None:
        """Adopting also finds the album of a run that died just after making it."""
        taken = {it.id: other for other, it in self.known.items()}
        same = [id for id, it in self._on_server.items() if it["albumName"] == name]
        if len(same) > 1:
            raise TaggerError(f"Immich has {len(same)} albums of that name. Rename all but one")
        if same and same[0] in taken:
            raise TaggerError(f'tagger knows this album as "{taken[same[0]]}". Use that name')
        if same:
            known = Known(same[0], made_here=False)
            self._report.notes[f"{_title(name)} exists already, and keeps all that it holds"] = 0
        elif self._is_dry_run:
            return
        else:
            made = self._call("POST", "/albums", answers.Album, {"albumName": name})
            known = Known(made["id"], made_here=True)
        self.known[name] = known
        if not self._is_dry_run:
            with self._catalog.write(durable=True) as connection:
                row = {"account": self._account.id, "name": name, **known._asdict()}
                connection.execute(insert(immich_albums), row)

    def _send(self, name: str, assets: Collection[str], wanted: set[str]) -> Ledger:
        ledger, id = self._ledger(name), self.known[name].id
        stamps: dict[str, None] = dict.fromkeys(assets)
        difference = ledger.compare(stamps, set(map(Link, wanted)), lambda: self._members(id))
        tally = self._report.tallies[_title(name)]
        tally.update(unchanged=difference.unchanged, declined=difference.declined)
        steps: list[tuple[str, str, State, list[Link], Entry | None]] = [
            ("add", "PUT", "adding", difference.add, Entry("added")),
            ("remove", "DELETE", "removing", difference.remove, None),
        ]
        for verb, method, state, links, done in steps:
            ids = [link.asset for link in links]
            if self._is_dry_run:
                self._plan(name, verb, ids)
                continue
            for batch in batches(ids, ASSETS_PER_WRITE):
                ledger.intend(map(Link, batch), state)
                body = {"ids": batch}
                results = self._call(method, f"/albums/{id}/assets", list[answers.Result], body)
                ledger.record(
                    {Link(it["id"]): done if it["success"] else _refused(it) for it in results}
                )
                tally[verb] += sum(it["success"] for it in results)
        return ledger

    def _members(self, id: str) -> set[Link]:
        return {Link(it["id"]) for it in self._account.search(albumIds=[id])}

    def _ledger(self, name: str) -> Ledger:
        return Ledger(self._catalog, self.known[name].id, dry_run=self._is_dry_run)

    def _plan(self, name: str, verb: str, assets: Collection[str]) -> None:
        for asset in assets:
            self._report.plan(_title(name), verb, name, self._account.assets[asset].path)

    def _forget(self, name: str) -> None:
        id = self.known.pop(name).id
        if not self._is_dry_run:
            with self._catalog.write() as connection:
                connection.execute(delete(immich_albums).where(immich_albums.c.id == id))
                connection.execute(delete(immich_ledger).where(immich_ledger.c.album == id))


def _title(name: str) -> str:
    return f'Album "{name}"'


def _refused(result: answers.Result) -> Entry | None:
    """Either the user was quicker, or the asset has just been deleted."""
    return None if result.get("error") == "no_permission" else Entry("users")
