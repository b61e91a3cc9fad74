"""What the user has in a photo or its other sidecar.

Apps prefer a sidecar to the photo, so one without a copy of these values would hide them.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from tagger.media.dates import Position, parse_date
from tagger.media.exif import read_exif
from tagger.media.iptc import iptc_dates, legacy_fields
from tagger.media.metadata import Embedded
from tagger.sidecars.merge.marks import take_off
from tagger.xmp.packet import (
    FLAT,
    HIERARCHICAL,
    MISSPELLED,
    REGIONS,
    TAGS_LIST,
    WINDOWS_LISTS,
    Element,
    Packet,
    embedded_packet,
    is_blank,
    new_array,
    new_element,
    qualified,
    text_of,
)
from tagger.xmp.record import (
    LISTS,
    RECORD,
    SidecarRecord,
    held_marks,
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
# What a camera records. Apps read it from EXIF and maker notes, which name a lens better.
_ABOUT_THE_CAMERA = re.compile(
    r"""\{http://(
        ns\.adobe\.com/exif/1\.0/(aux/|\}(?!GPS|DateTime|UserComment))
      | cipa\.jp/exif/1\.0/
      | ns\.adobe\.com/tiff/1\.0/\}(Make|Model)$
      | ns\.microsoft\.com/photo/1\.0/?\}(Lens|Flash|CameraSerialNumber)
    )""",
    re.VERBOSE,
)
# Given any of these in a sidecar, Immich forgets the photo's own dates, and their time zone.
_DATES_TAKEN = {qualified("photoshop:DateCreated"), qualified("exif:DateTimeOriginal")}
_OTHER_DATES = set(
    map(qualified, ("xmp:CreateDate", "exif:DateTimeDigitized", "exif:GPSTimeStamp"))
)
_POSITION = {qualified("exif:GPSLatitude"): "NS", qualified("exif:GPSLongitude"): "EW"}
_ZONE = re.compile(r":\d\d(\.\d+)?(Z|[-+]\d\d:?\d\d)$")
_DEVELOP_SETTING = qualified("crs:")
_COPIED_AS_THEY_ARE = (REGIONS, *WINDOWS_LISTS)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    return unicodedata.normalize("NFC", _NOT_XML.sub("", text).strip())


class Source(NamedTuple):
    """The metadata embedded in a file, or another sidecar of it."""

    xmp: bytes | None
    legacy: Mapping[str, Sequence[str]] = {}
    """Its IPTC and EXIF fields, under their XMP names."""
    taken: Sequence[str] = ()
    """The dates in its EXIF and IPTC."""
    position: Position | None = None
    has_camera: bool = False
    """Both by its EXIF."""
    is_sidecar: bool = False
    """In a photo, our record is a leftover of the sidecar that it was developed with."""

    @classmethod
    def of(cls, embedded: Embedded) -> Self:
        exif = read_exif(embedded.exif)
        dates = exif.dates + parse_date(iptc_dates(embedded.iptc)[0], "iptc")
        taken = [it.time.isoformat() for it in dates if it.source != "digitized"]
        return cls(embedded.xmp, legacy_fields(embedded), taken, exif.position, bool(exif.camera))


@dataclass
class SourceValues:
    """Gathered from several sources. Keywords add up, and otherwise the first source wins."""

    properties: dict[str, Element] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    paths: list[Levels] = field(default_factory=list)
    lists: dict[str, Items] = field(default_factory=dict)
    """Those that take nothing from the other lists."""
    has_tags_list: bool = False
    legacy_dates: list[str] = field(default_factory=list)
    has_camera: bool = False
    places: Counter[str] = field(default_factory=Counter)
    """How many blocks of metadata hold each property. `FLAT` counts all lists of keywords."""

    @classmethod
    def gather(cls, sources: Sequence[Source]) -> Self:
        dates = [_clock_digits(date) for source in sources for date in source.taken]
        values = cls(legacy_dates=dates, has_camera=any(it.has_camera for it in sources))
        for source in sources:
            if packet := embedded_packet(source.xmp):
                places = values.places.copy()
                values._add_packet(packet, source.is_sidecar)
                if packet.is_damaged:  # What it lacks was cut off, not deleted.
                    values.places = places
            values._add_legacy(dict(source.legacy))
        if position := next((it.position for it in sources if it.position), None):
            values._add_position(position)
        return values

    def _add_position(self, position: Position) -> None:
        """Immich finds the time zone of a sidecar's date by the sidecar's position alone."""
        # EXIF counts as a place, so that a copy which is no longer needed can go.
        self.places.update(_POSITION.keys())
        dates = self.properties.keys() & (_DATES_TAKEN | _OTHER_DATES)
        is_needed = any(not _ZONE.search(text_of(self.properties[it])) for it in dates)
        if is_needed and not self.properties.keys() & _POSITION.keys():
            for (name, letters), angle in zip(_POSITION.items(), position, strict=True):
                degrees, minutes = divmod(round(abs(angle) * 60, 6), 60)
                text = f"{degrees:.0f},{minutes:.6f}{letters[angle < 0]}"
                self.properties[name] = new_element(name, text)

    def _add_legacy(self, legacy: dict[str, Sequence[str]]) -> None:
        self.add_list(FLAT, {it: it for it in map(xml_text, legacy.pop("dc:subject", ())) if it})
        for short, texts in legacy.items():
            name, kind = qualified(short), _ARRAY_KINDS.get(short)
            if texts := [*filter(None, map(xml_text, texts))]:
                texts = texts[:1] if kind == "Alt" else texts
                self._add(new_array(name, kind, texts) if kind else new_element(name, texts[0]))

    def _add_packet(self, packet: Packet, is_sidecar: bool) -> None:
        record = read_record(packet) if is_sidecar else SidecarRecord()
        take_off(packet, held_marks(packet, record))
        skipped = {RECORD, MISSPELLED, *unedited_copies(packet, record)}
        # A DNG's settings are still to be applied, and a sidecar without them would undo the edit.
        is_dng = packet.text(qualified("dc:format")) == "image/dng"
        for element in packet.properties():
            name = element.tag
            if name in skipped or not name.startswith("{"):
                continue
            if name in LISTS:
                self.add_list(name, users_items(packet, record, name))
            elif is_dng and name.startswith(_DEVELOP_SETTING):
                self._add(element)
                self.places[_DEVELOP_SETTING] += 1
            elif not _ABOUT_THE_FILE.match(name) and not self._repeats_legacy(element, is_sidecar):
                self._add(element)
        self.add_misspelled(packet)

    def _add(self, element: Element) -> None:
        # Editors leave empty fields behind, which hide nothing and are no copy of anything.
        if not is_blank(element):
            self.properties.setdefault(element.tag, element)
            self.places[element.tag] += 1

    def _repeats_legacy(self, element: Element, in_sidecar: bool) -> bool:
        """Whether apps get it from EXIF or IPTC, which a sidecar does not hide.

        In a sidecar, a date with a time zone may be the user's correction of the zone.
        """
        if _ABOUT_THE_CAMERA.match(element.tag):
            return self.has_camera
        if element.tag in _OTHER_DATES:
            return bool(self.legacy_dates)
        if element.tag not in _DATES_TAKEN or (in_sidecar and _ZONE.search(text_of(element))):
            return False
        return any(it.startswith(_clock_digits(text_of(element))) for it in self.legacy_dates)

    def add_misspelled(self, packet: Packet) -> None:
        self.add_list(HIERARCHICAL, {it: it for it in map(xml_text, packet.texts(MISSPELLED))})

    def add_list(self, name: str, items: Mapping[str, Element | str]) -> None:
        if name in _COPIED_AS_THEY_ARE:
            self.lists.setdefault(name, {}).update(items)
        elif name == FLAT:
            self.words += items
        else:
            self.paths += (tuple(levels_of(name, key)) for key in items)
            self.has_tags_list |= name == TAGS_LIST
        self.places[_counted_as(name)] += bool(items)

    def places_of(self, name: str) -> int:
        return self.places[_counted_as(name)]

    def items(self, name: str, roots: Iterable[str]) -> Items:
        """All keywords as one list spells them. Apps flatten our `roots` into words too."""
        if name in _COPIED_AS_THEY_ARE:
            return dict(self.lists.get(name, {}))
        placed = {*roots, *(level for path in self.paths for level in path)}
        loose = [(word,) for word in self.words if name == FLAT or word not in placed]
        return {key: key for path in loose + self.paths if (key := spell(name, path).strip())}

    def is_needless(self, copy: Element) -> bool:
        """Whether a copy that no source offers now can go without loss."""
        if copy.tag.startswith(_DEVELOP_SETTING):  # An undone edit leaves the other settings.
            return bool(self.places[_DEVELOP_SETTING])
        return is_blank(copy) or self._repeats_legacy(copy, in_sidecar=True)


def _counted_as(name: str) -> str:
    return FLAT if name in (HIERARCHICAL, TAGS_LIST) else name


def _clock_digits(date: str) -> str:
    """From the year down to the second, as far as the date has them."""
    return re.sub(r"\D", "", re.sub(r"(?<=:\d\d)[-+Z].*", "", date))[:14]
