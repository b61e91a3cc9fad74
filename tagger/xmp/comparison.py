"""Whether one XMP packet can take another's place without loss."""

from tagger.xmp.marks import MEANINGS, marked_with
from tagger.xmp.packet import REGIONS, Packet, digest, is_blank, items, qualified
from tagger.xmp.record import LISTS, RECORD, held_marks, levels_of, read_record, users_items

_PROSE = (qualified("dc:description"), qualified("dc:title"))


def holds_more(old: Packet, new: Packet) -> bool:
    """Whether the old has a property, keyword, caption or list item of the user's that is gone.

    Another rating or slider value is an edit, and no loss. Raises `XmpError`.
    """
    now, ours = new.by_name(), {RECORD, *_our_marks(old)}
    return bool(_users_words(old) - _users_words(new)) or any(
        len(items(now.get(name))) < len(items(element))
        or name not in now
        or (name in _PROSE and digest(now[name]) != digest(element))
        for name, element in old.by_name().items()
        if name not in ours and name not in LISTS and not is_blank(element)
    )


def _our_marks(packet: Packet) -> set[str]:
    """The properties that hold only the stars or the label that tagger gave."""
    return {
        name
        for kind, mark in held_marks(packet, read_record(packet)).items()
        if marked_with(packet.find, kind) == (mark.value,)
        for name in MEANINGS[kind]
    }


def _users_words(packet: Packet) -> set[str]:
    """Each level of their keywords, and a digest of each of their regions."""
    record = read_record(packet)
    return {
        word
        for name in LISTS
        for key in users_items(packet, record, name)
        for word in ([key] if name == REGIONS else levels_of(name, key))
    }
