"""One pass over the server: files are matched, names come in, and albums and tags go out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

from filelock import FileLock

from tagger.base.atomic import PRIVATE
from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query, parse_query
from tagger.catalog.query.results import tags_of
from tagger.catalog.query.search import matches, require_known_names, understood
from tagger.catalog.records import REJECTED_RATING
from tagger.immich.account import Account, Purpose
from tagger.immich.albums import Albums
from tagger.immich.client import AwayError
from tagger.immich.faces import fetch_names
from tagger.immich.ledger import Ledger, Link
from tagger.immich.matching import match
from tagger.immich.report import Report
from tagger.immich.server import Server
from tagger.immich.tags import TagSender

_LEFT_OUT = "Left out of albums as rated rejected (`--rating -1` exports those)"
_UNMATCHED = "Left out as not in Immich, or changed since tagger or Immich last read them"
_UNKNOWN_WORDS = "looked for in the picture, as no name or English word that tagger knows"


@dataclass(frozen=True, slots=True)
class Options:
    dry_run: bool = False
    refresh: bool = False
    """Read every face again, and send again the tags that did not last."""
    quick: bool = False
    """Look on the server only at what tagger wants to change."""


def ledger_lock(catalog: Catalog) -> FileLock:
    """Held for a pass. Two at once would take each other's changes for the user's."""
    return FileLock(f"{catalog.path}.immich.lock", mode=PRIVATE)


class Export:
    """An asset that matches no file is left alone, so an offline drive empties no album."""

    def __init__(self, catalog: Catalog, server: Server, report: Report, options: Options) -> None:
        self._catalog, self._report, self._options = catalog, report, options
        self._accounts, self._settings = server.accounts, catalog.settings
        report.on_step("Listing Immich's assets")
        for account in server.accounts:
            account.list_changes()
        assets = [it for account in server.accounts for it in account.assets.values()]
        self.matches = match(catalog, assets, report)
        self._albums = cache(lambda account: Albums(catalog, account, report, options.dry_run))
        shown = (self.matches.files.get(it.id, ()) for it in assets if it.is_shown)
        self._shown_files = {file.id for copies in shown for file in copies}
        self._left_out: set[int] = set()

    def fetch_names(self) -> None:
        accounts = list(self._permitted("names"))
        if len(accounts) == len(self._accounts):  # or one account's names would drop another's
            files = self.matches.files
            fetch_names(self._catalog, accounts, files, self._report, self._options.refresh)

    def follow_settings(self) -> None:
        """Albums go first, since tags wait for the server."""
        for name in self._settings.immich.albums:
            with self._attempt(f'Album "{name}"'):
                self.fill_listed_album(name, revive=False)
        if self._settings.immich.tags:
            self.send_tags(Query())

    def fill_listed_album(self, name: str, *, revive: bool) -> None:
        """One that the settings give its search."""
        query = understood(self._catalog, self._search_of(name))
        self.fill_album(name, query, revive=revive)
        self._report.searches[name] = query
        if query.reading and query.reading.unknown:
            words = ", ".join(query.reading.unknown)
            self._report.warnings[f'Album "{name}": {_UNKNOWN_WORDS}: {words}'] = set()

    def _search_of(self, album: str) -> Query:
        search = self._settings.immich.albums[album]
        if isinstance(search, str):
            return parse_query(search=search)
        return parse_query(**{name.replace("-", "_"): value for name, value in search.items()})

    def fill_album(self, name: str, query: Query, *, revive: bool = True) -> None:
        """`revive` makes it again if the user has deleted it."""
        self._report.on_step(f"Filling {name}")
        require_known_names(self._catalog, query)
        chosen = self._note_unmatched({it.file_id for it in matches(self._catalog, query)})
        if not chosen <= self._shown_files and (query.unique or query.best or query.most):
            # Or the copy or frame that stands for the others might be one that Immich lacks.
            within = replace(query, file_ids=tuple(self._shown_files))
            chosen = {it.file_id for it in matches(self._catalog, within)}
        if query.rating != REJECTED_RATING:
            copies = (file for files in self.matches.files.values() for file in files)
            rejected = {it.id for it in copies if it.rating == REJECTED_RATING and it.id in chosen}
            if rejected:
                self._report.notes[_LEFT_OUT] += len(rejected)
                chosen -= rejected
        for account in self._permitted("albums"):
            albums, assets = self._albums(account), self._assets(account, self._shown_files)
            wanted = self._assets(account, chosen)
            if not (self._options.quick and albums.is_in_step(name, assets, wanted)):
                albums.fill(name, assets, wanted, revive=revive)

    def send_tags(self, query: Query) -> None:
        self._report.on_step("Comparing tags")
        require_known_names(self._catalog, query)
        settings = self._settings
        tag_of = cache(lambda action: f"{settings.keyword_root}/{settings.keyword(action)}")
        found = tags_of(
            self._catalog, query if query.depends_on_order else replace(query, sort="path")
        )
        tags = {it.file_id: {tag_of(tag.action) for tag in own} for it, own in found}
        chosen = self._note_unmatched(set(tags))
        for account in self._permitted("tags"):
            assets = self._assets(account, chosen)
            copies = ((asset, file) for asset in assets for file in self.matches.files[asset])
            wanted = {Link(asset, tag) for asset, file in copies for tag in tags.get(file.id, ())}
            self._change_tags(account, assets, wanted)

    def remove(self, query: Query, album: str | None) -> None:
        """Without a filter it also reaches the assets that match no file any more."""
        require_known_names(self._catalog, query)
        is_whole = replace(query, sort=None) == Query()
        chosen = set() if is_whole else {it.file_id for it in matches(self._catalog, query)}
        if album and not any(album in self._albums(it).known for it in self._accounts):
            known = sorted({name for it in self._accounts for name in self._albums(it).known})
            hint = f" It has filled {', '.join(map(repr, known))}." if known else ""
            raise UsageError(f"tagger has filled no album {album!r}.{hint}")
        for account in self._accounts:
            assets = set(account.assets) if is_whole else self._assets(account, chosen)
            albums = self._albums(account)
            names = [name for name in albums.known if album in (None, name)]
            if names and self.may(account, "albums"):
                for name in names:
                    albums.take_back(name, assets, tidy=is_whole)
            tagged = assets & Ledger(self._catalog, dry_run=True).out_of_step(set())
            if tagged and not album and self.may(account, "tags"):
                self._change_tags(account, tagged, set())

    def _change_tags(self, account: Account, assets: set[str], wanted: set[Link]) -> None:
        ledger = Ledger(self._catalog, dry_run=self._options.dry_run)
        if self._options.refresh:
            ledger.try_again()
        if self._options.quick:
            assets &= ledger.out_of_step(wanted)
        if assets:
            TagSender(account, ledger, self.matches.files, self._report).send(assets, wanted)

    def _assets(self, account: Account, file_ids: set[int]) -> set[str]:
        """Those of the account that are one of these files."""
        return {
            asset.id
            for asset in account.assets.values()
            if asset.is_shown
            and any(file.id in file_ids for file in self.matches.files.get(asset.id, ()))
        }

    def _note_unmatched(self, file_ids: set[int]) -> set[int]:
        self._left_out.update(it.id for it in self.matches.unmatched if it.id in file_ids)
        if self._left_out:
            self._report.notes[_UNMATCHED] = len(self._left_out)
        return file_ids

    def _permitted(self, purpose: Purpose) -> Iterator[Account]:
        return (it for it in self._accounts if self.may(it, purpose))

    def may(self, account: Account, purpose: Purpose) -> bool:
        """If not, the report says which permissions the key lacks."""
        if sentence := account.lacks(purpose):
            self._report.problems.append(f"{account.client.key_source}: {sentence}")
        return not sentence

    @contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        """One album's trouble does not stop the others."""
        try:
            yield
        except AwayError:
            raise
        except TaggerError as error:
            self._report.problems.append(f"{what}: {' '.join(str(error).splitlines())}")
