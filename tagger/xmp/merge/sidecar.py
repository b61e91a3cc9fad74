"""A sidecar's new bytes, from its old ones and our keywords.

Each list is split into the user's items and those that our record claims. The user's stay, the
claims of the files at hand are made anew, and only the difference is applied to the XML.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from tagger.xmp.merge import editing
from tagger.xmp.merge.sources import Items, Levels, Source, SourceValues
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
    unedited_copies,
    users_digest,
    users_items,
)


class FileTags(NamedTuple):
    """What a sidecar should say of one file. Without keywords, all we added is taken back."""

    file: str
    """Its extension, which tells it from the others that share the sidecar."""
    keywords: tuple[Levels, ...] = ()
    regions: Callable[[], list[Element]] = list
    """Asked for if `add_regions` is set, or to keep those current that were added before."""
    add_regions: bool = False
    written: tuple[Levels, ...] | None = None
    """Keywords written before, which stay away if they have vanished. None puts all back."""


@dataclass(frozen=True, slots=True)
class Merged:
    data: bytes | None
    """The old bytes themselves if nothing changed. None if there should be no sidecar."""
    vanished: dict[str, set[Levels]]
    """By file, the keywords that were left away."""


@dataclass(frozen=True, slots=True)
class _Before:
    """What the sidecar held when it was read. The dictionaries have an entry for each list."""

    record: SidecarRecord
    copies: set[str]
    """The lists and properties that are still as we copied them."""
    present: dict[str, Counter[str]]
    users: dict[str, dict[str, Element]]
    users_levels: set[str]
    """Apps flatten the user's `Sport|running` into the same word as our `running`."""
    is_disposable: bool
    """Whether we made it, and it holds only copies and what we added."""

    @classmethod
    def read(cls, packet: Packet, record: SidecarRecord) -> Self:
        copies = unedited_copies(packet, record)
        present = {
            name: Counter(key_of(name, item) for item in items(packet.find(name))) for name in LISTS
        }
        users = {name: users_items(packet, record, name) for name in LISTS}
        levels = {
            level
            for name in SEPARATORS.keys() - copies
            for key in users[name]
            for level in levels_of(name, key)
        }
        is_disposable = (
            record.made
            and copies == record.copies.keys()
            and all(it.tag == RECORD or it.tag in copies for it in packet.properties())
            and not packet.root.xpath("//comment()")
        )
        return cls(record, copies, present, users, levels, is_disposable)


@dataclass(frozen=True, slots=True)
class _Plan:
    """What we want for one file, by list."""

    tags: FileTags
    claimed: dict[str, set[str]]
    """What we had added for it."""
    wanted: dict[str, Items]
    adding: dict[str, Items]
    """What is wanted, less what has vanished and stays away."""


def merge(
    data: bytes | None,
    catalog: str,
    files: Sequence[FileTags],
    sharing: Collection[str],
    sources: Callable[[], Sequence[Source]] | None,
) -> Merged:
    """`sharing` has all files of this sidecar. Without `sources`, copies are not refreshed."""
    packet = Packet() if data is None else Packet(data)
    old = SidecarRecord(made=True) if data is None else read_record(packet)
    earlier, others = _split_claims(old, catalog, files, sharing)
    values = None
    if sources and (others or any(it.keywords or it.add_regions for it in files) or old.claims):
        values = SourceValues.gather(sources())
    before = _Before.read(packet, old)
    has_tags_list = packet.find(TAGS_LIST) is not None or bool(values and values.has_tags_list)
    lists = [name for name in LISTS if name != TAGS_LIST or has_tags_list]
    plans = [_plan(before, tags, earlier[tags.file], lists) for tags in files]

    theirs: dict[str, Items] = {name: dict(before.users[name]) for name in LISTS}
    theirs[FLAT] |= {key: key for key in before.present[FLAT] if key in before.users_levels}
    copied = before.copies & LISTS.keys()
    if values and (others or any(any(plan.wanted.values()) for plan in plans)):
        copied |= _lists_to_start(before, plans, values)
        roots = {key.partition("|")[0] for key in old.claimed(HIERARCHICAL)}
        roots |= {keyword[0] for tags in files for keyword in tags.keywords}
        _add_own_lists(values, packet, before, files, copied)
        theirs |= {name: values.items(name, roots) for name in copied}
    else:
        values = None

    vanished = {plan.tags.file: _vanished(plan, theirs) for plan in plans}
    claims = [_less(it, theirs) for it in (*others, *(_claim(catalog, plan) for plan in plans))]
    claims = [claim for claim in claims if any(claim.added.values())]
    if not claims:
        if before.is_disposable:
            return Merged(None, vanished)
        if not old.claims:
            return Merged(data, vanished)
        if not old.made:
            theirs |= {name: {} for name in copied}

    new = replace(old, claims=claims, created=set(old.created), copies=dict(old.copies))
    if values and old.made:
        _copy_properties(packet, new, before.copies, values)
    changed = False
    for name in LISTS:
        ours = {key: item for plan in plans for key, item in plan.adding.get(name, {}).items()}
        changed |= _update_list(packet, new, name, before, theirs[name], ours)
        if name in copied:
            new.copies[name] = users_digest(packet, new, name)
    if not claims:
        editing.remove(packet, RECORD)
    elif changed or new.to_text() != old.to_text():
        editing.put(packet, new_element(RECORD, new.to_text()))
    else:
        return Merged(data, vanished)
    data = editing.to_bytes(packet, data or b"")
    Packet(data)  # Whatever was copied in, the result must parse.
    return Merged(data, vanished)


