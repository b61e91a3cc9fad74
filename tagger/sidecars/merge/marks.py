"""Giving a sidecar our stars or colour label, and taking them back."""

from collections.abc import Mapping

from tagger.sidecars.merge import editing
from tagger.xmp.labels import DIGIKAM_COLOURS
from tagger.xmp.marks import DIGIKAM_LABEL, LABEL, MEANINGS, RATING, MarkKind
from tagger.xmp.packet import Packet, array_of, items, new_element, text_of
from tagger.xmp.record import Mark

_DIGIKAM_NUMBERS = {colour: number for number, colour in DIGIKAM_COLOURS.items()}


def put_on(packet: Packet, kind: MarkKind, value: str, catalog: str) -> Mark:
    texts = {RATING: value} if kind == "rating" else {LABEL: value.title()}
    # digiKam reads its own property first, also where that says that there is no label.
    if kind == "label" and packet.find(DIGIKAM_LABEL) is not None:
        texts[DIGIKAM_LABEL] = _DIGIKAM_NUMBERS[value]
    replaced = {name: packet.text(name) for name in texts if packet.find(name) is not None}
    for name, text in texts.items():
        editing.put(packet, new_element(name, text))
    return Mark(catalog, value, replaced)


def take_off(packet: Packet, marks: Mapping[MarkKind, Mark]) -> None:
    """From every property that holds them now. One that said "none" before says so again."""
    for kind, mark in marks.items():
        for name, meaning in MEANINGS[kind].items():
            element = packet.find(name)
            ours = [it for it in items(element) if str(meaning(text_of(it))) == mark.value]
            if element is None or not ours:
                continue
            if array_of(element) is not None:
                for item in ours:
                    editing.detach(item)
            elif name in mark.replaced:
                editing.put(packet, new_element(name, mark.replaced[name]))
            else:
                editing.remove(packet, name)
