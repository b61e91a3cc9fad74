"""Changing one property of a packet while all else stays as it was written."""

from collections.abc import Iterable
from copy import deepcopy

from lxml import etree

from tagger.xmp.packet import (
    DESCRIPTION,
    ITEM,
    TAGS_LIST,
    Element,
    Packet,
    XmpError,
    array_of,
    items,
    new_array,
    qualified,
)

_ABOUT = qualified("rdf:about")


def put(packet: Packet, element: Element, *, is_new: bool = False) -> None:
    """Sets a property, where it stands or else after the others. `is_new` saves the search."""
    old = None if is_new else packet.find(element.tag)
    if old is not None and (description := old.getparent()) is not None:
        element.tail = old.tail
        description.replace(old, element)
    else:
        if old is not None:
            _remove_attribute(packet, element.tag)
        description = next(reversed(packet.descriptions()), None)
        # Blocks that are typed, or named by another attribute, are not ours to extend.
        if description is None or description.tag != DESCRIPTION:
            description = etree.SubElement(packet.rdf, DESCRIPTION, {_ABOUT: ""})
            _append(packet.rdf, description, 2)
        _append(description, element, 3)
    if len(element):
        etree.indent(element, " ", level=3)


def remove(packet: Packet, name: str) -> None:
    if (element := packet.find(name)) is not None:
        if element.getparent() is None:
            _remove_attribute(packet, name)
        else:
            detach(element)


def open_list(packet: Packet, name: str) -> Element:
    """A property's array. One is made where the property is absent or a lone value."""
    element = packet.find(name)
    if element is None or array_of(element) is None:
        if element is not None and len(element):
            raise XmpError(f"its {etree.QName(name).localname} property is not a list")
        texts = [item.text or "" for item in items(element)]
        element = new_array(name, "Seq" if name == TAGS_LIST else "Bag", texts)
        put(packet, element)
    return next(element.iterchildren("*"))


def add_items(array: Element, new: Iterable[Element | str]) -> None:
    for value in new:
        if isinstance(value, str):
            item = etree.SubElement(array, ITEM)
            item.text = value
        else:
            item = deepcopy(value)
            etree.indent(item, " ", level=5)
        _append(array, item, 5)


def detach(element: Element) -> None:
    if (parent := element.getparent()) is None:
        return
    if (previous := element.getprevious()) is not None:
        previous.tail = element.tail
    else:
        parent.text = element.tail if element.getnext() is not None else None
    parent.remove(element)


def to_bytes(packet: Packet, like: bytes) -> bytes:
    """UTF-8, with the wrapper, XML declaration and line ends of the bytes it was read from."""
    root = packet.root
    nodes = [*reversed(list(root.itersiblings(preceding=True))), root, *root.itersiblings()]
    lines = [etree.tostring(node, encoding="utf-8", with_tail=False) for node in nodes]
    if b"<?xml " in like[:16]:
        lines.insert(0, b'<?xml version="1.0" encoding="UTF-8"?>')
    data = b"\n".join(lines) + b"\n"
    return data.replace(b"\n", b"\r\n") if like.count(b"\r\n") == like.count(b"\n") > 0 else data


def _remove_attribute(packet: Packet, name: str) -> None:
    for description in packet.descriptions():
        if name in description.attrib:
            del description.attrib[name]


def _append(parent: Element, child: Element, depth: int) -> None:
    """Appends on a line of its own."""
    parent.append(child)
    indent = "\n" + " " * depth
    if (previous := child.getprevious()) is None:
        parent.text, child.tail = indent, indent[:-1]
    else:
        child.tail = previous.tail
        previous.tail = parent.text if parent.text and parent.text.isspace() else indent
