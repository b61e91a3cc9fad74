"""A JPEG segment holds 64 KB. Writers move the largest properties, such as faces, to more."""

import re

from lxml import etree

from tagger.media.xmp_notes import embedded_packet

_PIECE = re.compile(rb"\xff\xe1(..)http://ns\.adobe\.com/xmp/extension/\0(.{32}).{4}(.{4})", re.S)


def with_extension(xmp: bytes | None, segments: bytes) -> bytes | None:
    """One packet with all properties. Pieces that `xmp` does not name are an earlier save's."""
    if not xmp or b"HasExtendedXMP" not in xmp:
        return xmp
    pieces, at = {}, 0
    while found := _PIECE.search(segments, at):
        length, name, offset = found.groups()
        at = max(found.end(), found.start(1) + int.from_bytes(length))
        if name in xmp:
            pieces[offset] = segments[found.end() : at]
    packet = embedded_packet(xmp)
    rest = embedded_packet(b"".join(pieces[offset] for offset in sorted(pieces)))
    if not packet or not rest:
        return xmp
    packet.rdf.extend(rest.descriptions())
    return etree.tostring(packet.root, encoding="utf-8")
