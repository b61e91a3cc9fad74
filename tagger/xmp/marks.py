"""Stars and colour labels, in the properties of every app.

An app that saves a sidecar moves them into its own properties, so ours are known by their value.
"""

import re
from collections.abc import Callable, Mapping
from typing import Literal

from tagger.xmp.labels import DARKTABLE_COLOURS, DIGIKAM_COLOURS, label_name
from tagger.xmp.packet import Element, items, qualified, text_of

MarkKind = Literal["rating", "label"]
Marks = Mapping[MarkKind, str]
"""Such as `{"rating": "3", "label": "green"}`."""
NO_MARKS: Marks = {}
Find = Callable[[str], Element | None]

RATING, LABEL = qualified("xmp:Rating"), qualified("xmp:Label")
DIGIKAM_LABEL = qualified("digiKam:ColorLabel")
_WINDOWS = "{http://ns.microsoft.com/photo/"


def stars(text: str) -> int | None:
    return int(float(text)) if re.fullmatch(r"(-1|[0-5])(\.\d+)?", text) else None


def stars_of_percent(text: str) -> int | None:
    """Windows writes 1, 25, 50, 75 and 99 for one to five stars."""
    if not re.fullmatch(r"\d\d?|100", text, re.ASCII):
        return None
    return int(text) and (int(text) + 12) // 25 + 1


MEANINGS: dict[MarkKind, dict[str, Callable[[str], object]]] = {
    "rating": {
        RATING: stars,
        _WINDOWS + "1.0/}Rating": stars_of_percent,
        _WINDOWS + "1.0}Rating": stars_of_percent,
    },
    "label": {
        qualified("photoshop:LabelColor"): label_name,
        LABEL: label_name,
        DIGIKAM_LABEL: DIGIKAM_COLOURS.get,
        qualified("darktable:colorlabels"): DARKTABLE_COLOURS.get,
    },
}
"""What a text means in each property, the most trusted property first."""


def read_rating(find: Find) -> int | None:
    return next((int(it) for it in _values(find, "rating")), None)


def read_labels(find: Find) -> tuple[str, ...] | None:
    """Empty where the packet says that there is none."""
    if all(find(name) is None for name in MEANINGS["label"]):
        return None
    return tuple(dict.fromkeys(it for it in _values(find, "label") if it not in ("", "none")))


def marked_with(find: Find, kind: MarkKind) -> tuple[str, ...]:
    """The values that an app would show. No stars is none."""
    if kind == "label":
        return read_labels(find) or ()
    return (str(rating),) if (rating := read_rating(find)) else ()


def _values(find: Find, kind: MarkKind) -> list[str]:
    meanings = MEANINGS[kind].items()
    values = (meaning(text_of(item)) for name, meaning in meanings for item in items(find(name)))
    return [str(it) for it in values if it is not None]