def _split_claims(
    record: SidecarRecord, catalog: str, files: Sequence[FileTags], sharing: Collection[str]
) -> tuple[dict[str, SidecarRecord], list[Claim]]:
    """This catalog's claims for each file at hand, and all the others."""
    earlier, others = {tags.file: SidecarRecord() for tags in files}, list[Claim]()
    for claim in record.claims:
        alike = (file for file in sharing if file.lower() == claim.file.lower())
        # The first file takes over the claim of one that has gone.
        owner = claim.file if claim.file in sharing else next(alike, files[0].file)
        is_at_hand = claim.catalog == catalog and owner in earlier
        (earlier[owner].claims if is_at_hand else others).append(claim)
    return earlier, others


def _plan(before: _Before, tags: FileTags, earlier: SidecarRecord, lists: Sequence[str]) -> _Plan:
    plan = _Plan(tags, {name: earlier.claimed(name) for name in lists}, {}, {})
    for name, claimed in plan.claimed.items():
        wanted: Items
        if name == REGIONS:
            edited = set(map(region_id, before.users[name].values()))
            regions = tags.regions() if tags.add_regions or claimed else []
            wanted = {digest(it): it for it in regions if region_id(it) not in edited}
            written = claimed
        else:
            keys = (spell(name, keyword) for keyword in tags.keywords)
            wanted = {key: key for key in keys if name != FLAT or key not in before.users_levels}
            written = claimed | {spell(name, keyword) for keyword in tags.written or ()}
        gone = set() if tags.written is None else written - before.present[name].keys()
        plan.wanted[name] = wanted
        plan.adding[name] = {key: item for key, item in wanted.items() if key not in gone}
    return plan


def _lists_to_start(before: _Before, plans: Sequence[_Plan], values: SourceValues) -> set[str]:
    """Empty lists that are about to get items. They would hide the user's, so those go first."""
    offered = {REGIONS: bool(values.regions), TAGS_LIST: values.has_tags_list}
    return {
        name
        for name in LISTS
        if not before.present[name]
        and (
            (before.record.made and name not in before.record.copies and offered.get(name))
            or any(plan.adding.get(name) for plan in plans)
        )
    }


def _add_own_lists(
    values: SourceValues,
    packet: Packet,
    before: _Before,
    files: Sequence[FileTags],
    copied: Collection[str],
) -> None:
    """The lists that the user keeps in the sidecar are a source for the lists that we copy."""
    # A flat word like ours that no hierarchy holds may be what is left of a vanished keyword.
    leftovers = {it[-1] for tags in files for it in tags.keywords if before.record.claims}
    leftovers -= {*before.present[HIERARCHICAL], *before.present[TAGS_LIST]}
    for name, users in before.users.items():
        if name not in copied:
            values.add_list(name, {key: users[key] for key in users if key not in leftovers})
    values.add_misspelled(packet)


def _vanished(plan: _Plan, theirs: dict[str, Items]) -> set[Levels]:
    return {
        keyword
        for name in plan.wanted.keys() - {REGIONS}
        for keyword in plan.tags.keywords
        if (key := spell(name, keyword)) in plan.wanted[name]
        and key not in plan.adding[name]
        and key not in theirs[name]
    }


def _claim(catalog: str, plan: _Plan) -> Claim:
    added = {
        name: sorted(wanted.keys() & {*plan.adding[name], *plan.claimed[name]})
        for name, wanted in plan.wanted.items()
    }
    return Claim(catalog, plan.tags.file, added)


def _less(claim: Claim, theirs: dict[str, Items]) -> Claim:
    """A claim without the user's items. An empty TagsList entry says that none there is ours."""
    added = {
        name: [key for key in keys if key not in theirs[name]] for name, keys in claim.added.items()
    }
    return replace(claim, added={name: it for name, it in added.items() if it or name == TAGS_LIST})


def _copy_properties(
    packet: Packet, record: SidecarRecord, copies: set[str], values: SourceValues
) -> None:
    for name in copies - LISTS.keys() - values.properties.keys():
        editing.remove(packet, name)
        del record.copies[name]
    present = {element.tag for element in packet.properties()}
    for name, element in values.properties.items():
        is_new = name not in record.copies and name not in present
        if is_new or (name in copies and digest(element) != record.copies[name]):
            editing.put(packet, values.copy_of(name))
            record.copies[name] = digest(element)


def _update_list(
    packet: Packet, record: SidecarRecord, name: str, before: _Before, theirs: Items, ours: Items
) -> bool:
    """Returns whether the list changed."""
    present, claimed = before.present[name], record.claimed(name)
    wanted = theirs | {key: item for key, item in ours.items() if key in claimed}
    missing = [item for key, item in wanted.items() if key not in present]
    # Where the user has typed a keyword that we had added, one of the two is enough.
    surplus = {key: 1 for key in before.record.claimed(name) if present[key] > 1}
    surplus |= {key: present[key] for key in present.keys() - {"", *wanted, *claimed}}
    if not missing and not surplus:
        return False
    if packet.find(name) is None:
        record.created.add(name)
    array = editing.open_list(packet, name)
    for item in reversed(list(array.iterchildren("*"))):
        if surplus.get(key := key_of(name, item)):
            surplus[key] -= 1
            editing.detach(item)
    editing.add_items(array, missing)
    if not len(array) and name in record.created:
        editing.remove(packet, name)
        record.created.remove(name)
    return True
