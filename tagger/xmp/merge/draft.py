"""A sidecar being changed.

Each list is split into the user's items and those that our record claims. The user's stay, the
claims of the files at hand are made anew, and only the difference is applied to the XML.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from tagger.xmp.merge import editing
from tagger.xmp.merge.copies import Levels, Seeds
from tagger.xmp.read.packet import (
    FLAT,
    HIERARCHICAL,
    REGIONS,
    SEPARATORS,
    TAGS_LIST,
    Element,
    Packet,
    digest,
    items,
    new_element,
    region_id,
)
from tagger.xmp.read.record import (
    LISTS,
    RECORD,
    Claim,
    SidecarRecord,
    key_of,
    levels_of,
    read_record,
    spell,
    untouched_seeds,
    users_digest,
    users_items,
)

Items = dict[str, Element | str]


class Wish(NamedTuple):
    """What a sidecar should say of one file. Without keywords, all we added is taken back."""

    file: str
    """Its extension, which tells it from the others that share the sidecar."""
    keywords: tuple[Levels, ...] = ()
    regions: Callable[[], list[Element]] = list
    """Asked for if `add_regions` is set, or to keep those current that were added before."""
    add_regions: bool = False
    written: tuple[Levels, ...] | None = None
    """Keywords written before, which stay away if they have vanished. None puts all back."""


class Draft:
    def __init__(self, data: bytes | None) -> None:
        self.data = data
        self.packet = Packet() if data is None else Packet(data)
        self.record = SidecarRecord(made=True) if data is None else read_record(self.packet)
        self.vanished: dict[str, set[Levels]] = {}
        self.regions: dict[str, Items] = {}
        self._recorded = self.record.to_text() if self.record.claims else None
        self._copies = untouched_seeds(self.packet, self.record)
        self._claimed = {name: self.record.claimed(name) for name in LISTS}
        self._present = {
            name: Counter(key_of(name, item) for item in items(self.packet.find(name)))
            for name in LISTS
        }
        self._own = {name: users_items(self.packet, self.record, name) for name in LISTS}
        self._theirs: dict[str, Items] = {name: dict(self._own[name]) for name in LISTS}
        self._ours: dict[str, Items] = {name: {} for name in LISTS}
        self._earlier: dict[str, SidecarRecord] = {}
        self._unedited = self._is_unedited()
        self._has_tags_list = self.packet.find(TAGS_LIST) is not None
        self._changed = False
        # An app flattens the user's `Sport|running` into the same word as our `running`.
        self._their_levels = {
            level
            for name in SEPARATORS.keys() - self._copies
            for key in self._own[name]
            for level in levels_of(name, key)
        }
        self._theirs[FLAT] |= {key: key for key in self._present[FLAT] if key in self._their_levels}

    def _is_unedited(self) -> bool:
        """Whether we made it, and deleting it would lose nothing."""
        return (
            self.record.made
            and self._copies == self.record.seeds.keys()
            and all(each.tag in {RECORD, *self._copies} for each in self.packet.properties())
            and not self.packet.root.xpath("//comment()")
        )

    def take_back(self, catalog: str, wishes: Sequence[Wish], sharing: Collection[str]) -> None:
        self._earlier = {wish.file: SidecarRecord() for wish in wishes}
        claims, self.record.claims = self.record.claims, []
        for claim in claims:
            owner = _owner(claim.file, sharing) or wishes[0].file
            taken = claim.catalog == catalog and owner in self._earlier
            (self._earlier[owner] if taken else self.record).claims.append(claim)
        edited = set(map(region_id, self._own[REGIONS].values()))
        for wish in wishes:
            wanted = wish.add_regions or self._earlier[wish.file].claimed(REGIONS)
            regions = wish.regions() if wanted else []
            self.regions[wish.file] = {digest(r): r for r in regions if region_id(r) not in edited}

    def seed(self, seeds: Seeds, wishes: Sequence[Wish]) -> None:
        self._has_tags_list |= seeds.has_tags_list
        for name in LISTS:
            blank = not self._present[name] and name not in self._copies
            first = self.record.made and name not in self.record.seeds
            offered = (
                seeds.regions if name == REGIONS else name == TAGS_LIST and seeds.has_tags_list
            )
            if blank and ((first and offered) or any(self._to_add(name, wish) for wish in wishes)):
                self._copies.add(name)
        # A flat word like ours that no hierarchy holds may be what is left of a vanished keyword.
        leftovers = {it[-1] for wish in wishes for it in wish.keywords if self._recorded}
        leftovers -= {*self._present[HIERARCHICAL], *self._present[TAGS_LIST]}
        for name in LISTS:
            if name not in self._copies:
                own = self._own[name]
                seeds.add_list(name, {key: own[key] for key in own if key not in leftovers})
        seeds.add_misspelled(self.packet)
        roots = {key.partition("|")[0] for key in self.record.claimed(HIERARCHICAL)}
        roots |= {keyword[0] for wish in wishes for keyword in wish.keywords}
        for name in self._copies & LISTS.keys():
            self._theirs[name] = seeds.items(name, roots)
        if self.record.made:
            self._seed_properties(seeds)

    def _seed_properties(self, seeds: Seeds) -> None:
        for name in self._copies - LISTS.keys() - seeds.properties.keys():
            editing.remove(self.packet, name)
            del self.record.seeds[name]
        present = {element.tag for element in self.packet.properties()}
        for name, element in seeds.properties.items():
            new = name not in self.record.seeds and name not in present
            if new or (name in self._copies and digest(element) != self.record.seeds[name]):
                editing.put(self.packet, seeds.copy_of(name))
                self.record.seeds[name] = digest(element)

    def _wanted(self, name: str, wish: Wish) -> Items:
        if name == REGIONS:
            return self.regions[wish.file]
        if name == TAGS_LIST and not self._has_tags_list:
            return {}
        keys = (spell(name, keyword) for keyword in wish.keywords)
        return {key: key for key in keys if name != FLAT or key not in self._their_levels}

    def _to_add(self, name: str, wish: Wish) -> Items:
        """What is wanted, less what has vanished and stays away."""
        wanted = self._wanted(name, wish)
        if wish.written is None:
            return wanted
        before = self._earlier[wish.file].claimed(name)
        if name != REGIONS:
            before |= {spell(name, keyword) for keyword in wish.written}
        gone = before - self._present[name].keys()
        return {key: item for key, item in wanted.items() if key not in gone}

    def claim(self, catalog: str, wish: Wish) -> None:
        added = {}
        vanished = self.vanished[wish.file] = set()
        for name in LISTS:
            wanted = self._wanted(name, wish).keys() - self._theirs[name].keys()
            to_add = self._to_add(name, wish)
            self._ours[name] |= to_add
            keys = wanted & (to_add.keys() | self._earlier[wish.file].claimed(name))
            if keys or (name == TAGS_LIST and self._has_tags_list):
                added[name] = sorted(keys)
            if name != REGIONS and (away := wanted - to_add.keys()):
                vanished |= {keyword for keyword in wish.keywords if spell(name, keyword) in away}
        self.record.claims.append(Claim(catalog, wish.file, added))

    def finish(self) -> bytes | None:
        record = self.record
        claims = (self._without_theirs(claim) for claim in record.claims)
        record.claims = [claim for claim in claims if any(claim.added.values())]
        if not record.claims:
            if self._unedited:
                return None
            if self._recorded is None:
                return self.data
            if not record.made:
                self._theirs |= {name: {} for name in self._copies & LISTS.keys()}
        for name in LISTS:
            self._apply(name)
            if name in self._copies:
                record.seeds[name] = users_digest(self.packet, record, name)
        if not record.claims:
            editing.remove(self.packet, RECORD)
        elif (text := record.to_text()) != self._recorded or self._changed:
            editing.put(self.packet, new_element(RECORD, text))
        else:
            return self.data
        data = editing.to_bytes(self.packet, self.data or b"")
        Packet(data)  # Whatever was copied in, the result must parse.
        return data

    def _without_theirs(self, claim: Claim) -> Claim:
        added = {
            name: [key for key in keys if key not in self._theirs[name]]
            for name, keys in claim.added.items()
        }
        return replace(claim, added=added)

    def _apply(self, name: str) -> None:
        present, claimed = self._present[name], self.record.claimed(name)
        wanted = self._theirs[name] | {k: v for k, v in self._ours[name].items() if k in claimed}
        missing = [item for key, item in wanted.items() if key not in present]
        surplus = {key: n for key, n in present.items() if key not in {"", *wanted, *claimed}}
        surplus = {key: 1 for key in self._claimed[name] if present[key] > 1} | surplus
        if not missing and not surplus:
            return
        self._changed = True
        if self.packet.find(name) is None:
            self.record.created.add(name)
        array = editing.open_list(self.packet, name)
        for item in reversed(list(array.iterchildren("*"))):
            if surplus.get(key := key_of(name, item)):
                surplus[key] -= 1
                editing.detach(item)
        editing.add_items(array, missing)
        if not len(array) and name in self.record.created:
            editing.remove(self.packet, name)
            self.record.created.remove(name)


def _owner(file: str, sharing: Collection[str]) -> str | None:
    """None if the file is gone."""
    alike = (other for other in sharing if other.lower() == file.lower())
    return file if file in sharing else next(alike, None)
