"""What the user has in a photo or its other sidecar.

Apps prefer a sidecar to the photo, so one without a copy of these values would hide them.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from tagger.media.iptc import legacy_fields
from tagger.media.metadata import Embedded
from tagger.xmp.read.packet import (
    FLAT,
    HIERARCHICAL,
    MISSPELLED,
    REGIONS,
    TAGS_LIST,
    Element,
    Packet,
    embedded_packet,
    new_array,
    new_element,
    qualified,
)
from tagger.xmp.read.record import (
    LISTS,
    RECORD,
    SidecarRecord,
    levels_of,
    read_record,
    spell,
    unedited_copies,
    users_items,
)

Levels = tuple[str, ...]
"""A keyword with its parents, such as ("Actions", "riding horse")."""

Items = dict[str, Element | str]
"""A list's items, by their keys."""

_ARRAY_KINDS = {
    "dc:creator": "Seq",
    "dc:description": "Alt",
    "dc:rights": "Alt",
    "dc:title": "Alt",
    "exif:UserComment": "Alt",
    "photoshop:SupplementalCategories": "Bag",
}
# These describe one file's bytes, or edits that are already in its pixels. In a sidecar they
# would be wrong for the RAW beside it, or be applied a second time.
_ABOUT_THE_FILE = re.compile(
    r"""\{http://(
        ns\.adobe\.com/(xap/1\.0/mm/|xmp/note/|hdr-gain-map/|camera-raw-settings/)
      | ns\.adobe\.com/tiff/1\.0/\}(?!ImageDescription|Artist|Copyright|Make$|Model$)
      | ns\.adobe\.com/exif/1\.0/\}(Pixel[XY]Dimension|NativeDigest|ColorSpace|MakerNote)
      | ns\.adobe\.com/photoshop/1\.0/\}
          (DocumentAncestors|ICCProfile|ColorMode|LegacyIPTCDigest|SidecarForExtension)
      | ns\.adobe\.com/xap/1\.0/\}(Thumbnails|MetadataDate|ModifyDate)
      | purl\.org/dc/elements/1\.1/\}format
      | ns\.google\.com/photos/(dd/|1\.0/(camera|container|depthmap|image|audio|focus)/)
      | ns\.xdm\.org/photos/
      | ns\.apple\.com/(HDRGainMap|pixeldatainfo|depthData|portraitEffectsMatte)/
      | darktable\.sf\.net/\}(?!colorlabels)
    )""",
    re.VERBOSE,
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    return unicodedata.normalize("NFC", _NOT_XML.sub("", text).strip())


class Source(NamedTuple):
    """The metadata embedded in a file, or another sidecar of it."""

    xmp: bytes | None
    legacy: Mapping[str, Sequence[str]] = {}
    """Its IPTC and EXIF fields, under their XMP names."""
    dated: bool = False
    """Whether its EXIF says when it was taken."""
    is_sidecar: bool = False
    """In a photo, our record is a leftover of the sidecar that it was developed with."""

    @classmethod
    def of(cls, embedded: Embedded) -> Self:
        legacy = legacy_fields(embedded.iptc, embedded.exif)
        dated = bool(legacy.pop("exif:DateTimeOriginal", None))
        return cls(embedded.xmp, legacy, dated)


@dataclass
class SourceValues:
    """Gathered from several sources. Keywords add up, and otherwise the first source wins."""

    properties: dict[str, Element] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    paths: list[Levels] = field(default_factory=list)
    regions: dict[str, Element] = field(default_factory=dict)
    has_tags_list: bool = False

    @classmethod
    def gather(cls, sources: Iterable[Source]) -> Self:
        values = cls()
        for source in sources:
            if packet := embedded_packet(source.xmp):
                record = read_record(packet) if source.is_sidecar else SidecarRecord()
                # Given any date in a sidecar, Immich forgets the photo's own, the better one.
                unwanted = [qualified("xmp:CreateDate")] if source.dated else []
                values._add_packet(packet, record, unwanted)
                if packet.text(qualified("dc:format")) == "image/dng":
                    values._add_develop_settings(packet)
            values._add_legacy(dict(source.legacy))
        return values

    def _add_legacy(self, legacy: dict[str, Sequence[str]]) -> None:
        self.words += filter(None, map(xml_text, legacy.pop("dc:subject", ())))
        for short, texts in legacy.items():
            name, kind = qualified(short), _ARRAY_KINDS.get(short)
            if name not in self.properties and (texts := [*filter(None, map(xml_text, texts))]):
                texts = texts[:1] if kind == "Alt" else texts
                element = new_array(name, kind, texts) if kind else new_element(name, texts[0])
                self.properties[name] = element

    def _add_packet(self, packet: Packet, record: SidecarRecord, unwanted: Iterable[str]) -> None:
        skipped = {RECORD, MISSPELLED, *unwanted, *unedited_copies(packet, record)}
        for element in packet.properties():
            name = element.tag
            if name in skipped or _ABOUT_THE_FILE.match(name) or not name.startswith("{"):
                continue
            if name in LISTS:
                self.add_list(name, users_items(packet, record, name))
            else:
                self.properties.setdefault(name, element)
        self.add_misspelled(packet)

    def add_misspelled(self, packet: Packet) -> None:
        self.paths += (
            tuple(levels_of(HIERARCHICAL, xml_text(it))) for it in packet.texts(MISSPELLED)
        )

    def add_list(self, name: str, items: dict[str, Element]) -> None:
        if name == REGIONS:
            self.regions |= items
        elif name == FLAT:
            self.words += items
        else:
            self.paths += (tuple(levels_of(name, key)) for key in items)
            self.has_tags_list |= name == TAGS_LIST

    def items(self, name: str, roots: Iterable[str]) -> Items:
        """All keywords as one list spells them. Apps flatten our `roots` into words too."""
        if name == REGIONS:
            return dict(self.regions)
        placed = {*roots, *(level for path in self.paths for level in path)}
        loose = [(word,) for word in self.words if name == FLAT or word not in placed]
        return {key: key for path in loose + self.paths if (key := spell(name, path).strip())}

    def copy_of(self, name: str) -> Element:
        return deepcopy(self.properties[name])

    def _add_develop_settings(self, packet: Packet) -> None:
        """A DNG's are still to be applied, and a sidecar without them would undo the edit."""
        for element in packet.properties():
            if element.tag.startswith(qualified("crs:")):
                self.properties.setdefault(element.tag, element)
