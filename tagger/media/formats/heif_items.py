"""The table of contents of a HEIF or AVIF file (ISO 23008-12)."""

from __future__ import annotations

import struct
from collections import defaultdict
from dataclasses import dataclass, field

from tagger.media.errors import CUT_OFF, DAMAGED, FormatError
from tagger.media.formats.boxes import Fields, boxes


@dataclass(eq=False, slots=True)
class Item:
    kind: bytes = b""
    extents: list[memoryview] = field(default_factory=list)
    properties: dict[bytes, memoryview] = field(default_factory=dict)
    """In the order that they apply. A colour property goes by its own type, such as `nclx`."""
    sources: list[Item] = field(default_factory=list)
    """The pictures that this one is put together from."""
    attached: list[tuple[bytes, Item]] = field(default_factory=list)
    """Its thumbnails (`thmb`), metadata (`cdsc`) and alpha or depth maps (`auxl`)."""

    @property
    def data(self) -> bytes:
        return b"".join(self.extents)

    @property
    def size(self) -> tuple[int, int]:
        width, height = struct.unpack_from(">II", self.properties[b"ispe"], 4)
        return width, height

    def attachments(self, relation: bytes) -> list[Item]:
        return [item for kind, item in self.attached if kind == relation]


Items = defaultdict[int, Item]


def primary_item(data: bytes) -> Item:
    file = memoryview(data)
    meta = next((body for kind, body in boxes(file) if kind == b"meta"), file[:0])
    tables = dict(boxes(meta[4:]))
    if not tables.keys() >= {b"pitm", b"iinf", b"iloc", b"iprp"}:
        raise FormatError(DAMAGED)
    items: Items = defaultdict(Item)
    _read_locations(Fields(tables[b"iloc"]), [file, tables.get(b"idat", file[:0])], items)
    _read_kinds(Fields(tables[b"iinf"]), items)
    _read_properties(dict(boxes(tables[b"iprp"])), items)
    if b"iref" in tables:
        _read_references(Fields(tables[b"iref"]), items)
    return items[int.from_bytes(tables[b"pitm"][4:])]


def _read_kinds(table: Fields, items: Items) -> None:
    version, _ = table.version_and_flags()
    table.number(4 if version else 2)
    for _, body in boxes(table.rest):
        entry = Fields(body)
        item = items[entry.number(4 if entry.version_and_flags()[0] > 2 else 2)]
        item.kind = bytes(entry.rest[2:6])


def _read_locations(table: Fields, stores: list[memoryview], items: Items) -> None:
    version, _ = table.version_and_flags()
    offset_size, length_size = divmod(table.number(1), 16)
    base_size, index_size = divmod(table.number(1), 16)
    id_size = 4 if version == 2 else 2
    for _ in range(table.number(id_size)):
        item = items[table.number(id_size)]
        store = stores[table.number(2) & 15 if version else 0]
        table.number(2)
        base = table.number(base_size)
        for _ in range(table.number(2)):
            table.number(index_size if version else 0)
            start = base + table.number(offset_size)
            end = start + length if (length := table.number(length_size)) else len(store)
            if end > len(store):
                raise FormatError(CUT_OFF)
            item.extents.append(store[start:end])
            if not length:
                break


def _read_properties(tables: dict[bytes, memoryview], items: Items) -> None:
    properties = [
        (bytes(body[:4]), body[4:]) if kind == b"colr" else (kind, body)
        for kind, body in boxes(tables[b"ipco"])
    ]
    table = Fields(tables[b"ipma"])
    version, flags = table.version_and_flags()
    index_size, index_mask = (2, 0x7FFF) if flags & 1 else (1, 0x7F)
    for _ in range(table.number(4)):
        item = items[table.number(4 if version else 2)]
        indexes = [table.number(index_size) & index_mask for _ in range(table.number(1))]
        item.properties.update(properties[index - 1] for index in indexes if index)


def _read_references(table: Fields, items: Items) -> None:
    id_size = 4 if table.version_and_flags()[0] else 2
    for relation, body in boxes(table.rest):
        entry = Fields(body)
        item = items[entry.number(id_size)]
        for _ in range(entry.number(2)):
            other = items[entry.number(id_size)]
            if relation == b"dimg":
                item.sources.append(other)
            else:
                other.attached.append((relation, item))
