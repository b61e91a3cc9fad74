"""Boxes as IPTC image regions. Never as MWG regions, which apps would import as faces."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from tagger.catalog.database import Catalog
from tagger.catalog.query.results import record_of
from tagger.catalog.records import Record
from tagger.geometry import Box
from tagger.settings import Settings
from tagger.sidecars.merge.sources import xml_text
from tagger.xmp.packet import (
    ITEM,
    NAMESPACES,
    REGION_ID,
    Element,
    new_array,
    qualified,
)

_STRUCT = {qualified("rdf:parseType"): "Resource"}
_PREFIXES = {prefix: NAMESPACES[prefix] for prefix in ("rdf", "Iptc4xmpExt")}


@dataclass
class Regions:
    """Loads a file's regions by its id. In a worker process, it opens the catalog on first use."""

    path: Path
    settings: Settings
    catalog: Catalog | None = None

    def __call__(self, file_id: int) -> list[Element]:
        self.catalog = self.catalog or Catalog(self.path, self.settings)
        return _regions_of(record_of(self.catalog, file_id), self.settings)

    def __reduce__(self) -> tuple[object, ...]:
        return Regions, (self.path, self.settings)


def _regions_of(record: Record, settings: Settings) -> list[Element]:
    if record.kind != "photo":
        return []
    extension = xml_text(record.path.suffix[1:].lower())
    return [
        _region(f"tagger-{extension}-{key}", name, box.clipped().as_stored(record.orientation))
        for key, name, box in _boxes(record, settings)
    ]


def _boxes(record: Record, settings: Settings) -> Iterator[tuple[str, str, Box]]:
    for number, person in enumerate(record.people, 1):
        if person.is_started and not person.tags:
            continue  # The user's own region says more than a box that was guessed from it.
        doing = ", ".join(settings.keyword(tag.action) for tag in person.tags)
        yield f"person{number}", f"person {number}: {doing}".removesuffix(": "), person.box
        for name, part in person.parts.items():
            yield f"person{number}-{name}", f"{name.replace('_', ' ')} of person {number}", part.box
    for number, thing in enumerate(record.objects, 1):
        yield f"object{number}", thing.name.replace("_", " "), thing.box


def _region(key: str, name: str, box: Box) -> Element:
    region = etree.Element(ITEM, _STRUCT, nsmap=_PREFIXES)
    etree.SubElement(region, REGION_ID).text = key
    region.append(new_array(qualified("Iptc4xmpExt:Name"), "Alt", [xml_text(name)]))
    boundary = etree.SubElement(region, qualified("Iptc4xmpExt:RegionBoundary"), _STRUCT)
    numbers = {"rbX": box.x1, "rbY": box.y1, "rbW": box.width, "rbH": box.height}
    fields = {"rbShape": "rectangle", "rbUnit": "relative"}
    for field, text in (fields | {field: f"{n:.4f}" for field, n in numbers.items()}).items():
        etree.SubElement(boundary, qualified(f"Iptc4xmpExt:{field}")).text = text
    return region
