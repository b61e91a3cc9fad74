"""A sidecar's new bytes, from its old ones and our keywords.

Each list is split into the user's items and those that our record claims. The user's stay, the
claims of the files at hand are made anew, and only the difference is applied to the XML.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from tagger.sidecars.merge import editing
from tagger.sidecars.merge.marks import put_on, take_off
from tagger.sidecars.merge.sources import Items, Levels, Source, SourceValues
from tagger.xmp.marks import NO_MARKS, MarkKind, Marks, marked_with
from tagger.xmp.packet import (
    FLAT,
    HIERARCHICAL,
    REGIONS,
    SEPARATORS,
    TAGS_LIST,
    WINDOWS_LISTS,
    Element,
    Packet,
    digest,
    items,
    new_element,
    qualified,
    region_id,
)
from tagger.xmp.record import (
    LISTS,
    OPTIONAL_LISTS,
    RECORD,
    Claim,
    Mark,
    SidecarRecord,
    held_marks,
    key_of,
    levels_of,
    read_record,
    spell,
    unedited_copies,
    users_digest,
    users_items,
)

_SIGNS_OF_STRIPPING = {FLAT, HIERARCHICAL} | {
    qualified(name)
    for name in ("xmp:CreatorTool", "xmp:Rating", "dc:description", "dc:title", "mwg-rs:Regions")
}
"""A program that drops one of these is not trusted with the rest."""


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
    rejected: tuple[Levels, ...] = ()
    """Keywords that go, whichever catalog added them."""
    marks: Marks | None = NO_MARKS
    """Given where the user has none, beside those given before. None takes those back."""


@dataclass(frozen=True, slots=True)
class Merged:
    data: bytes | None
    """The old bytes themselves if nothing changed. None if there should be no sidecar."""
    vanished: dict[str, set[Levels]] = field(default_factory=dict)
    """By file, the keywords that were left away."""
    last_copies: frozenset[str] = frozenset()
    """The lists and properties that their source has lost, and that are the user's from now on."""
    holds_copies: bool = False
    """Whether it repeats what other files say, and so must be as private as they are."""
    has_other_claims: bool = False
    """Whether it holds keywords from another catalog."""
    marks: Marks = field(default_factory=dict)
    """The stars and label of this catalog that it holds."""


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
            and Counter(it.tag for it in packet.properties()) <= Counter({RECORD, *copies})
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
    catalog: str | None,
    files: Sequence[FileTags],
    sharing: Collection[str],
    sources: Callable[[], Sequence[Source]],
) -> Merged:
    """`sharing` has all files of this sidecar. A `catalog` of None takes back the claims of all."""
    packet = Packet() if data is None else Packet(data)
    old = SidecarRecord(made=True) if data is None else read_record(packet)
    was_ours = bool(old.claims or old.marks)
    if not was_ours and not any(it.keywords or it.add_regions or it.marks for it in files):
        return Merged(data)
    values = SourceValues.gather(sources())
    kept, given = _clear_marks(packet, old, catalog, files, values)
    before = _Before.read(packet, old)
    holds_copies = old.made or bool(values.places_of(FLAT))
    earlier, others = _split_claims(before, catalog, files, sharing)
    lists = _lists_in_use(packet, before, values)
    plans = [_plan(before, tags, earlier[tags.file], lists) for tags in files]
    is_staying = bool(others or kept or given) or any(any(plan.wanted.values()) for plan in plans)

    copied = before.copies & LISTS.keys() | _lists_to_start(before, plans, values)
    if old.made and (kept or given):  # With no keyword of ours, it would still hide the user's.
        held = (name for name in lists if name not in old.copies and values.items(name, ()))
        copied |= {name for name in held if not before.present[name]}
    _add_own_lists(values, packet, before, files, copied)
    roots = {key.partition("|")[0] for key in old.claimed(HIERARCHICAL)}
    roots |= {keyword[0] for tags in files for keyword in tags.keywords}
    offered = {name: values.items(name, roots) for name in copied}
    lost = _last_copies(packet, before, values, offered)
    copied -= lost
    theirs: dict[str, Items] = {name: dict(before.users[name]) for name in LISTS}
    theirs[FLAT] |= {key: key for key in before.present[FLAT] if key in before.users_levels}
    for name in offered if is_staying else ():
        theirs[name] = theirs[name] | offered[name] if name in lost else offered[name]

    vanished = {plan.tags.file: _vanished(plan, theirs) for plan in plans}
    ours = [_claim(catalog or "", plan) for plan in plans]
    claims = [it for claim in others + ours if any((it := _less(claim, theirs)).added.values())]
    is_mixed = any(claim.catalog != catalog for claim in claims)
    marks = {kind: it.value for kind, it in kept.items() if it.catalog == catalog} | given
    unchanged = Merged(data, vanished, lost, holds_copies, is_mixed, marks)
    is_ours = bool(claims or kept or given)
    if not is_ours:
        if before.is_disposable and not lost:
            return Merged(None, vanished)
        if not was_ours:
            return Merged(data, vanished)
    if not claims and not old.made:
        theirs |= {name: {} for name in copied}

    copies = old.copies | dict.fromkeys(lost, "")
    new = SidecarRecord(claims, old.made, set(old.created), copies)
    if is_staying and old.made:
        _copy_properties(packet, new, before.copies - lost, values)
    new.marks = kept | {it: put_on(packet, it, given[it], catalog or "") for it in given}
    changed = bool(given)
    for name in LISTS:
        adding = {key: item for plan in plans for key, item in plan.adding.get(name, {}).items()}
        changed |= _update_list(packet, new, name, before, theirs[name], adding)
        if name in copied:
            new.copies[name] = users_digest(packet, new, name)
    places = {name: values.places_of(name) for name, copy in new.copies.items() if copy}
    new.sources = {name: count for name, count in places.items() if count > 1}
    if not is_ours:
        editing.remove(packet, RECORD)
    elif changed or new.to_text() != old.to_text():
        editing.put(packet, new_element(RECORD, new.to_text()))
    else:
        return unchanged
    data = editing.to_bytes(packet, data or b"")
    Packet(data)  # Whatever was copied in, the result must parse.
    return replace(unchanged, data=data)


