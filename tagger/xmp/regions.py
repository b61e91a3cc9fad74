"""Faces in XMP: the Metadata Working Group's regions, and those of Windows.

IPTC's image regions are not read. They are the ones that tagger writes itself.
"""

import math
import re
from collections.abc import Callable, Iterator

from tagger.faces.face import Face, clean_name
from tagger.geometry import Box
from tagger.xmp.packet import DESCRIPTION, Element, items, qualified, struct_fields, text_of

_MWG = qualified("mwg-rs:Regions")
_WINDOWS = "{http://ns.microsoft.com/photo/1.2/}RegionInfo"
# What Picasa, osxphotos and digiKam call a face that has no name.
_NO_NAMES = frozenset(("ffffffffffffffff", "_UNKNOWN_", "Unknown", "Ignored"))

Fields = dict[str, Element]
"""A structure's fields by their names alone, since Windows has spelled its namespaces many ways."""


def read_regions(find: Callable[[str], Element | None]) -> tuple[list[Face], list[str]]:
    """People's faces, of which some have no name, and the names of pets and other things."""
    regions = _fields(find(_MWG))
    size = _fields(regions.get("AppliedToDimensions"))
    width, height = (_number(_text(size, it)) for it in "wh")
    is_sized = 1 <= width < 1e6 and 1 <= height < 1e6
    aspect = width / height if is_sized else None
    faces, others = [], []
    for region in map(_fields, items(regions.get("RegionList"))):
        name, area = _name(region, "Name"), _fields(region.get("Area"))
        if _text(region, "Type").lower() not in ("", "face"):
            others.append(name)
            continue
        across, down = (width, height) if is_sized and _text(area, "unit") == "pixel" else (1, 1)
        x, w = (_number(_text(area, it)) / across for it in "xw")
        y, h = (_number(_text(area, it)) / down for it in "yh")
        faces.append(Face(name, _box(x - w / 2, y - h / 2, w, h), aspect))
    # Many apps write each face in both ways.
    boxed = {face.name for face in faces if face.box}
    faces += (it._replace(aspect=aspect) for it in _windows(find(_WINDOWS)) if it.name not in boxed)
    return faces, others


def _windows(info: Element | None) -> Iterator[Face]:
    for region in map(_fields, items(_fields(info).get("Regions"))):
        text = _text(region, "Rectangle")
        # A comma may also be the decimal point, and then a space follows only the others.
        numbers = re.split(r",\s+" if text.count(",") > 3 else ",", text)
        box = _box(*map(_number, numbers)) if len(numbers) == 4 else None
        yield Face(_name(region, "PersonDisplayName"), box)


def _box(left: float, top: float, width: float, height: float) -> Box | None:
    """None unless it has a size, and its centre is in the picture."""
    box = Box(left, top, left + width, top + height)
    is_sound = all(0 <= it <= 1 for it in box.centre) and 1e-4 < width <= 2 and 1e-4 < height <= 2
    return Box(*(round(edge, 5) for edge in box.clipped())) if is_sound else None


def _fields(struct: Element | None) -> Fields:
    """Each may be an attribute or an element, of the structure or of a description inside it."""
    holders = () if struct is None else (struct, *struct.iterchildren(DESCRIPTION))
    return {it.tag.rpartition("}")[2]: it for holder in holders for it in struct_fields(holder)}


def _text(fields: Fields, name: str) -> str:
    return next((text_of(item) for item in items(fields.get(name))), "")


def _name(region: Fields, field: str) -> str:
    return "" if (name := clean_name(_text(region, field))) in _NO_NAMES else name


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
