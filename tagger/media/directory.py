"""A directory of tags in TIFF's layout, which EXIF, maker notes and most RAW files share."""

import math
import struct

_WIDTHS = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 18: 8}
_CODES = {3: "H", 4: "I", 5: "I", 8: "h", 9: "i", 10: "i", 11: "f", 12: "d", 13: "I"}
_CODES |= {16: "Q", 18: "Q"}
_FRACTIONS = (5, 10)
_MOST_ENTRIES, _MOST_NUMBERS = 1000, 1000


class Directory:
    """Reads only the values that it is asked for. Whatever is damaged or cut off is empty."""

    def __init__(self, block: bytes, start: int | None = None) -> None:
        """Without a `start`, the block's first directory."""
        self._block = block
        self.order = order = "<" if block.startswith(b"II") else ">"
        count_code, word = "QQ" if block[:4] in (b"II+\0", b"MM\0+") else "HI"  # BigTIFF or not
        word_bytes, entry = struct.calcsize(order + word), struct.Struct(f"{order}HH2{word}")
        self._values: dict[int, tuple[int, int, int]] = {}
        """By tag, the type of its value, and where that starts and ends."""
        try:
            if start is None:
                (start,) = struct.unpack_from(order + word, block, word_bytes)
            (count,) = struct.unpack_from(order + count_code, block, start)
            at = start + struct.calcsize(order + count_code)
            for _ in range(min(count, _MOST_ENTRIES)):
                tag, kind, length, offset = entry.unpack_from(block, at)
                at, size = at + entry.size, length * _WIDTHS.get(kind, 1)
                offset = at - word_bytes if size <= word_bytes else offset
                self._values[tag] = kind, offset, offset + size
        except (struct.error, OverflowError):
            pass  # The entries before the damage are still good.

    def __contains__(self, tag: int) -> bool:
        return tag in self._values

    def raw(self, tag: int) -> bytes:
        _, start, end = self._values.get(tag, (0, 0, 0))
        return self._block[start:end]

    def numbers(self, tag: int) -> list[float]:
        """Empty for text and bytes. A fraction whose denominator is zero is NaN."""
        kind, start, end = self._values.get(tag, (0, 0, 0))
        if kind not in _CODES or end > len(self._block):
            return []
        values = self._block[start : min(end, start + _MOST_NUMBERS * _WIDTHS[kind])]
        if kind in _FRACTIONS:
            pairs = struct.iter_unpack(self.order + 2 * _CODES[kind], values)
            return [above / below if below else math.nan for above, below in pairs]
        return [number for (number,) in struct.iter_unpack(self.order + _CODES[kind], values)]

    def number(self, tag: int) -> float:
        """The first, or else 0."""
        return next(iter(self.numbers(tag)), 0)

    def inner(self, tag: int) -> "Directory":
        """The directory that the tag points to, or that is its value, as a maker note is."""
        kind, start, _ = self._values.get(tag, (0, 0, 0))
        at = self.number(tag) if kind in _CODES else start
        return Directory(self._block, at) if isinstance(at, int) and at > 0 else Directory(b"")