def without_written_back(data: bytes, rejected: Collection[Levels]) -> bytes:
    """Takes rejected keywords out of `TagsList`, where Immich has put them back.

    Until it reads a sidecar again, Immich remembers our keywords, and writes them to this list
    alone with each change of tags. One that is also in the user's hierarchical list was typed.
    """
    packet = Packet(data)
    record = read_record(packet)
    copies = unedited_copies(packet, record)
    listed, typed = (
        {} if name in copies else users_items(packet, record, name)
        for name in (TAGS_LIST, HIERARCHICAL)
    )
    keys = {spell(TAGS_LIST, it) for it in rejected if spell(HIERARCHICAL, it) not in typed}
    if not (unwanted := keys & listed.keys()):
        return data
    for item in list(editing.open_list(packet, TAGS_LIST).iterchildren("*")):
        if key_of(TAGS_LIST, item) in unwanted:
            editing.detach(item)
    return editing.to_bytes(packet, data)


def _clear_marks(
    packet: Packet,
    record: SidecarRecord,
    catalog: str | None,
    files: Sequence[FileTags],
    values: SourceValues,
) -> tuple[dict[MarkKind, Mark], dict[MarkKind, str]]:
    """Takes off the marks that go. Returns those that stay, and the values still to be put on.

    One goes too once the photo has the user's own, which the sidecar would hide.
    """
    wanted = {kind: value for tags in files for kind, value in (tags.marks or {}).items()}
    takes_back = any(tags.marks is None for tags in files)
    kept = held_marks(packet, record)
    for kind, mark in list(kept.items()):
        is_unwanted = takes_back or wanted.get(kind, mark.value) != mark.value
        is_hiding = marked_with(values.properties.get, kind)
        if (is_unwanted and catalog in (None, mark.catalog)) or is_hiding:
            take_off(packet, {kind: kept.pop(kind)})
    return kept, {
        kind: value
        for kind, value in wanted.items()
        if not (marked_with(packet.find, kind) or marked_with(values.properties.get, kind))
    }


def _split_claims(
    before: _Before, catalog: str | None, files: Sequence[FileTags], sharing: Collection[str]
) -> tuple[dict[str, SidecarRecord], list[Claim]]:
    """This catalog's claims for each file at hand, and all the others less what was rejected."""
    earlier, others = {tags.file: SidecarRecord() for tags in files}, list[Claim]()
    rejected = {tags.file: tags.rejected for tags in files}
    for claim in before.record.claims:
        alike = (file for file in sharing if file.lower() == claim.file.lower())
        # The first file takes over the claim of one that has gone.
        owner = claim.file if claim.file in sharing else next(alike, files[0].file)
        if catalog in (None, claim.catalog) and owner in earlier:
            earlier[owner].claims.append(claim)
        else:
            others.append(_without_rejected(claim, rejected.get(owner, ())))
    return earlier, [claim for claim in others if any(claim.added.values())]


def _without_rejected(claim: Claim, rejected: Sequence[Levels]) -> Claim:
    added = {}
    for name, keys in claim.added.items():
        spelled = {spell(name, keyword) for keyword in rejected}
        added[name] = [key for key in keys if key not in spelled]
    if added != claim.added:
        added.pop(REGIONS, None)  # Their names repeat the keywords.
    return replace(claim, added=added)


def _lists_in_use(packet: Packet, before: _Before, values: SourceValues) -> list[str]:
    in_use = dict.fromkeys(LISTS, True)
    in_use[TAGS_LIST] = packet.find(TAGS_LIST) is not None or values.has_tags_list
    for name in WINDOWS_LISTS:
        in_use[name] = bool(before.present[name] or (before.record.made and values.lists.get(name)))
    return [name for name in LISTS if in_use[name]]


def _last_copies(
    packet: Packet, before: _Before, values: SourceValues, offered: dict[str, Items]
) -> frozenset[str]:
    """The copies that must not follow their source, since it has lost what they hold.

    A source that still has a property was edited. It was stripped if the property is in fewer
    places than it was, as when a caption falls back from XMP to what the camera put in EXIF.
    """
    found = packet.by_name() if before.copies - LISTS.keys() else {}
    at_risk = {name for name in offered if before.users[name].keys() - offered[name].keys()}
    at_risk |= {
        name
        for name in before.copies & found.keys() - LISTS.keys()
        if digest(values.properties.get(name)) != before.record.copies[name]
        and not values.is_needless(found[name])
    }
    lost = {it for it in at_risk if values.places_of(it) < before.record.sources.get(it, 1)}
    return frozenset(at_risk if lost & _SIGNS_OF_STRIPPING else lost)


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
    offered = {REGIONS: bool(values.lists.get(REGIONS)), TAGS_LIST: values.has_tags_list}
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
    """A claim without the user's items. An optional list's empty entry says that none is ours."""
    added = {
        name: [key for key in keys if key not in theirs[name]] for name, keys in claim.added.items()
    }
    return replace(
        claim, added={name: it for name, it in added.items() if it or name in OPTIONAL_LISTS}
    )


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
            editing.put(packet, deepcopy(element), is_new=is_new)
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
