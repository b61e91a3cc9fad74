"""An XMP packet as a tree, whichever of RDF's many spellings it was written in."""

from __future__ import annotations

import hashlib
import json
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from lxml import etree

Element = etree._Element

MAX_SIDECAR_BYTES = 64 * 2**20

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "darktable": "http://darktable.sf.net/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tagger": "urn:action-tagger:xmp:1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
_PREFIXES = {uri: prefix for prefix, uri in NAMESPACES.items()}


def qualified(name: str) -> str:
    """`dc:subject` as lxml spells it."""
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


RDF, DESCRIPTION, ITEM = map(qualified, ("rdf:RDF", "rdf:Description", "rdf:li"))
ARRAYS = tuple(map(qualified, ("rdf:Bag", "rdf:Seq", "rdf:Alt")))
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_SYNTAX = (qualified("rdf:"), LANGUAGE.removesuffix("lang"))
_VALUE = qualified("rdf:value")

FLAT = qualified("dc:subject")
HIERARCHICAL = qualified("lr:hierarchicalSubject")
MISSPELLED = qualified("lr:HierarchicalSubject")
"""As some apps write it. digiKam and ExifTool read it unless the right spelling is there too."""
TAGS_LIST = qualified("digiKam:TagsList")
WINDOWS_LISTS = (
    qualified("MicrosoftPhoto:LastKeywordXMP"),
    "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP",
)
"""One list, under both spellings of its namespace. digiKam prefers it to the hierarchical one."""
REGIONS = qualified("Iptc4xmpExt:ImageRegion")
REGION_ID = qualified("Iptc4xmpExt:rId")
SEPARATORS = {HIERARCHICAL: "|", TAGS_LIST: "/"}

_PIECE_ID, _PIECE_OFFSET, _PIECE_TEXT = slice(32), slice(36, 40), slice(40, None)

_BLANK = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">\n'
    f' <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">\n </rdf:RDF>\n'
    '</x:xmpmeta><?xpacket end="w"?>'
).encode()


class XmpError(ValueError):
    """Why some bytes are no XMP that can be safely read or changed."""


class Packet:
    def __init__(self, data: bytes = _BLANK, *, recover: bool = False) -> None:
        """`recover` reads what it can of damaged XML, which then must not be written back."""
        parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=recover)
        try:
            self.root = etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            raise XmpError(f"not well-formed XML: {error.msg}") from error
        if self.root is None:
            raise XmpError("not XML")
        if self.root.getroottree().docinfo.internalDTD is not None:
            raise XmpError("it declares a DOCTYPE, which XMP does not allow")
        self.is_damaged = recover and bool(parser.error_log.filter_from_errors())
        if recover:
            etree.strip_tags(self.root, etree.Entity)
        rdf = next(self.root.iter(RDF), None)
        if rdf is None:
            raise XmpError("not XMP: it has no rdf:RDF element")
        self.rdf = rdf

    def descriptions(self) -> list[Element]:
        return list(self.rdf.iterchildren("*"))

    def properties(self) -> Iterator[Element]:
        for description in self.descriptions():
            yield from struct_fields(description)

    def find(self, name: str) -> Element | None:
        """A property. One written as an attribute comes as a loose element."""
        for description in self.descriptions():
            if (text := description.get(name)) is not None:
                return new_element(name, text)
            for element in description.iterchildren(name):
                return element
        return None

    def by_name(self) -> dict[str, Element]:
        """What `find` gives for each property, in one pass."""
        return {element.tag: element for element in reversed(list(self.properties()))}

    def texts(self, name: str) -> list[str]:
        return [text_of(item) for item in items(self.find(name))]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")


def embedded_packet(xmp: bytes | None) -> Packet | None:
    """None where it is absent or past repair."""
    try:
        return Packet(xmp.lstrip(b"\0 \r\n"), recover=True) if xmp else None
    except XmpError:
        return None


def with_extension(xmp: bytes, pieces: Iterable[bytes]) -> bytes:
    """Joins a JPEG's Extended XMP, which holds what does not fit one 64 KB segment, to its packet.

    Pieces whose ID the packet does not name are left over from an earlier save.
    """
    texts = {
        piece[_PIECE_OFFSET]: piece[_PIECE_TEXT] for piece in pieces if piece[_PIECE_ID] in xmp
    }
    packet = embedded_packet(xmp)
    rest = embedded_packet(b"".join(texts[offset] for offset in sorted(texts)))
    if not packet or not rest:
        return xmp
    packet.rdf.extend(rest.descriptions())
    return etree.tostring(packet.root, encoding="utf-8")


def read_sidecar(path: Path) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise XmpError("not a regular file")
    if status.st_size > MAX_SIDECAR_BYTES:
        raise XmpError(f"larger than the limit of {MAX_SIDECAR_BYTES // 2**20} MB for a sidecar")
    data = path.read_bytes()
    if not data.lstrip(b"\0"):
        # Never filled in: an app may be saving it this moment, or a backup may hold what it lost.
        raise XmpError("it is empty, as after a power cut. Restore or delete it")
    return data


def new_element(name: str, text: str | None = None, prefix: str | None = None) -> Element:
    uri = name[1:].partition("}")[0]
    prefix = prefix or _PREFIXES.get(uri)
    element = etree.Element(name, nsmap={prefix: uri} if prefix else None)
    element.text = text
    return element


def new_array(name: str, kind: str, texts: list[str]) -> Element:
    """`kind` is Bag, Seq or Alt."""
    element = new_element(name)
    array = new_element(qualified(f"rdf:{kind}"))
    element.append(array)
    for text in texts:
        etree.SubElement(array, ITEM, {LANGUAGE: "x-default"} if kind == "Alt" else {}).text = text
    return element


def array_of(element: Element) -> Element | None:
    return next(element.iterchildren(*ARRAYS), None)


def items(element: Element | None) -> list[Element]:
    """The members of a list. A lone value counts as a list of one."""
    if element is None:
        return []
    if (array := array_of(element)) is not None:
        return list(array.iterchildren("*"))
    return [element] if text_of(element) else []


def text_of(element: Element) -> str:
    if len(element):
        element = next(element.iter(_VALUE), element)
    return (element.text or "").strip()


def region_id(region: Element) -> str:
    for element in region.iter("*"):
        if found := text_of(element) if element.tag == REGION_ID else element.get(REGION_ID):
            return found
    return ""


def is_blank(element: Element) -> bool:
    return not any(
        (it.text or "").strip() or set(it.keys()) - {LANGUAGE} for it in element.iter("*")
    )


def digest(element: Element | None) -> str:
    """Changes with a property's value, but not when an app spells the same value its own way."""
    return digest_of(None if element is None else _value(element))


def digest_of(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=6).hexdigest()


def _value(element: Element) -> object:
    if (array := array_of(element)) is not None:
        return [[item.get(LANGUAGE), _value(item)] for item in array.iterchildren("*")]
    struct = next(element.iterchildren(DESCRIPTION), element)
    return {field.tag: _value(field) for field in struct_fields(struct)} or text_of(element)


def struct_fields(struct: Element) -> Iterator[Element]:
    for key, text in struct.items():
        name = str(key)
        if name.startswith("{") and not name.startswith(_SYNTAX):
            known = (
                prefix for prefix, uri in struct.nsmap.items() if name.startswith(f"{{{uri}}}")
            )
            yield new_element(name, str(text), next(known, None))
    yield from struct.iterchildren("*")
