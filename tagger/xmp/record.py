"""Our own property in a sidecar, which tells what we put there from what the user did."""

from __future__ import annotations

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from tagger.xmp.marks import MEANINGS, MarkKind, marked_with
from tagger.xmp.packet import (
    FLAT,
    HIERARCHICAL,
    REGIONS,
    SEPARATORS,
    TAGS_LIST,
    WINDOWS_LISTS,
    Element,
    Packet,
    XmpError,
    digest,
    digest_of,
    items,
    qualified,
    text_of,
)

RECORD = qualified("tagger:Record")
LISTS = {
    FLAT: "flat",
    HIERARCHICAL: "hierarchical",
    TAGS_LIST: "digikam",
    WINDOWS_LISTS[0]: "windows",
    WINDOWS_LISTS[1]: "windows2",
    REGIONS: "regions",
}
"""The lists that we add to, and their names in the record."""
OPTIONAL_LISTS = (TAGS_LIST, *WINDOWS_LISTS)
"""Added to only where the user has them, since apps then read them in place of the others."""


@dataclass
class Claim:
    """What one catalog added for one file."""

    catalog: str
    file: str
    """Its extension. The sidecar's name gives the rest, also after both are renamed."""
    added: dict[str, list[str]]
    """The keys of the items, by list."""


@dataclass(frozen=True)
class Mark:
    """Stars or a colour label that one catalog gave."""

    catalog: str
    value: str
    replaced: dict[str, str]
    """The properties that said "none" before, with their text."""


@dataclass
class SidecarRecord:
    claims: list[Claim] = field(default_factory=list)
    made: bool = False
    """Whether we created the sidecar."""
    created: set[str] = field(default_factory=set)
    """The lists that we created."""
    copies: dict[str, str] = field(default_factory=dict)
    """Each property that we copied from the user's own, with its digest at the time.

    The digest is empty once the source has lost the value, so that the copy is the user's own.
    """
    sources: dict[str, int] = field(default_factory=dict)
    """For a copy, how many places held its property at the time, if there were several."""
    marks: dict[MarkKind, Mark] = field(default_factory=dict)

    def claimed(self, name: str) -> set[str]:
        return {key for claim in self.claims for key in claim.added.get(name, ())}

    def to_text(self) -> str:
        claims = [
            {"catalog": claim.catalog, "file": claim.file}
            | {LISTS[name]: sorted(keys) for name, keys in claim.added.items()}
            for claim in sorted(self.claims, key=lambda claim: (claim.catalog, claim.file))
        ]
        created = sorted(LISTS[name] for name in self.created)
        copies = {LISTS.get(name, name): value for name, value in self.copies.items()}
        # "seeds" is the name under which released sidecars hold the copies.
        fields = {"added": claims, "made": self.made, "created": created, "seeds": copies}
        if self.sources:
            fields["sources"] = {LISTS.get(name, name): n for name, n in self.sources.items()}
        if self.marks:
            fields["marks"] = {kind: asdict(mark) for kind, mark in self.marks.items()}
        return json.dumps(fields, sort_keys=True, separators=(",", ":"))


def read_record(packet: Packet) -> SidecarRecord:
    if not (text := packet.text(RECORD)):
        return SidecarRecord()
    names = {short: name for name, short in LISTS.items()}
    try:
        fields = json.loads(text)
        claims = [
            Claim(
                str(claim.pop("catalog")),
                str(claim.pop("file")),
                {names[short]: list(map(str, keys)) for short, keys in claim.items()},
            )
            for claim in fields["added"]
        ]
        created = {names[short] for short in fields["created"]}
        copies = {names.get(name, name): value for name, value in fields["seeds"].items()}
        sources = {names.get(name, name): int(n) for name, n in fields.get("sources", {}).items()}
        marks = {
            kind: _read_mark(**fields["marks"][kind])
            for kind in MEANINGS
            if kind in fields.get("marks", ())
        }
        record = SidecarRecord(claims, fields["made"] is True, created, copies, sources, marks)
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise XmpError("its tagger:Record property is damaged") from error
    # Version 0.1 copied these lists as plain properties, under their full names.
    for name in fields["seeds"].keys() & WINDOWS_LISTS:
        if copies[name] == digest(packet.find(name)):
            copies[name] = users_digest(packet, record, name)
            created.add(name)
    _claim_respelled(record, packet)
    _give_up_retyped(record, packet)
    return record


def _read_mark(catalog: object, value: object, replaced: dict[object, object]) -> Mark:
    return Mark(str(catalog), str(value), {str(name): str(it) for name, it in replaced.items()})


def held_marks(packet: Packet, record: SidecarRecord) -> dict[MarkKind, Mark]:
    """Those that the packet still has. One that was changed is the user's."""
    given = record.marks.items()
    return {kind: it for kind, it in given if it.value in marked_with(packet.find, kind)}


def _claim_respelled(record: SidecarRecord, packet: Packet) -> None:
    """digiKam and Immich copy our keywords into the optional lists when they start them."""
    for name in OPTIONAL_LISTS:
        if listed := set(packet.texts(name)):
            for claim in record.claims:
                spelled = (spell(name, key.split("|")) for key in claim.added.get(HIERARCHICAL, ()))
                claim.added.setdefault(name, [key for key in spelled if key in listed])


def _give_up_retyped(record: SidecarRecord, packet: Packet) -> None:
    """Where our hierarchical keyword has gone, the user may have typed its flat word since."""
    flat, hierarchical = (set(packet.texts(name)) for name in (FLAT, HIERARCHICAL))
    for claim in record.claims:
        gone = set(claim.added.get(HIERARCHICAL, ())) - hierarchical
        retyped = flat & {key.rpartition("|")[2] for key in gone}
        if kept := [key for key in claim.added.pop(FLAT, ()) if key not in retyped]:
            claim.added[FLAT] = kept


def spell(name: str, levels: Sequence[str]) -> str:
    """A keyword as one of the keyword lists holds it."""
    if name == FLAT:
        return levels[-1]
    separator = SEPARATORS.get(name, "/")
    stand_in = "/" if separator == "|" else "|"
    return separator.join(level.replace(separator, stand_in) for level in levels)


def levels_of(name: str, key: str) -> list[str]:
    return [key] if name == FLAT else key.split(SEPARATORS[name])


def key_of(name: str, item: Element) -> str:
    return digest(item) if name == REGIONS else unicodedata.normalize("NFC", text_of(item))


def users_items(packet: Packet, record: SidecarRecord, name: str) -> dict[str, Element]:
    """A list's items by key, less one of each that we added: a second is the user's."""
    ours = Counter(record.claimed(name))
    theirs = {}
    for item in items(packet.find(name)):
        key = key_of(name, item)
        if ours[key]:
            ours[key] -= 1
        elif key:
            theirs[key] = item
    return theirs


def users_digest(packet: Packet, record: SidecarRecord, name: str) -> str:
    return digest_of(sorted(users_items(packet, record, name)))


def unedited_copies(packet: Packet, record: SidecarRecord) -> set[str]:
    """The lists and properties that are still as we copied them."""
    found = packet.by_name() if record.copies.keys() - LISTS.keys() else {}
    return {
        name
        for name, copied in record.copies.items()
        if copied
        == (users_digest(packet, record, name) if name in LISTS else digest(found.get(name)))
    }
