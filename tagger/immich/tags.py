"""Sending tags, and reading them back.

Immich answers a change at once. Later it writes the asset's tags to its sidecar, and replaces them
with what it reads from there. So a second change before that is lost, as is any change where the
sidecar cannot be written. Tags therefore go in rounds, with one request for each asset in a round.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from tagger.catalog.storage.sql import batches
from tagger.immich import answers
from tagger.immich.account import Account
from tagger.immich.client import ASSETS_PER_WRITE, GoneError
from tagger.immich.keywords import note_sent_tags, plain_tag, sidecar_tags
from tagger.immich.ledger import Difference, Entry, Ledger, Link
from tagger.immich.matching import File
from tagger.immich.report import Report

PAUSE_SECONDS = 1.0
PATIENCE_SECONDS = 20.0
"""A run ends when Immich has worked through none of its changes for so long."""
_TRIALS_PER_FOLDER = 3

_TITLE = "Tags"
_NOT_READY = "Not tagged yet, as Immich has yet to read them"
_UNCONFIRMED = "Immich is still at work on their tags, so the next run checks and completes them"
_UNREAD_KEYWORDS = (
    "Tags were held back, as they would replace keywords that Immich has not read from the "
    "sidecar. Run Immich's sidecar jobs, Discover and then Sync"
)
_CANNOT_LAST = (
    "Immich does not keep changes of tags where it cannot write sidecars, as in a read-only "
    "library. Albums work there. If that has been mended, export with --refresh"
)


class TagSender:
    def __init__(
        self, account: Account, ledger: Ledger, files: Mapping[str, list[File]], report: Report
    ) -> None:
        self._account, self._ledger, self._files, self._report = account, ledger, files, report
        self._call = account.client.call
        self._sent: set[Link] = set()

    def send(self, assets: Collection[str], wanted: set[Link]) -> None:
        """Makes tagger's own tags on these assets the wanted ones."""
        self._account.list_changes()  # for stamps that are fresh
        difference = self._compare(assets, wanted)
        entries = self._ledger.entries.items()
        under_way = {link.asset for link, it in entries if it.state in ("adding", "removing")}
        earlier = self._stamps(it for it in under_way - difference.assets if it in assets)
        self._hold_back(difference, wanted)
        tally = self._report.tallies[_TITLE]
        tally.update(unchanged=difference.unchanged, declined=difference.declined)
        if self._ledger.is_dry_run:
            for verb, links in (("add", difference.add), ("remove", difference.remove)):
                for link in links:
                    self._report.plan(_TITLE, verb, link.tag, self._path(link.asset))
            return
        self._note_sent(assets, difference.add)  # first, since a watcher reads sidecars at once
        unsettled: set[str] = set()
        while stamps := self._undo(difference.unanswered) or self._send_round(difference):
            unsettled |= self._wait_for(stamps)
            self._report.on_step("Reading the tags back")
            difference = self._compare(difference.assets - unsettled, wanted)
        # Immich may have worked through an earlier run's changes in the meantime.
        if stored := {it for it, old in earlier.items() if self._account.assets[it].stamp != old}:
            self._compare(stored, wanted)
        self._note_sent(assets)
        self._conclude(assets, difference.assets, wanted)

    def _note_sent(self, assets: Collection[str], coming: Iterable[Link] = ()) -> None:
        ours = (link for link, entry in self._ledger.entries.items() if entry.state != "users")
        note_sent_tags(self._ledger.catalog, self._files, assets, [*ours, *coming])

    def _compare(self, assets: Collection[str], wanted: set[Link]) -> Difference:
        read = partial(self._read, assets, self._our_tags(wanted))
        return self._ledger.compare(self._stamps(assets), wanted, read)

    def _hold_back(self, difference: Difference, wanted: set[Link]) -> None:
        """Leaves out the assets on which tags would not last, or would cost their own keywords."""
        assets, due = self._account.assets, difference.assets
        read_only = self._in_read_only_folders(due)
        self._warn(_CANNOT_LAST, read_only)
        if early := {it for it in due - read_only if not assets[it].is_ready}:
            self._report.notes[_NOT_READY] += len(early)
        due -= read_only | early
        ours = self._our_tags(wanted)
        own = {
            Link(it, tag)
            for it in due
            for tag in sidecar_tags(assets[it], self._files.get(it, [])) - ours
        }
        known = self._read({it.asset for it in own}, {it.tag for it in own}, is_exact=False)
        self._warn(_UNREAD_KEYWORDS, unread := {link.asset for link in own - known})
        difference.keep_only(due - unread)

    def _conclude(self, assets: Collection[str], untried: set[str], wanted: set[Link]) -> None:
        hopeless, waiting = self._in_read_only_folders(untried), set(untried)
        for link, entry in self._ledger.entries.items():
            if entry.is_hopeless:
                self._sent.discard(link)
            if entry.state in ("adding", "removing") and link.asset in assets:
                (hopeless if entry.is_hopeless else waiting).add(link.asset)
        self._report.tallies[_TITLE].update(
            "add" if it in wanted else "remove" for it in self._sent
        )
        self._warn(_CANNOT_LAST, hopeless)
        if waiting := waiting - hopeless:
            self._report.notes[_UNCONFIRMED] += len(waiting)

    def _undo(self, links: list[Link]) -> dict[str, str]:
        """Immich ignores a change that already shows, so it is undone for the next round to repeat.

        One tag of each asset is enough, since Immich stores all of them with any change.
        """
        groups = defaultdict(list)
        for link in {it.asset: it for it in links}.values():
            is_adding = self._ledger.entries[link].state == "adding"
            groups["DELETE" if is_adding else "PUT", link.tag].append(link.asset)
        ids = self._tag_ids(create={tag for _, tag in groups}) if groups else {}
        for (method, tag), assets in groups.items():
            for batch in batches(assets, ASSETS_PER_WRITE):
                self._call(method, f"/tags/{ids[tag]}/assets", list[answers.Result], {"ids": batch})
        self._ledger.answered(links, stamps := self._stamps(it.asset for it in links))
        self._sent.update(links)
        return stamps

    def _send_round(self, difference: Difference) -> dict[str, str]:
        """Returns the stamp of each asset that was changed, from before the change."""
        removing = {link.asset: link.tag for link in difference.remove}
        adding = defaultdict(set)
        for link in difference.add:
            if link.asset not in removing:
                adding[link.asset].add(link.tag)
        groups = defaultdict(list)
        for asset in self._worth_trying(adding):
            groups[frozenset(adding[asset])].append(asset)
        leaving = defaultdict(list)
        for asset, tag in removing.items():
            leaving[tag].append(asset)
        stamps = self._stamps([*removing, *(it for group in groups.values() for it in group)])
        if not stamps:
            return stamps
        self._report.on_step(f"Sending the tags of {len(stamps):,} files")
        ids = self._tag_ids(create={tag for tags in groups for tag in tags})
        for tag, assets in leaving.items():
            for batch in batches(assets, ASSETS_PER_WRITE) if tag in ids else ():
                self._remove(tag, ids[tag], batch, stamps)
        for tags, assets in groups.items():
            for batch in batches(assets, ASSETS_PER_WRITE):
                links = [Link(asset, tag) for asset in batch for tag in tags]
                self._ledger.intend(links, "adding")
                body = {"tagIds": [ids[tag] for tag in tags], "assetIds": batch}
                self._call("PUT", "/tags/assets", answers.Count, body)
                self._ledger.answered(links, stamps)
                self._sent.update(links)
        return stamps

    def _remove(self, tag: str, id: str, assets: list[str], stamps: dict[str, str]) -> None:
        self._ledger.intend(links := [Link(it, tag) for it in assets], "removing")
        results = self._call("DELETE", f"/tags/{id}/assets", list[answers.Result], {"ids": assets})
        self._ledger.answered(links, stamps)
        self._sent.update(Link(it["id"], tag) for it in results if it["success"])
        # A search for a tag also finds the assets that have only a tag beneath it.
        absent = (it["id"] for it in results if it.get("error") == "not_found")
        self._ledger.record({Link(it, tag): Entry("users") for it in absent})

    def _worth_trying(self, assets: Iterable[str]) -> Iterator[str]:
        """An external folder may be read-only, so a few of its assets go before the others."""
        writable = {self._folder(it) for it in self._external(lambda it: it.state == "added")}
        on_trial = self._external(lambda it: it.state == "adding")
        trials = Counter(map(self._folder, on_trial))
        for asset in sorted(assets):
            folder = self._folder(asset)
            if self._account.assets[asset].checksum or folder in writable or asset in on_trial:
                yield asset
            elif trials[folder] < _TRIALS_PER_FOLDER:
                trials[folder] += 1
                yield asset

    def _in_read_only_folders(self, assets: Iterable[str]) -> set[str]:
        """Where each trial has failed, and no tag has ever lasted."""
        failures = Counter(map(self._folder, self._external(lambda it: it.is_hopeless)))
        for asset in self._external(lambda it: it.state == "added"):
            failures.pop(self._folder(asset), None)
        return {it for it in assets if failures[self._folder(it)] >= _TRIALS_PER_FOLDER}

    def _external(self, test: Callable[[Entry], bool]) -> set[str]:
        """The assets of external libraries that have such an entry in the ledger."""
        chosen = {link.asset for link, entry in self._ledger.entries.items() if test(entry)}
        known = filter(None, map(self._account.assets.get, chosen))
        return {it.id for it in known if it.is_shown and not it.checksum}

    def _wait_for(self, stamps: Mapping[str, str]) -> set[str]:
        """Until Immich has worked through the changes. Returns the assets for which it has not."""
        waiting, progressed = set(stamps), time.monotonic()
        while waiting and time.monotonic() - progressed < PATIENCE_SECONDS:
            self._report.on_step(f"Waiting for Immich to store the tags of {len(waiting):,} files")
            time.sleep(PAUSE_SECONDS)
            self._account.list_changes()
            if done := {it for it in waiting if self._account.assets[it].stamp != stamps[it]}:
                waiting, progressed = waiting - done, time.monotonic()
        time.sleep(PAUSE_SECONDS)  # The stamp moves a moment before the tags are replaced.
        return waiting

    def _read(self, assets: Collection[str], tags: set[str], is_exact: bool = True) -> set[Link]:
        """Asks for each asset or for each tag, whichever are fewer."""
        spelt = str if is_exact else plain_tag
        found: set[Link] = set()
        if len(assets) <= len(tags):
            for asset in assets:
                with suppress(GoneError):
                    own = self._call("GET", f"/assets/{asset}", answers.Tagged)["tags"]
                    found.update(Link(asset, spelt(it["value"])) for it in own)
        else:
            for tag, id in self._tag_ids().items():
                if spelt(tag) in tags:
                    listed = self._account.search(tagIds=[id])
                    found.update(Link(it["id"], spelt(tag)) for it in listed)
        return {link for link in found if link.tag in tags}

    def _tag_ids(self, create: Collection[str] = ()) -> dict[str, str]:
        tags = self._call("GET", "/tags", list[answers.Tag])
        if new := sorted(set(create) - {it["value"] for it in tags}):
            tags += self._call("PUT", "/tags", list[answers.Tag], {"tags": new})
        return {it["value"]: it["id"] for it in tags}

    def _our_tags(self, wanted: set[Link]) -> set[str]:
        return {link.tag for link in (*wanted, *self._ledger.entries)}

    def _stamps(self, assets: Iterable[str]) -> dict[str, str]:
        return {it: self._account.assets[it].stamp for it in assets}

    def _path(self, asset: str) -> str:
        return self._account.assets[asset].path

    def _folder(self, asset: str) -> str:
        return self._path(asset).rpartition("/")[0]

    def _warn(self, text: str, assets: Iterable[str]) -> None:
        for asset in assets:
            self._report.warnings[text].add(self._path(asset))
