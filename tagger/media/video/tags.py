"""The metadata that phones, cameras and programs put in a video's container."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from tagger.media.dates import Date, in_utc, parse_date
from tagger.media.exif import read_exif
from tagger.media.formats.encoded import exif_block
from tagger.media.iptc import decode_text
from tagger.media.partial_metadata import PartialMetadata, camera_name, combined, position
from tagger.media.video.atoms import keywords_of_3gp, windows_properties
from tagger.xmp.marks import stars, stars_of_percent

_APPLE = "com.apple.quicktime."
_ISO_6709 = re.compile(r"([+-])(\d{2,6}(?:\.\d+)?)([+-])(\d{3,7}(?:\.\d+)?)")
_UTC_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
_UNSET_CLOCKS = (datetime(1904, 1, 1), datetime(1970, 1, 1))
# Canon, Leica and Panasonic keep a JPEG thumbnail with a photo's EXIF in these.
_EXIF_ATOMS = (b"CNTH", b"LEIC", b"PANA")
_EXIF_DATE = re.compile(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d")  # amid Nikon's and Fujifilm's own tags
_CAMERA_ATOMS = {
    *_EXIF_ATOMS,
    *(b"CNCV", b"DcMD", b"FFMV", b"FIRM", b"GoPr", b"MVTG", b"NCDT", b"PENT", b"QVMI", b"TAGS"),
}


class VideoTags:
    def __init__(
        self, container_format: str, tags: Mapping[str, str], atoms: Mapping[bytes, bytes]
    ) -> None:
        """`tags` are those that FFmpeg has read, and `atoms` an MP4's user data."""
        self._format = container_format
        self._tags = {name.lower(): value for name, value in tags.items()}
        self._atoms = atoms

    def capture(self) -> PartialMetadata:
        """When, where and with what it was recorded."""
        texts = [decode_text(self._atoms.get(it, b"")) for it in (b"date", b"IDIT")]
        texts += map(self._first, (_APPLE + "creationdate", "date_recorded", "date"))
        in_atoms = (_EXIF_DATE.search(self._atoms.get(it, b"")) for it in (b"NCDT", b"MVTG"))
        texts += (found[0].decode() for found in in_atoms if found)
        dates: list[Date] = []
        for text in texts:
            written = parse_date(text, "video")
            dates += in_utc(written) if text.rstrip("\0").endswith("Z") else written
        in_tags = PartialMetadata(
            (*dates, *self._created()),
            camera_name(
                self._first(_APPLE + "make", "com.android.manufacturer", "make"),
                self._first(_APPLE + "model", "com.android.model", "model"),
            ),
            _position(self._first(_APPLE + "location.iso6709", "location")),
        )
        thumbnails = (self._atoms.get(it, b"").partition(b"Exif\0")[2] for it in _EXIF_ATOMS)
        return combined([in_tags, read_exif(*map(exif_block, thumbnails))])

    def annotations(self) -> PartialMetadata:
        """The keywords, rating and description that the user gave it."""
        windows = windows_properties(self._atoms.get(b"Xtra", b""))
        keywords = [
            *windows.get("WM/Category", ()),
            *keywords_of_3gp(self._atoms.get(b"kywd", b"")),
        ]
        for name in (_APPLE + "keywords", "keywords", "wm/category", "ikey"):
            keywords += re.split("[,;]", self._first(name))
        percents = [*windows.get("WM/SharedUserRating", ()), self._first("wm/shareduserrating")]
        ratings = [
            *map(stars_of_percent, percents),
            stars(self._first(_APPLE + "rating.user")),
            *(min(5, tenths // 10) for tenths in self._atoms.get(b"urat", b"")[7:8]),
            # Elsewhere this tag is an age rating.
            stars(self._first("rating")) if self._format == "matroska" else None,
        ]
        return PartialMetadata(
            keywords=keywords,
            rating=next((it for it in ratings if it is not None), None),
            description=self._first(_APPLE + "description", "description") or None,
        )

    def _created(self) -> list[Date]:
        """In UTC by the standard, as phones write it. Most cameras write their own clock."""
        name = "modification_date" if self._format == "mxf" else "creation_time"
        dates = parse_date(self._first(name), "video_utc")
        if not dates or dates[0].time in _UNSET_CLOCKS:
            return []
        (date,) = dates
        if offset := _UTC_OFFSET.match(self._first("com.samsung.android.utc_offset")):
            shift = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
            return [Date(date.time + (shift if offset[1] == "+" else -shift), "video")]
        is_phone = any(name.startswith((_APPLE + "make", "com.android.")) for name in self._tags)
        is_camera = self._first("make", "model") or self._atoms.keys() & _CAMERA_ATOMS
        if self._format == "avi" or (is_camera and not is_phone):
            return [replace(date, source="video_clock")]
        return [*in_utc(dates)]

    def _first(self, *names: str) -> str:
        return next((self._tags[name] for name in names if self._tags.get(name)), "")


def _position(text: str) -> tuple[float, float] | None:
    if not (found := _ISO_6709.match(text)):
        return None
    return position(_degrees(found[1], found[2], 2), _degrees(found[3], found[4], 3))


def _degrees(sign: str, number: str, degree_digits: int) -> float:
    """Further whole digits are minutes, then seconds."""
    places = (len(number.partition(".")[0]) - degree_digits) // 2
    rest, angle = float(number), 0.0
    for _ in range(places):
        rest, part = divmod(rest, 100)
        angle = (angle + part) / 60
    return (rest + angle) * (-1 if sign == "-" else 1)
