"""A JPEG segment holds 64 KB. Writers move the largest properties, such as faces, to more."""

from collections.abc import Iterable

from lxml import etree

from tagger.media.xmp_notes import embedded_packet

_NAME, _OFFSET, _TEXT = slice(32), slice(36, 40), slice(40, None)


def with_extension(xmp: bytes, pieces: Iterable[bytes]) -> bytes:
    """One packet with all properties. Pieces that `xmp` does not name are an earlier save's."""
    texts = {piece[_OFFSET]: piece[_TEXT] for piece in pieces if piece[_NAME] in xmp}
    packet = embedded_packet(xmp)
    rest = embedded_packet(b"".join(texts[offset] for offset in sorted(texts)))
    if not packet or not rest:
        return xmp
    packet.rdf.extend(rest.descriptions())
    return etree.tostring(packet.root, encoding="utf-8")
